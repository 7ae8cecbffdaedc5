// Package nep6 reads and writes Neo wallet files (NEP-6), whose keys are under a password (NEP-2).
// It lets an account made by another Meshline client be used here, and the other way round.
package nep6

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/godwit-im/godwit/crypto/neo"
)

// MaxSize is the largest wallet file that is read.
const MaxSize = 1 << 20

// Errors that a caller can do something about.
var (
	// ErrWrongPassword is also what a damaged key gives; the two cannot be told apart.
	ErrWrongPassword = errors.New("wrong password for this wallet")
	// ErrChooseAccount means that Open needs an address. The error's text lists those that would do.
	ErrChooseAccount = errors.New("choose one of the wallet's accounts")
)

type wallet struct {
	Name     *string        `json:"name"`
	Version  string         `json:"version"`
	Scrypt   cost           `json:"scrypt"`
	Accounts []entry        `json:"accounts"`
	Extra    jsontext.Value `json:"extra"`
}

type entry struct {
	Address   string         `json:"address"`
	Label     *string        `json:"label"`
	IsDefault bool           `json:"isDefault"`
	Lock      bool           `json:"lock"`
	Key       string         `json:"key"`
	Contract  *contract      `json:"contract"`
	Extra     jsontext.Value `json:"extra"`
}

type contract struct {
	Script     []byte      `json:"script"`
	Parameters []parameter `json:"parameters"`
	Deployed   bool        `json:"deployed"`
}

type parameter struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Account is a wallet's single-signature account, still under its password.
type Account struct {
	address string
	key     sealedKey
	cost    cost
}

// Open picks an account from a wallet file: the one with the given address or, if that is empty,
// the default or only one. It checks all that can be checked before asking for the password.
func Open(file []byte, address string) (Account, error) {
	w, err := parse(file)
	if err != nil {
		return Account{}, err
	}
	address = strings.TrimSpace(address)
	e, err := w.choose(address[strings.LastIndexByte(address, ':')+1:]) // an account ID ends in its address
	if err != nil {
		return Account{}, err
	}
	key, err := e.sealedKey()
	if err != nil {
		return Account{}, err
	}
	return Account{e.Address, key, w.Scrypt}, w.Scrypt.check()
}

func parse(file []byte) (w wallet, err error) {
	if len(file) > MaxSize {
		return w, fmt.Errorf("a wallet file has at most %d MiB", MaxSize>>20)
	}
	// Windows tools save UTF-8 or UTF-16 with a byte order mark, and wallets differ in the case of names.
	file, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	if err == nil {
		err = json.Unmarshal(file, &w, json.MatchCaseInsensitiveNames(true))
	}
	syntax, notJSON := errors.AsType[*jsontext.SyntacticError](err)
	switch semantic, wrongField := errors.AsType[*json.SemanticError](err); {
	case bytes.HasPrefix(file, []byte("SQLite format")):
		return w, errors.New("this is a .db3 wallet; convert it to a NEP-6 (.json) wallet first")
	case wrongField && semantic.JSONPointer != "":
		return w, fmt.Errorf("not a Neo N3 wallet: %.60q has the wrong form", semantic.JSONPointer)
	case notJSON && !errors.Is(err, io.ErrUnexpectedEOF):
		return w, fmt.Errorf("not a NEP-6 wallet: line %d is not valid JSON", 1+bytes.Count(file[:syntax.ByteOffset], []byte("\n")))
	case err != nil: // its text could quote a key
		return w, errors.New("not a NEP-6 wallet: the file is empty, cut off or not a JSON object")
	case len(w.Accounts) == 0:
		return w, errors.New("the file holds no NEP-6 wallet accounts")
	}
	return w, nil
}

func (w wallet) choose(address string) (entry, error) {
	var usable []entry
	var addresses []string
	for _, e := range w.Accounts {
		if address != "" && strings.EqualFold(e.Address, address) {
			return e, nil
		}
		if _, err := e.sealedKey(); err == nil {
			usable, addresses = append(usable, e), append(addresses, e.Address)
		}
	}
	const shown = 10
	list := strings.Join(addresses[:min(len(addresses), shown)], ", ")
	if len(addresses) > shown {
		list += fmt.Sprintf(" and %d more", len(addresses)-shown)
	}
	defaults := slices.DeleteFunc(slices.Clone(w.Accounts), func(e entry) bool { return !e.IsDefault })
	switch {
	case len(usable) == 0:
		return append(defaults, w.Accounts...)[0], nil // whose own fault is the clearest thing to say
	case address != "":
		return entry{}, fmt.Errorf("that address is not in the wallet; %w: %s", ErrChooseAccount, list)
	case len(defaults) == 1:
		if _, err := defaults[0].sealedKey(); err != nil {
			return entry{}, fmt.Errorf("the default %w; %w: %s", err, ErrChooseAccount, list)
		}
		return defaults[0], nil
	case len(usable) == 1:
		return usable[0], nil
	}
	return entry{}, fmt.Errorf("no single account is the default; %w: %s", ErrChooseAccount, list)
}

// sealedKey returns the entry's key, or says why the entry cannot be a Meshline account.
func (e entry) sealedKey() (sealedKey, error) {
	if _, err := neo.ParseAddress(e.Address); err != nil {
		if strings.HasPrefix(e.Address, "A") {
			return sealedKey{}, errors.New("account is of Neo Legacy, not of Neo N3")
		}
		return sealedKey{}, errors.New("account has no valid Neo N3 address")
	}
	if e.Key == "" {
		return sealedKey{}, fmt.Errorf("account %s is watch-only: the wallet does not hold its key", e.Address)
	}
	if c := e.Contract; c != nil && (c.Deployed || len(c.Script) != len(neo.PublicKey{}.Script())) {
		return sealedKey{}, fmt.Errorf("account %s is a multi-signature or contract account; Meshline needs one with a single key", e.Address)
	}
	key, ok := parseSealedKey(e.Key)
	if !ok || key.salt != saltOf(e.Address) {
		return sealedKey{}, fmt.Errorf("account %s has a key that is damaged or belongs to another address", e.Address)
	}
	return key, nil
}

// Address returns the account's Neo address.
func (a Account) Address() string { return a.address }

// Unlock returns the account's key, or ErrWrongPassword. It takes about a second.
func (a Account) Unlock(password string) (*neo.Key, error) {
	for _, spelling := range spellings(password) {
		scalar, err := a.key.open(spelling, a.cost)
		if err != nil {
			return nil, err
		}
		if key, err := neo.NewKey(scalar); err == nil && key.Public().ScriptHash().Address() == a.address {
			return key, nil
		}
	}
	return nil, ErrWrongPassword
}

// Export returns a wallet file that holds key under a password, at the standard cost.
func Export(key *neo.Key, password string) ([]byte, error) {
	if password == "" {
		return nil, errors.New("a wallet needs a password")
	}
	sealed, err := seal(key, spellings(password)[0], standardCost)
	if err != nil {
		return nil, err
	}
	file, err := json.Marshal(wallet{
		Name:    new("Godwit"),
		Version: "1.0",
		Scrypt:  standardCost,
		Accounts: []entry{{
			Address:   key.Public().ScriptHash().Address(),
			IsDefault: true,
			Key:       sealed.String(),
			Contract:  &contract{Script: key.Public().Script(), Parameters: []parameter{{"signature", "Signature"}}},
		}},
	}, jsontext.WithIndent("  "))
	return append(file, '\n'), err
}
