package nep6

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/testkit/vectors"
)

func unlock(file []byte, address, password string) (*neo.Key, error) {
	account, err := Open(file, address)
	if err != nil {
		return nil, err
	}
	return account.Unlock(password)
}

func TestVectors(t *testing.T) {
	vectors.Run(t, "nep6-wallets.json", vectors.Sections{"vectors": func(t *testing.T, s vectors.Section) {
		var cases []struct {
			Password   string         `json:"password"`
			PublicKeys []vectors.Hex  `json:"publicKeys"`
			Wallet     jsontext.Value `json:"wallet"`
		}
		s.Decode(t, &cases)
		for _, c := range cases {
			w, err := parse(c.Wallet)
			if err != nil || len(w.Accounts) != len(c.PublicKeys) {
				t.Fatalf("%d accounts: %v", len(w.Accounts), err)
			}
			for i, e := range w.Accounts {
				key, err := unlock(c.Wallet, e.Address, c.Password)
				if err != nil || key.Public() != neo.PublicKey(c.PublicKeys[i]) {
					t.Fatalf("%s: %v", e.Address, err)
				}
				if sealed, _ := seal(key, c.Password, w.Scrypt); sealed.String() != e.Key || !bytes.Equal(key.Public().Script(), e.Contract.Script) {
					t.Errorf("%s is not written as Neo writes it", e.Address)
				}
			}
			// In each of these wallets the default or only account is the last.
			if account, err := Open(c.Wallet, ""); err != nil || account.Address() != w.Accounts[len(w.Accounts)-1].Address {
				t.Errorf("chose %s: %v", account.Address(), err)
			}
		}
	}})
}

func TestExportCanBeImported(t *testing.T) {
	key := neo.GenerateKey()
	file, err := Export(key, "cafe\u0301")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := unlock(file, "", "caf\u00e9"); err != nil || got.Public() != key.Public() {
		t.Error(err)
	}
	for _, field := range []string{`"n": 16384`, `"label": null`, `"extra": null`, `"lock": false`, `"deployed": false`} {
		if !strings.Contains(string(file), field) {
			t.Errorf("no %s in %s", field, file)
		}
	}
	if _, err := Export(key, ""); err == nil {
		t.Error("exported without a password")
	}
}

// cheapWallet has two accounts under the password, and no default.
func cheapWallet(t *testing.T, password string, change func(*wallet)) (file []byte, addresses []string) {
	w := wallet{Version: "1.0", Scrypt: cost{2, 1, 1}}
	for range 2 {
		key := neo.GenerateKey()
		sealed, err := seal(key, password, w.Scrypt)
		if err != nil {
			t.Fatal(err)
		}
		addresses = append(addresses, key.Public().ScriptHash().Address())
		w.Accounts = append(w.Accounts, entry{Address: addresses[len(addresses)-1], Key: sealed.String(), Contract: &contract{Script: key.Public().Script()}})
	}
	change(&w)
	file, err := json.Marshal(w, jsontext.Multiline(true))
	if err != nil {
		t.Fatal(err)
	}
	return file, addresses
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	file, addresses := cheapWallet(t, "cafe\u0301", func(w *wallet) { w.Accounts[1].IsDefault = true })
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(file)
	for name, file := range map[string][]byte{
		"BOM and CRLF": append([]byte("\ufeff"), bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))...),
		"UTF-16":       utf16,
		"isdefault":    bytes.ReplaceAll(file, []byte("isDefault"), []byte("isdefault")),
	} {
		if key, err := unlock(file, "", "caf\u00e9"); err != nil || key.Public().ScriptHash().Address() != addresses[1] {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, typed := range []string{" " + addresses[0] + "\r\n", "neo:860833102:" + addresses[0], strings.ToLower(addresses[0])} {
		if account, err := Open(file, typed); err != nil || account.Address() != addresses[0] {
			t.Errorf("%q: %v", typed, err)
		}
	}
	if _, err := unlock(file, "", "cafe"); !errors.Is(err, ErrWrongPassword) {
		t.Errorf("with a wrong password: %v", err)
	}
	if _, err := Open(file, "Nsomeone"); !errors.Is(err, ErrChooseAccount) || !strings.Contains(err.Error(), addresses[0]) {
		t.Errorf("with another address: %v", err)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	only := func(change func(*entry)) func(*wallet) {
		return func(w *wallet) { w.Accounts = w.Accounts[:1]; change(&w.Accounts[0]) }
	}
	costing := func(c cost) func(*wallet) { return func(w *wallet) { w.Accounts, w.Scrypt = w.Accounts[:1], c } }
	for _, c := range []struct {
		want   string
		change func(*wallet)
	}{
		{"no single account is the default; choose", func(*wallet) {}},
		{"is watch-only: the wallet does not hold its key; choose", func(w *wallet) { w.Accounts[0].IsDefault, w.Accounts[0].Key = true, "" }},
		{"holds no", func(w *wallet) { w.Accounts = nil }},
		{"watch-only", only(func(e *entry) { e.Key = "" })},
		{"multi-signature", only(func(e *entry) { e.Contract.Script = make([]byte, 77) })},
		{"damaged", only(func(e *entry) { e.Key = e.Key[:50] + "11111111" })},
		{"another address", only(func(e *entry) { e.Address = neo.ScriptHash{}.Address() })},
		{"Neo Legacy", only(func(e *entry) { e.Address = neo.EncodeCheck(append([]byte{0x17}, make([]byte, 20)...)) })},
		{"missing or invalid", costing(cost{})},
		{"missing or invalid", costing(cost{1000, 8, 8})},
		{"too high", costing(cost{1 << 30, 8, 8})},
		{"too high", costing(cost{16384, 8, 1 << 30})},
		{"too high", costing(cost{2, 1 << 30, 1})},
		{"too high", costing(cost{2, 1, 1 << 22})},
	} {
		file, _ := cheapWallet(t, "p", c.change)
		if _, err := Open(file, ""); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	for file, want := range map[string]string{
		"": "cut off", `{"accounts":[{"key":"6PY`: "cut off", "[]": "not a JSON object", `{"accounts":7}`: `"/accounts"`,
		"{\n\"a\":1,\n// no\n}": "line 3", "SQLite format 3\x00": ".db3", strings.Repeat(" ", MaxSize+1): "at most 1 MiB",
	} {
		if _, err := Open([]byte(file), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
