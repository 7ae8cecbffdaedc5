package profile

import (
	"bytes"
	"context"
	"errors"
	"slices"
)

// A transaction of [Store.Rekey] ends at either of these.
const rekeyRecords, rekeyBytes = 1000, 1 << 20

// rekeyPosition says how far the records have been brought under one data key.
type rekeyPosition struct {
	Key         uint32
	Table       string
	Beyond      Key
	Done, Total int
	Finished    bool
}

const rekeyed = Cell[rekeyPosition]("rekeyed")

// Rekeying is how far [Store.Rekey] has come.
type Rekeying struct {
	// Percent stays below 100.
	Percent int
	// Err is why the last try failed, if it did.
	Err error
}

// Rekeying returns nil unless a data key is being retired.
func (s *Store) Rekeying(tx *Tx) *Rekeying {
	if !tx.vault.Retiring() {
		return nil
	}
	var state Rekeying
	if at, _ := rekeyed.Get(tx); at.Key == tx.vault.Current() {
		state.Percent = min(100*at.Done/max(at.Total, 1), 99)
	}
	if err := s.rekeyErr.Load(); err != nil {
		state.Err = *err
	}
	return &state
}

// Retiring reports whether [Store.Rekey] has anything to do.
func (s *Store) Retiring() bool { return s.vault.Load().Retiring() }

// Rekey seals anew all that is under a retiring key, in short transactions, and then drops those
// keys. It goes on from where it was cut short. Only a process that has registered everything with
// [Store.OnRekey] may call it.
func (s *Store) Rekey(ctx context.Context) (err error) {
	select {
	case s.rekeyTurn <- struct{}{}:
		defer func() { <-s.rekeyTurn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for err == nil && s.Retiring() { // again if the passphrase has changed meanwhile
		err = s.rekeyTo(ctx, s.vault.Load().Current())
	}
	if ctx.Err() == nil {
		s.rekeyErr.Store(&err)
	}
	return err
}

func (s *Store) rekeyTo(ctx context.Context, key uint32) error {
	if err := s.Shred(); err != nil {
		return err
	}
	at, err := Read(s, func(tx *Tx) rekeyPosition { return startRekey(tx, key) })
	for err == nil && !at.Finished {
		err = ctx.Err()
		if err == nil {
			err = s.Update(func(tx *Tx) error { at.advance(tx); return nil })
		}
		if key != s.vault.Load().Current() {
			return err
		}
	}
	if err != nil {
		return err
	}
	s.keysMu.Lock()
	resealers := slices.Clone(s.resealers)
	s.keysMu.Unlock()
	for _, reseal := range resealers {
		err = errors.Join(err, reseal(ctx))
	}
	if err != nil {
		return err
	}
	return s.dropRetiring(key)
}

func startRekey(tx *Tx, key uint32) rekeyPosition {
	at, _ := rekeyed.Get(tx)
	if at.Key != key {
		at = rekeyPosition{Key: key}
		for _, table := range tx.tables() {
			at.Total += table.Len(tx)
		}
	}
	return at
}

// advance does one transaction's share. A damaged record stays as it is, for the doctor to find.
func (at *rekeyPosition) advance(tx *Tx) {
	defer func() { rekeyed.Put(tx, *at) }()
	records, size := 0, 0
	for _, table := range tx.tables() {
		if string(table) < at.Table {
			continue
		}
		if string(table) > at.Table {
			at.Table, at.Beyond = string(table), nil
		}
		var keys, values [][]byte
		for key, sealed := range table.walk(tx, Range{Beyond: at.Beyond}) {
			at.Beyond, at.Done = bytes.Clone(key), at.Done+1
			if tx.vault.Outdated(sealed) {
				if plain, err := tx.vault.Open(table.place(key), sealed); err == nil {
					keys, values = append(keys, at.Beyond), append(values, tx.vault.Seal(table.place(key), plain))
				}
			}
			records, size = records+1, size+len(sealed)
			if records >= rekeyRecords || size >= rekeyBytes {
				break
			}
		}
		for i, key := range keys {
			tx.fail(table.in(tx).Put(key, values[i]))
		}
		if records >= rekeyRecords || size >= rekeyBytes {
			return
		}
	}
	at.Finished = true
	tx.NoteErased() // freed pages have the records as they were
	tx.kv.Direct()  // so that no copy of the bbolt file alone needs the old keys
	resealCheck(tx)
}

func resealCheck(tx *Tx) {
	if stamp := tx.kv.Table(meta); tx.vault.Outdated(stamp.Get(checkKey)) {
		tx.fail(stamp.Put(checkKey, tx.vault.Seal(checkKey, nil)))
	}
}

// dropRetiring does nothing if key is retiring itself by now.
func (s *Store) dropRetiring(key uint32) error {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	if s.secrets.Current != key {
		return nil
	}
	s.former.Store(s.vault.Load())
	return s.useKeys(s.secrets.WithoutRetiring())
}
