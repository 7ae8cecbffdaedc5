package profile

import (
	"bytes"

	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/storage/internal/kv"
)

// Tx is a transaction. The first failure of a table's method sticks to it: the method returns a
// zero value, and View or Update returns that failure and commits nothing.
type Tx struct {
	vault    *vault.Vault
	kv       *kv.Tx
	memo     *memo
	err      error
	onCommit []func()

	// blinded has the latest results of Blind, of which there have been blinds.
	blinded [8]blinded
	blinds  int

	// holding has the held records by table and key, and replaced those that are yet to be written.
	holding   map[string]map[string]holding
	heldCount int
	replaced  []holding
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Blind returns a key of fixed length that stands for parts and does not show them.
func (tx *Tx) Blind(parts ...string) Key {
	if len(parts) != 1 {
		return tx.vault.Blind(parts...)
	}
	// A step asks for the same few again and again.
	for _, known := range tx.blinded {
		if known.key != nil && known.name == parts[0] {
			return bytes.Clone(known.key)[:vault.BlindSize:vault.BlindSize]
		}
	}
	key := tx.vault.Blind(parts...)
	tx.blinded[tx.blinds%len(tx.blinded)] = blinded{parts[0], bytes.Clone(key)}
	tx.blinds++
	return key
}

type blinded struct {
	name string
	key  Key
}

// OnCommit runs fn once the transaction has committed, and before the next update starts, so that what
// fn copies to memory is never behind what a later update has read. fn must not block or update.
func (tx *Tx) OnCommit(fn func()) { tx.onCommit = append(tx.onCommit, fn) }

// tables lists those with sealed records.
func (tx *Tx) tables() (tables []Table[struct{}]) {
	for _, name := range tx.kv.Tables() {
		if name != meta {
			tables = append(tables, Table[struct{}](name))
		}
	}
	return tables
}

func (tx *Tx) run(fn func(*Tx) error) error {
	if err := fn(tx); tx.err == nil {
		return err
	}
	return tx.err
}

// View runs fn on a snapshot. fn must not start another transaction.
func (s *Store) View(fn func(*Tx) error) error {
	for {
		// The snapshot must be one that the vault has all keys for, so none may change meanwhile.
		v, stale := s.vault.Load(), false
		err := s.db.View(func(snapshot *kv.Tx) error {
			stale = v != s.vault.Load()
			if stale {
				return nil
			}
			return (&Tx{vault: v, kv: snapshot, memo: &s.memo}).run(fn)
		})
		if !stale {
			return err
		}
	}
}

// Read is [Store.View] for a function that returns a value and cannot fail by itself.
func Read[T any](s *Store, fn func(*Tx) T) (value T, err error) {
	err = s.View(func(tx *Tx) error {
		value = fn(tx)
		return nil
	})
	return value, err
}

// Update runs fn, and commits all that it wrote, durably, unless it fails. fn must make no network
// call and start no other transaction. If it writes nothing, the disk is not touched.
func (s *Store) Update(fn func(*Tx) error) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	tx, committing := &Tx{memo: &s.memo}, false
	err := s.db.Update(func(writing *kv.Tx) error {
		tx.kv, tx.vault = writing, s.vault.Load()
		if err := tx.run(fn); err != nil {
			return err
		}
		tx.storeHeld()
		if tx.err != nil || !writing.Changed() {
			return tx.err
		}
		if err := s.stamp(tx); err != nil {
			return err
		}
		committing = true
		if s.BeforeCommit != nil {
			return s.BeforeCommit()
		}
		return nil
	})
	if err == nil {
		for _, fn := range tx.onCommit {
			fn()
		}
	}
	if committing && s.AfterCommit != nil {
		s.AfterCommit(err)
	}
	return err
}
