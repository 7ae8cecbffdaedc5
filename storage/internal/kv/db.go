// Package kv keeps ordered tables in a bbolt file, with a journal ahead of it.
//
// One message changes about ten pages, all over the file, and bbolt waits for the disk twice to commit
// them. Here a commit is one record in a second file, and one wait. Readers see the journal's changes
// from memory. When enough have gathered they are folded into the bbolt file, in the background, where
// by then many of them share a page. A store that has been flushed is that file alone.
package kv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Options describe one kind of store.
type Options struct {
	// FoldAt is how many bytes of changes start a fold. As many again can gather while it runs.
	FoldAt int
	// Pause is how long after the last commit an eighth as many do.
	Pause time.Duration
	// Carry is how many more may be held back from a fold, for tables that are not Dense.
	Carry int
	// Wait is how long to wait for another process to close the file.
	Wait     time.Duration
	Freelist bbolt.FreelistType
	// Prepare checks the file's format before the journal is read, and may migrate it.
	Prepare func(*bbolt.DB) error
	// Dense, if set, reports whether a key is of a kind that is added in order.
	Dense func(key []byte) bool
	// AcceptLoss opens a store whose journal is lost. Otherwise that is damage, with a [*Loss] as its cause.
	AcceptLoss bool
	// Headroom is by how many bytes the file can grow while a snapshot is open. Beyond that, bbolt has
	// every transaction wait for the snapshot's end. It takes address space, and no memory.
	Headroom int64
	// Locked and Closed are the store's own errors for those cases, and Damaged makes that for a cause.
	Locked, Closed error
	Damaged        func(cause error) error
}

// DB is an open store. One process has it at a time.
type DB struct {
	opts Options
	file *bbolt.DB
	// handle is what bbolt has open.
	handle *os.File
	loss   *Loss
	// readers is held for reading by each snapshot, and replaced, under awaiting, by whoever waits for them.
	readers  atomic.Pointer[sync.RWMutex]
	awaiting sync.Mutex
	// pending is replaced by each commit.
	pending atomic.Pointer[pending]

	// writer is held by each update. It guards all below it, but the journal only while there is no flight.
	writer  sync.Mutex
	flight  *flight
	pause   *time.Timer
	journal journal
	// swept has, by table, the key up to which the last fold took its surplus.
	swept map[string]string
}

// pending is what a snapshot has on top of the bbolt file.
type pending struct {
	latest *layer
	// older is nil, or a layer that is being folded.
	older *fold
	// obsolete, if not 0, is the ID of a bbolt transaction that brings the file past both.
	obsolete int
}

// JournalPath returns where the journal of a bbolt file is, while it has one.
func JournalPath(path string) string { return path + "-journal" }

// Open opens the store at path, and creates an empty one if need be. It writes nothing else.
func Open(path string, opts Options) (*DB, error) {
	db := &DB{opts: opts, journal: journal{path: JournalPath(path)}, swept: map[string]string{}}
	db.readers.Store(new(sync.RWMutex))
	err := db.guard(func() (err error) {
		options := &bbolt.Options{
			Timeout: opts.Wait, FreelistType: opts.Freelist, InitialMmapSize: mapSize(path, opts.Headroom),
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				db.handle, err = os.OpenFile(name, flag, mode)
				return db.handle, err
			},
		}
		db.file, err = bbolt.Open(path, 0o600, options)
		if errors.Is(err, syscall.ENOMEM) { // address space is limited
			options.InitialMmapSize = 0
			db.file, err = bbolt.Open(path, 0o600, options)
		}
		if err != nil {
			db.handle = nil
			return db.explain(err)
		}
		return db.start()
	})
	switch {
	case err == nil:
		return db, nil
	case db.file != nil:
		err = errors.Join(err, db.file.Close())
	case db.handle != nil: // bbolt panics on some damage while it holds the lock
		unlock(db.handle)
	}
	return nil, err
}

// mapSize returns how much to map at the start, or 0 for just the file.
func mapSize(path string, headroom int64) int {
	if headroom == 0 || runtime.GOOS == "windows" || strconv.IntSize < 64 { // Windows would make the file that large
		return 0
	}
	if info, err := os.Stat(path); err == nil {
		headroom += info.Size()
	}
	return int(headroom)
}

func (db *DB) explain(refusal error) error {
	_, fromPath := errors.AsType[*fs.PathError](refusal)
	_, fromSystem := errors.AsType[syscall.Errno](refusal)
	switch {
	case errors.Is(refusal, bolterrors.ErrTimeout):
		return db.opts.Locked
	case fromPath || fromSystem:
		return refusal
	}
	return db.opts.Damaged(refusal)
}

func (db *DB) start() error {
	db.growInSteps(0)
	if err := db.file.View(func(tx *bbolt.Tx) error {
		if info, err := os.Stat(db.file.Path()); err == nil && info.Size() < tx.Size() {
			return db.opts.Damaged(errors.New("its file is cut off"))
		}
		return nil
	}); err != nil {
		return err
	}
	if err := db.opts.Prepare(db.file); err != nil {
		return err
	}
	return db.file.View(func(tx *bbolt.Tx) error {
		db.journal.at = readMark(tx)
		left, loss, err := replay(db.journal.path, db.journal.at)
		if broken, ok := errors.AsType[brokenJournal](err); ok {
			return db.opts.Damaged(fmt.Errorf("%s %w", db.journal.path, broken))
		}
		db.loss = loss
		if loss != nil && !db.opts.AcceptLoss {
			return db.opts.Damaged(loss)
		}
		db.pending.Store(&pending{latest: left})
		return err
	})
}

// View runs fn on a snapshot. fn must start no other transaction.
func (db *DB) View(fn func(*Tx) error) error {
	defer db.joinReaders().RUnlock()
	return db.guard(func() error {
		tx, err := db.begin()
		if err != nil {
			return err
		}
		defer tx.end()
		return fn(tx)
	})
}

func (db *DB) begin() (*Tx, error) {
	for {
		p := db.pending.Load()
		tx := &Tx{latest: p.latest, older: p.older.layer()}
		var err error
		tx.file, err = db.file.Begin(false)
		if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
			return nil, db.opts.Closed
		} else if err != nil {
			return nil, err
		}
		// The file must have gained no changes that are newer than these, so none may come meanwhile.
		if p != db.pending.Load() {
			tx.end()
			continue
		}
		if p.obsolete != 0 && tx.file.ID() >= p.obsolete {
			tx.latest, tx.older = new(layer), nil
		}
		return tx, nil
	}
}

// Check reports whether the pages of the bbolt file add up.
func (db *DB) Check() (sound bool, err error) {
	err = db.guard(func() error {
		tx, err := db.file.Begin(true) // the list of free pages must stand still
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // Nothing was written.
		sound = true
		for range tx.Check() {
			sound = false
		}
		return nil
	})
	return sound, err
}

// Close waits for the transactions under way. Without a [DB.Flush], the journal stays for the next opening.
func (db *DB) Close() error {
	db.writer.Lock()
	defer db.writer.Unlock()
	_ = db.land() // its caller has been told
	db.journal.stop()
	if db.pause != nil {
		db.pause.Stop()
	}
	_ = db.pending.Load().older.wait() // the journal still has it
	return errors.Join(db.journal.close(), db.file.Close())
}
