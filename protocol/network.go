package protocol

import (
	"crypto/sha256"
	"regexp"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/crypto/neo"
)

// Network is a network context, "neo:<magic>:<registry>". Every signature is bound to one.
type Network string

const (
	// OpenNetwork is Godwit's default. It has no chain: any relay with a valid descriptor is a member.
	OpenNetwork Network = "neo:1735353463:0xb9c557a2488e059fcca342486af50d9909fd268b"
	// PublicNetwork is the public Meshline network, whose registry is a contract on Neo N3.
	PublicNetwork Network = "neo:860833102:0x5979ba79431672a38a18a32cdc48fd7317818b70"
)

const contextField = "$context"

var (
	networkPattern = regexp.MustCompile(`^neo:(0|[1-9][0-9]{0,9}):0x[0-9a-f]{40}$`)
	errWireContext = Errorf(BadRequest, "an object must not carry $context")
)

// ParseNetwork accepts a context string only in its exact form.
func ParseNetwork(text string) (Network, error) {
	if match := networkPattern.FindStringSubmatch(text); match != nil {
		if _, err := strconv.ParseUint(match[1], 10, 32); err == nil {
			return Network(text), nil
		}
	}
	return "", Errorf(BadRequest, "a network is written neo:<magic>:0x<40 lower-case hex digits>")
}

// NetworkByName reads a network as a user names it: "open" (or nothing), "public", or a context string.
func NetworkByName(name string) (Network, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	switch name {
	case "", "open":
		return OpenNetwork, nil
	case "public", "meshline":
		return PublicNetwork, nil
	}
	n, err := ParseNetwork(name)
	if err != nil {
		return "", Errorf(BadRequest, `a network is "open", "public" or neo:<magic>:0x<registry hash>`)
	}
	return n, nil
}

// Name describes the network to a person.
func (n Network) Name() string {
	switch n {
	case OpenNetwork:
		return "the open network"
	case PublicNetwork:
		return "the public Meshline network"
	}
	return "the network " + string(n)
}

// UnmarshalText validates as [ParseNetwork] does.
func (n *Network) UnmarshalText(text []byte) (err error) {
	*n, err = ParseNetwork(string(text))
	return err
}

// chain returns "neo:<magic>:", which starts every account ID of the network.
func (n Network) chain() string { return string(n[:strings.LastIndexByte(string(n), ':')+1]) }

// Magic returns the Neo network number.
func (n Network) Magic() uint32 {
	magic, _ := strconv.ParseUint(strings.Trim(n.chain(), "neo:"), 10, 32)
	return uint32(magic)
}

// Registry returns the script hash of the registry contract, as text.
func (n Network) Registry() string { return string(n[len(n.chain()):]) }

// Account returns the ID of the account with this script hash.
func (n Network) Account(hash neo.ScriptHash) AccountID { return AccountID(n.chain() + hash.Address()) }

// CheckAccount refuses an account of another network.
func (n Network) CheckAccount(account AccountID) error {
	if !strings.HasPrefix(string(account), n.chain()) {
		return Errorf(BadRequest, "the account is not on %s", n.Name())
	}
	return nil
}

// checkAccountKey refuses a key that does not derive the account.
func (n Network) checkAccountKey(account AccountID, key PublicKey) error {
	if n.Account(neo.PublicKey(key).ScriptHash()) != account {
		return Errorf(BadRequest, "account_public_key does not derive the account on %s", n.Name())
	}
	return nil
}

// Input returns the network-bound bytes that are signed or hashed for an object: all of doc
// but the named members, plus $context.
func (n Network) Input(doc Doc, without ...string) []byte {
	return doc.edit(contextField, Doc(`"`+n+`"`), without)
}

// Hash returns the network-bound digest of all of doc.
func (n Network) Hash(doc Doc) Digest { return sha256.Sum256(n.Input(doc)) }
