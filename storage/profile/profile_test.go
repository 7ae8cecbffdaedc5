package profile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/zalando/go-keyring"
	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/godwit-im/godwit/protocol"
)

const notes = Table[string]("notes")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, passphrase string, useKeyring bool) string {
	t.Helper()
	dir := t.TempDir()
	must(t, Create(dir, passphrase, useKeyring, func(tx *Tx) error {
		notes.Put(tx, tx.Blind("marmalade"), "quince")
		return nil
	}))
	return dir
}

func open(dir string, passphrase func() (string, error)) (*Store, error) {
	access, err := Unlock(dir, passphrase)
	if err != nil {
		return nil, err
	}
	return access.Open()
}

func saying(text string) func() (string, error) { return func() (string, error) { return text, nil } }

func readNote(s *Store) (string, error) {
	return Read(s, func(tx *Tx) string { note, _ := notes.Get(tx, tx.Blind("marmalade")); return note })
}

func TestEachProtectionOpensAndShowsNothing(t *testing.T) {
	keyring.MockInit()
	for want, dir := range map[Protection]string{
		ByPassphrase: create(t, "caf\u00e9", true),
		ByKeyring:    create(t, "", true),
		ByFileMode:   create(t, "", false),
	} {
		s, err := open(dir, saying("cafe\u0301"))
		must(t, err)
		if note, err := readNote(s); note != "quince" || err != nil || s.Protection() != want {
			t.Errorf("%s: got %q, %v, %s", want, note, err, s.Protection())
		}
		if _, err := open(dir, saying("caf\u00e9")); !errors.Is(err, ErrLocked) {
			t.Errorf("%s, opened twice: %v", want, err)
		}
		must(t, s.Close())
		for _, name := range []string{storeName, keysName} {
			data, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			info, _ := os.Stat(filepath.Join(dir, name))
			if bytes.Contains(data, []byte("quince")) || bytes.Contains(data, []byte("marmalade")) || info.Mode().Perm() != 0o600 {
				t.Errorf("%s: %s is readable", want, name)
			}
		}
	}
}

func TestWithoutAWorkingKeyring(t *testing.T) {
	keyring.MockInit()
	kept := create(t, "", true)
	keyring.MockInitWithError(errors.New("no service"))
	if _, err := open(kept, nil); !errors.Is(err, ErrKeyring) {
		t.Errorf("got %v", err)
	}
	s, err := open(create(t, "", true), nil)
	must(t, err)
	defer s.Close()
	if s.Protection() != ByFileMode {
		t.Errorf("got %s", s.Protection())
	}
}

func editBolt(t *testing.T, dir string, fn func(*bbolt.Tx) error) {
	db, err := bbolt.Open(filepath.Join(dir, storeName), 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(fn), db.Close()))
}

func TestRefusedProfilesAreLeftAlone(t *testing.T) {
	rewrite := func(name string, edit func([]byte) []byte) func(string) {
		return func(dir string) {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			must(t, os.WriteFile(filepath.Join(dir, name), edit(data), 0o600))
		}
	}
	otherKeys, _ := os.ReadFile(filepath.Join(create(t, "", false), keysName))
	for name, c := range map[string]struct {
		spoil func(dir string)
		want  error
	}{
		"newer store": {func(dir string) {
			editBolt(t, dir, func(tx *bbolt.Tx) error {
				return tx.Bucket([]byte(meta)).Put(formatKey, []byte(strconv.Itoa(storeFormat+1)))
			})
		}, ErrNewer},
		"unstamped": {func(dir string) {
			editBolt(t, dir, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte(meta)) })
		}, ErrDamaged},
		"newer keys":    {rewrite(keysName, func([]byte) []byte { return []byte(`{"format":2,"sealed":{}}`) }), ErrNewer},
		"cut keys":      {rewrite(keysName, func(b []byte) []byte { return b[:40] }), ErrDamaged},
		"other keys":    {rewrite(keysName, func([]byte) []byte { return otherKeys }), ErrDamaged},
		"no keys":       {func(dir string) { must(t, os.Remove(filepath.Join(dir, keysName))) }, ErrDamaged},
		"empty store":   {rewrite(storeName, func([]byte) []byte { return nil }), ErrDamaged},
		"cut store":     {rewrite(storeName, func(b []byte) []byte { return b[:3*os.Getpagesize()] }), ErrDamaged},
		"not a store":   {rewrite(storeName, func(b []byte) []byte { return bytes.Repeat([]byte("x"), len(b)) }), ErrDamaged},
		"spoiled pages": {rewrite(storeName, func(b []byte) []byte { clear(b[2*os.Getpagesize():]); return b }), ErrDamaged},
	} {
		dir := create(t, "", false)
		c.spoil(dir)
		before, _ := os.ReadFile(filepath.Join(dir, storeName))
		for range 2 { // the first try must not leave it locked
			if _, err := open(dir, nil); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		if after, _ := os.ReadFile(filepath.Join(dir, storeName)); !bytes.Equal(before, after) {
			t.Errorf("%s: the file changed", name)
		}
	}
}

