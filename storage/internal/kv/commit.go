package kv

import (
	"errors"
	"io/fs"
	"os"

	"go.etcd.io/bbolt"
)

// Update runs fn, and commits all that it wrote, durably, unless it fails. If it writes nothing, the
// disk is not touched. fn must start no other transaction.
func (db *DB) Update(fn func(*Tx) error) error {
	db.writer.Lock()
	defer db.writer.Unlock()
	return db.guard(func() error {
		db.foldIfFull()
		tx, err := db.begin()
		if err != nil {
			return err
		}
		defer tx.end()
		tx.writable = true
		if err := fn(tx); err != nil || !tx.Changed() {
			return err
		}
		tx.end() // or the file could not grow
		if !tx.direct && db.journal.append(tx.log) {
			tx.latest.weight += blockSize // which is the most that pads its record
			db.pending.Store(&pending{latest: tx.latest, older: db.pending.Load().older})
			return nil
		}
		return db.commitToFile(tx.latest)
	})
}

// commitToFile puts all that is pending, with latest as its latest, in the bbolt file at once, and
// starts a new journal. That is how the first commit after opening goes, and any that the journal
// has no room for or fails to take. So no record is ever written after one that may be torn.
func (db *DB) commitToFile(latest *layer) error {
	was := db.pending.Load()
	_ = was.older.wait() // if it has failed, its layer is still there
	db.journal.stop()
	tx, err := db.file.Begin(true)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It has no effect after a commit.
	next := newMark(2 * db.opts.FoldAt)
	for _, l := range []*layer{was.older.layer(), latest} {
		for c := range l.all() {
			if err := db.put(tx, c); err != nil {
				return err
			}
		}
	}
	if err := next.write(tx); err != nil {
		return err
	}
	id := tx.ID()
	db.pending.Store(&pending{was.latest, was.older, id})
	db.journal.doubtful = true
	err = tx.Commit()
	if db.settle(was, id); err != nil {
		return err
	}
	db.journal.start(next)
	return nil
}

// settle drops what was pending if the file shows the transaction of an ID. It may do so even though
// that was reported as failed, and then readers must see all of it.
func (db *DB) settle(was *pending, id int) {
	_ = db.file.View(func(tx *bbolt.Tx) error { // if it cannot be read, readers decide by the ID
		if tx.ID() >= id {
			was = &pending{latest: new(layer)}
		}
		db.pending.Store(was)
		return nil
	})
}

// Flush leaves everything in the bbolt file, and removes the journal. If it fails, nothing is lost.
// before, if not nil, runs first if there is anything to write, and can stop it.
func (db *DB) Flush(before func() error) error {
	db.writer.Lock()
	defer db.writer.Unlock()
	p := db.pending.Load()
	if _ = p.older.wait(); p.older.layer() != nil || len(p.latest.tables) > 0 || db.journal.doubtful {
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		if err := db.guard(func() error { return db.commitToFile(p.latest) }); err != nil {
			return err
		}
	}
	db.journal.stop()
	if err := errors.Join(db.journal.close(), os.Remove(db.journal.path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
