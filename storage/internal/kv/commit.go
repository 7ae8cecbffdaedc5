package kv

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"go.etcd.io/bbolt"
)

// flight is a commit that waits for the disk, while the next update builds on it.
type flight struct {
	latest *layer
	done   chan struct{}
	err    error
}

// Update runs fn, and commits all that it wrote, durably, unless it fails. If it writes nothing, the
// disk is not touched. fn must start no other transaction.
func (db *DB) Update(fn func(*Tx) error) error {
	db.writer.Lock()
	defer db.writer.Unlock()
	latest, record, err := db.stage(fn)
	if record != nil && db.commitToJournal(latest, record) != nil {
		return db.guard(func() error { return db.commitToFile(latest) })
	}
	return err
}

// Pipe is [DB.Update] that may return before the disk has answered. Its outcome goes to then, which
// must not use the store, and outcomes come in order. The next update sees this one's changes at
// once, and fails if this one does.
func (db *DB) Pipe(fn func(*Tx) error, then func(error)) {
	db.writer.Lock()
	defer db.writer.Unlock()
	latest, record, err := db.stage(fn)
	if record == nil {
		then(err)
		return
	}
	f := &flight{latest: latest, done: make(chan struct{})}
	db.flight = f
	go func() {
		defer close(f.done)
		f.err = db.commitToJournal(latest, record)
		then(f.err)
	}()
}

// land waits for the commit in flight, if there is one, and returns its outcome.
func (db *DB) land() error {
	f := db.flight
	if db.flight = nil; f == nil {
		return nil
	}
	<-f.done
	return f.err
}

// stage runs an update, and returns the record that commits it. If there is none, err is its outcome.
func (db *DB) stage(fn func(*Tx) error) (latest *layer, record []byte, err error) {
	if f := db.flight; f != nil && (closed(f.done) || f.latest.weight >= db.opts.FoldAt) {
		_ = db.land() // nothing rests on it yet
	}
	if db.flight == nil {
		db.foldIfFull()
	}
	var direct bool
	var log []step
	err = db.View(func(tx *Tx) error {
		if tx.writable, tx.earlier = true, landed; db.flight != nil {
			tx.latest, tx.earlier = db.flight.latest, db.flight.done
		}
		err := fn(tx)
		latest, direct, log = tx.latest, tx.direct, tx.log
		return err
	})
	if err = cmp.Or(db.land(), err); err != nil || len(log) == 0 && !direct {
		return nil, nil, err
	}
	if !direct {
		record = db.journal.encode(log)
	}
	if record == nil {
		return nil, nil, db.guard(func() error { return db.commitToFile(latest) })
	}
	latest.weight += blockSize // which is the most that pads its record
	return latest, record, nil
}

// landed stands for no flight.
var landed = func() chan struct{} {
	ch := make(chan struct{})
	close(ch)
	return ch
}()

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func (db *DB) commitToJournal(latest *layer, record []byte) error {
	err := db.journal.append(record)
	if err == nil {
		db.pending.Store(&pending{latest: latest, older: db.pending.Load().older})
	}
	return err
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
	_ = db.land() // its caller has been told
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
