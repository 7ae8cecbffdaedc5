package profile

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/godwit-im/godwit/crypto/vault"
)

const manyNotes = 3*rekeyRecords + 7

// filled returns a store that takes several transactions to rekey.
func filled(t *testing.T) *Store {
	t.Helper()
	s, err := open(create(t, "", false), nil)
	must(t, err)
	must(t, s.Update(func(tx *Tx) error {
		for i := range uint64(manyNotes) {
			notes.Put(tx, Number(i), "early")
		}
		chains.Put(tx, Number(1), "chain")
		return nil
	}))
	return s
}

func keysOnDisk(t *testing.T, s *Store) (vault.Keys, *vault.Vault) {
	t.Helper()
	file, err := readKeyFile(s.dir)
	must(t, err)
	keys, err := file.unwrap(file.Wrapping)
	must(t, err)
	v, err := vault.New(keys)
	must(t, err)
	return keys, v
}

// readableBy returns the sealed records that v opens.
func readableBy(t *testing.T, s *Store, v *vault.Vault) (found [][]byte) {
	t.Helper()
	must(t, s.View(func(tx *Tx) error {
		for _, table := range tx.tables() {
			for key, sealed := range table.walk(tx, Range{}) {
				if _, err := v.Open(table.place(key), sealed); err == nil {
					found = append(found, bytes.Clone(sealed))
				}
			}
		}
		return nil
	}))
	return found
}

func wantRekeyed(t *testing.T, s *Store, old *vault.Vault) {
	t.Helper()
	keys, present := keysOnDisk(t, s)
	records, err := s.Verify(t.Context(), func(u Unreadable) error { return errors.New("lost a record of " + u.Table) })
	must(t, err)
	if left, kept := len(readableBy(t, s, old)), len(readableBy(t, s, present)); left > 0 || kept != records || kept < manyNotes || len(keys.Data) != 2 {
		t.Errorf("the old keys read %d records, and the %d on disk %d of %d", left, len(keys.Data), kept, records)
	}
}

func TestAnEarlierKeyFileReadsNothingNewAndThenNothing(t *testing.T) {
	s := filled(t)
	_, old := keysOnDisk(t, s)
	oldFile, err := os.ReadFile(filepath.Join(s.dir, keysName))
	must(t, err)
	must(t, s.SetPassphrase("", false))
	must(t, s.Update(func(tx *Tx) error { notes.Put(tx, Number(manyNotes), "late"); return nil }))
	early := readableBy(t, s, old)
	if len(early) != manyNotes+1 { // with the first note, and without the chain
		t.Errorf("the old keys read %d records", len(early))
	}

	must(t, s.Rekey(t.Context()))
	wantRekeyed(t, s, old)
	if due, _ := Read(s, (*Tx).HoldsErased); !due {
		t.Error("no scrub is due")
	}
	must(t, errors.Join(s.Scrub(func(*Tx) bool { return true }), s.Close()))
	file, err := os.ReadFile(filepath.Join(s.dir, storeName))
	must(t, err)
	for i := 0; i < len(early); i += 20 {
		if bytes.Contains(file, early[i]) {
			t.Fatal("the file still has a record under the old key")
		}
	}
	must(t, os.WriteFile(filepath.Join(s.dir, keysName), oldFile, 0o600))
	if _, err := open(s.dir, nil); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestRekeyGoesOnAfterEachCommit(t *testing.T) {
	s := filled(t)
	_, old := keysOnDisk(t, s)
	killed := errors.New("killed")
	s.BeforeCommit = func() error { return killed }
	must(t, s.SetPassphrase("", false))
	runs, percent := 0, 0
	for ; s.Retiring() && runs < 20; runs++ {
		state, err := Read(s, s.Rekeying)
		if must(t, err); state.Percent < percent {
			t.Errorf("went from %d%% to %d%%", percent, state.Percent)
		}
		percent = state.Percent
		_ = s.Close()
		s, err = open(s.dir, nil)
		must(t, err)
		commits := 0
		s.BeforeCommit = func() error {
			if commits++; commits > 1 {
				return killed
			}
			return nil
		}
		if err := s.Rekey(t.Context()); !errors.Is(err, killed) {
			must(t, err)
		}
	}
	defer s.Close()
	if wantRekeyed(t, s, old); runs < 4 || percent < 90 {
		t.Errorf("%d runs showed up to %d%%", runs, percent)
	}
}

func TestOldKeysStayUntilAllHaveResealed(t *testing.T) {
	s := filled(t)
	defer s.Close()
	_, old := keysOnDisk(t, s)
	place, full := []byte("log"), errors.New("the disk is full")
	sealed, calls := s.Seal(place, []byte("line")), 0
	s.OnRekey(func(context.Context) error {
		if calls++; calls == 1 {
			return full
		}
		plain, err := s.Open(place, sealed)
		if sealed = s.Seal(place, plain); calls == 2 { // which outdates all again
			return errors.Join(err, s.SetPassphrase("", false))
		}
		return err
	})
	must(t, s.SetPassphrase("", false))
	err := errors.Join(s.Rekey(t.Context()), s.Shred())
	if state, _ := Read(s, s.Rekeying); !errors.Is(err, full) || state == nil || !errors.Is(state.Err, full) || !s.Outdated(sealed) {
		t.Fatalf("got %v, %v", err, state)
	}
	must(t, s.Rekey(t.Context()))
	wantRekeyed(t, s, old)
	_, present := keysOnDisk(t, s)
	if plain, err := present.Open(outside(place), sealed); string(plain) != "line" || calls != 3 {
		t.Errorf("got %q, %v after %d calls", plain, err, calls)
	}
}