func TestPassphraseRefusals(t *testing.T) {
	dir := create(t, "right", false)
	if _, err := open(dir, saying("wrong")); !errors.Is(err, ErrWrongPassphrase) {
		t.Errorf("got %v", err)
	}
	if _, err := open(dir, nil); !errors.Is(err, ErrPassphraseNeeded) {
		t.Errorf("got %v", err)
	}
	if err := Create(dir, "", false, func(*Tx) error { return nil }); !errors.Is(err, ErrExists) {
		t.Errorf("got %v", err)
	}
}

func TestAValueIsBoundToItsPlace(t *testing.T) {
	dir := create(t, "", false)
	editBolt(t, dir, func(tx *bbolt.Tx) error {
		_, sealed := tx.Bucket([]byte(notes)).Cursor().First()
		return tx.Bucket([]byte(notes)).Put(Number(7), bytes.Clone(sealed))
	})
	s, err := open(dir, nil)
	must(t, err)
	defer s.Close()
	err = s.Update(func(tx *Tx) error {
		notes.Get(tx, Number(7))
		notes.Put(tx, tx.Blind("marmalade"), "plum")
		tx.OnCommit(func() { t.Error("committed") })
		return nil
	})
	if note, _ := readNote(s); !errors.Is(err, ErrDamaged) || note != "quince" {
		t.Errorf("got %v, %q", err, note)
	}
}

func TestScanAgreesWithASortedList(t *testing.T) {
	s, err := open(create(t, "", false), nil)
	must(t, err)
	defer s.Close()
	const table = Table[uint64]("numbers")
	rollback := errors.New("roll back")
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Uint64Range(0, 299)
		key := func(n uint64) Key { return Number(n/100, n) }
		stored := rapid.SliceOfDistinct(number, rapid.ID).Draw(t, "stored")
		from, bounded := number.Draw(t, "from"), rapid.Bool().Draw(t, "bounded")
		r := Range{Prefix: Number(from / 100), Reverse: rapid.Bool().Draw(t, "reverse")}
		if bounded {
			r.Beyond = key(from)
		}
		var got, want []uint64
		err := s.Update(func(tx *Tx) error {
			for _, n := range stored {
				table.Put(tx, key(n), n)
				if n/100 == from/100 && (!bounded || n != from && n < from == r.Reverse) {
					want = append(want, n)
				}
			}
			for k, n := range table.Scan(tx, r) {
				got = append(got, n)
				table.Delete(tx, k)
			}
			return rollback
		})
		if slices.Sort(want); r.Reverse {
			slices.Reverse(want)
		}
		if !errors.Is(err, rollback) || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestARecordWithUnsetIDsIsReadBack(t *testing.T) {
	type record struct {
		Relay    protocol.RelayID
		Accounts []protocol.AccountID
		Count    int
	}
	const cell = Cell[record]("record")
	store, err := open(create(t, "", false), nil)
	must(t, err)
	defer store.Close()
	want := record{Accounts: []protocol.AccountID{protocol.OpenNetwork.Account([20]byte{1}), ""}, Count: 3}
	must(t, store.Update(func(tx *Tx) error { cell.Put(tx, want); return nil }))
	got, err := Read(store, func(tx *Tx) record { got, _ := cell.Get(tx); return got })
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("read %+v (%v), want %+v", got, err, want)
	}
}
