package profile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/godwit-im/godwit/crypto/vault"
)

const chains = Table[string](SecretPrefix + "chains")

func TestShredLeavesOnlyThePresentSecrets(t *testing.T) {
	dir := create(t, "", false)
	s, err := open(dir, nil)
	must(t, err)
	var former []byte // as a freed page would keep it
	for _, value := range []string{"spent", "present"} {
		must(t, s.Update(func(tx *Tx) error {
			former = append([]byte(nil), chains.in(tx).Get(Number(1))...)
			chains.Put(tx, Number(1), value)
			return nil
		}))
	}
	readable := func() bool {
		file, err := readKeyFile(dir)
		must(t, err)
		keys, err := file.unwrap(file.Wrapping)
		must(t, err)
		v, err := vault.New(keys)
		must(t, err)
		_, err = v.Open(chains.place(Number(1)), former)
		return err == nil
	}

	s.BeforeCommit = func() error { return errors.New("killed") }
	if s.Shred() == nil || !readable() {
		t.Fatal("the test cannot tell")
	}
	must(t, s.Close())
	s, err = open(dir, nil)
	must(t, err)
	defer s.Close()
	must(t, s.Shred())
	present, err := Read(s, func(tx *Tx) string { value, _ := chains.Get(tx, Number(1)); return value })
	if note, _ := readNote(s); readable() || present != "present" || note != "quince" || err != nil {
		t.Errorf("got %v, %q, %q, %v", readable(), present, note, err)
	}

	before, _ := os.ReadFile(filepath.Join(dir, keysName))
	must(t, s.Shred())
	if after, _ := os.ReadFile(filepath.Join(dir, keysName)); string(before) != string(after) {
		t.Error("the keys were replaced though nothing was spent")
	}
}

func TestChangingThePassphraseEndsEarlierAccess(t *testing.T) {
	dir := create(t, "", false)
	earlier, err := Unlock(dir, nil)
	must(t, err)
	s, err := earlier.Open()
	must(t, err)
	ticket := s.Ticket()
	must(t, errors.Join(s.SetPassphrase("new", false), s.Close()))
	if bytes.Equal(ticket, s.Ticket()) {
		t.Error("the ticket still holds")
	}
	if _, err := earlier.Open(); !errors.Is(err, ErrAccessEnded) {
		t.Errorf("got %v", err)
	}
	s, err = open(dir, saying("new"))
	must(t, err)
	defer s.Close()
	if note, err := readNote(s); note != "quince" {
		t.Errorf("got %q, %v", note, err)
	}
}
