package profile

import (
	"strings"

	"github.com/godwit-im/godwit/crypto/vault"
)

// SecretPrefix starts the name of a table of short-lived secrets. bbolt keeps freed pages, so a record
// that was replaced or deleted stays in the file. These tables are under a key of their own, and
// [Store.Shred] destroys it.
const SecretPrefix = "secret_"

// spent is set while a former record of a secret table may still be readable.
const spent = Cell[bool]("spent")

func (t Table[T]) secret() bool { return strings.HasPrefix(string(t), SecretPrefix) }

func (t Table[T]) noteSpent(tx *Tx) {
	if t.secret() && !Table[bool](spent).Has(tx, cellKey) {
		spent.Put(tx, true)
	}
}

// Shred makes every former record of the secret tables unreadable, if there is any. It seals the
// present ones under a fresh key, and replaces the key file with one that lacks the old key. The
// profile opens whenever this is cut short.
func (s *Store) Shred() error {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	return s.shred()
}

func (s *Store) shred() error {
	due, err := Read(s, func(tx *Tx) bool { return Table[bool](spent).Has(tx, cellKey) })
	if err != nil || !due && !s.secrets.HasSpent() {
		return err
	}
	if err := s.useKeys(s.secrets.WithPassing()); err != nil {
		return err
	}
	if err := s.Update(func(tx *Tx) error {
		spent.Delete(tx)
		tx.kv.Direct() // so that no copy of the bbolt file alone needs the old key
		resealCheck(tx)
		for _, table := range tx.tables() {
			if table.secret() {
				table.reseal(tx)
			}
		}
		return nil
	}); err != nil {
		return err
	}
	// A reader that began before that commit keeps the vault that it began with.
	return s.useKeys(s.secrets.WithoutSpent())
}

func (t Table[T]) reseal(tx *Tx) {
	var r Range
	records := t.in(tx)
	for key, sealed := t.seek(tx, r); key != nil && tx.err == nil; key, sealed = t.seek(tx, r) {
		if plain, err := tx.vault.Open(t.place(key), sealed); err == nil {
			tx.fail(records.Put(key, tx.vault.SealPassing(t.place(key), plain)))
		} else { // sessions heal, and one damaged record must not keep all spent keys alive
			tx.fail(records.Delete(key))
		}
		r.Beyond = key
	}
}

// useKeys writes the key file, and only then seals anything under the new keys.
func (s *Store) useKeys(keys vault.Keys) error {
	next, err := vault.New(keys)
	if err != nil {
		return err
	}
	file := s.keys
	if err := file.seal(keys, s.wrapping); err != nil {
		return err
	}
	if err := file.write(s.dir); err != nil {
		return err
	}
	s.keys, s.secrets = file, keys
	s.vault.Store(next)
	return nil
}

// SetPassphrase protects the profile's keys anew: by the passphrase, or if that is empty as [Create] does.
// From then on values go under new keys, which no earlier key file has. [Store.Rekey] does the rest.
func (s *Store) SetPassphrase(passphrase string, useKeyring bool) error {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	if s.outdated.Load() { // a program for an older format would drop the retiring keys
		if err := s.Update(s.stamp); err != nil {
			return err
		}
	}
	keys := s.secrets.Renewed()
	file, wrapping, err := wrap(keys, passphrase, useKeyring)
	if err == nil {
		err = file.write(s.dir)
	}
	if err != nil {
		file.forget()
		return err
	}
	s.keys.forget()
	s.keys, s.wrapping = file, wrapping
	if err := s.load(keys); err != nil {
		return err
	}
	for _, fn := range s.onNewKey {
		fn()
	}
	_ = s.shred() // the passphrase is changed all the same, and Rekey starts with this
	return nil
}
