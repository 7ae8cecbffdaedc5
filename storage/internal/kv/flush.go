package kv

import (
	"errors"
	"io/fs"
	"os"

	"go.etcd.io/bbolt"
)

// commitToFile puts all that is pending in the bbolt file, and then an update's changes at once, and
// starts a new journal. That is how the first commit after opening goes, and any that the journal
// has no room for or fails to take. So no record is ever written after one that may be torn.
func (db *DB) commitToFile(log steps) error {
	was := db.pending.Load()
	_ = was.older.wait() // if it has failed, its layer is still there
	db.journal.stop()
	return db.guard(func() error {
		b, err := db.newBatch()
		if err != nil {
			return err
		}
		defer b.end()
		for _, l := range []*layer{was.older.layer(), was.latest} {
			if err := b.add(l.all(), nil); err != nil {
				return err
			}
		}
		for c := range log.changes {
			if err := b.put(c); err != nil {
				return err
			}
		}
		id, next := b.tx.ID(), newMark(db.opts)
		if db.journal.file != nil {
			next.Journal = db.journal.at.Journal
		}
		db.pending.Store(&pending{was.latest, was.older, id})
		defer db.settle(was, id)
		if err := b.commit(next); err != nil {
			db.journal.doubtful = true
			return err
		}
		db.journal.start(next)
		return nil
	})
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
	return db.flush(before)
}

func (db *DB) flush(before func() error) error {
	_ = db.land() // its caller has been told
	p := db.pending.Load()
	demanded := db.journal.at.Journal != journalID{}
	_ = p.older.wait()
	if p.older.layer() != nil || len(p.latest.tables) > 0 || db.journal.doubtful || demanded {
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		_ = db.journal.close() // so that the mark no longer demands it; each record has been synced
		if err := db.commitToFile(nil); err != nil {
			return err
		}
	}
	db.journal.stop()
	if err := errors.Join(db.journal.close(), os.Remove(db.journal.path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
