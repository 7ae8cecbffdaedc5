package kv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.etcd.io/bbolt"
)

var errDamaged = errors.New("damaged")

var testOptions = Options{
	FoldAt: 128 << 10, Pause: time.Hour, Carry: 128 << 10,
	Prepare: func(*bbolt.DB) error { return nil },
	Dense:   func(key []byte) bool { return len(key) > 0 && key[0] == '#' },
	Locked:  errors.New("locked"), Closed: errors.New("closed"),
	Damaged: func(cause error) error { return fmt.Errorf("%w: %w", errDamaged, cause) },
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *DB {
	t.Helper()
	db, err := Open(path, testOptions)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func fresh(t testing.TB) *DB { return open(t, filepath.Join(t.TempDir(), "db")) }

func put(key, value string) func(*Tx) error {
	return func(tx *Tx) error { return tx.Table("t").Put([]byte(key), []byte(value)) }
}

// keys returns those of the table that put writes to, run together.
func keys(t testing.TB, db *DB) (all string) {
	t.Helper()
	must(t, db.View(func(tx *Tx) error {
		for key := range tx.Table("t").Walk(nil, nil, false) {
			all += string(key)
		}
		return nil
	}))
	return all
}

// crash returns a copy of the files as a kill would leave them, with any fold between two transactions.
func crash(t testing.TB, db *DB) (path string, at mark) {
	t.Helper()
	db.writer.Lock()
	defer db.writer.Unlock()
	_ = db.land()
	tx, err := db.file.Begin(true)
	must(t, err)
	dir, at := t.TempDir(), readMark(tx)
	must(t, errors.Join(os.CopyFS(dir, os.DirFS(filepath.Dir(db.file.Path()))), tx.Rollback()))
	return filepath.Join(dir, "db"), at
}
