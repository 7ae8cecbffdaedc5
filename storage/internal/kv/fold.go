package kv

import (
	"sync/atomic"

	"go.etcd.io/bbolt"
)

// These bound the pages that a fold reads for one of its bbolt transactions, and the bytes that it
// adds, and so its memory and the time for which a commit may find the disk busy.
const foldPages, foldBytes = 256, 1 << 20

// fold is a layer on its way into the bbolt file. Until all of it is there, it hides the part that
// is from readers, and its generation of the journal does so after a crash.
type fold struct {
	// left is nil once it has succeeded.
	left atomic.Pointer[layer]
	done chan struct{}
	err  error
}

// layer returns what the file may still lack, or nil.
func (f *fold) layer() *layer {
	if f == nil {
		return nil
	}
	return f.left.Load()
}

func (f *fold) wait() error {
	if f == nil {
		return nil
	}
	<-f.done
	return f.err
}

// foldIfFull starts the next generation when it is time. It waits if the last fold has not ended.
func (db *DB) foldIfFull() {
	p := db.pending.Load()
	if p.latest.weight < db.opts.FoldAt || !db.journal.started {
		return
	}
	if p.older.wait() != nil { // the next commit tries again, and reports it
		db.journal.stop()
		return
	}
	f, mark := &fold{done: make(chan struct{})}, db.journal.turn()
	f.left.Store(p.latest)
	db.pending.Store(&pending{latest: new(layer), older: f})
	go func() {
		defer close(f.done)
		if f.err = db.guard(func() error { return db.foldLayer(p.latest, mark) }); f.err == nil {
			f.left.Store(nil)
		}
	}()
}

// foldLayer writes the layer of the generation that a mark names, and moves the mark on.
func (db *DB) foldLayer(l *layer, at mark) error {
	tx, err := db.file.Begin(true)
	if err != nil {
		return err
	}
	defer func() {
		if tx != nil {
			_ = tx.Rollback() // it has no effect after a commit
		}
	}()
	commit := func() error {
		if err := at.write(tx); err != nil {
			return err
		}
		return tx.Commit()
	}
	count, size := 0, 0
	for c := range l.all() {
		if count++; size >= foldBytes || count%32 == 0 && pagesRead(tx) >= foldPages {
			at.Partial, size = true, 0
			if err := commit(); err != nil {
				return err
			}
			if tx, err = db.file.Begin(true); err != nil {
				return err
			}
		}
		size += len(c.key) + len(c.value)
		if err := db.put(tx, c); err != nil {
			return err
		}
	}
	at.Generation, at.Partial = at.Generation+1, false
	return commit()
}

func pagesRead(tx *bbolt.Tx) int64 {
	stats := tx.Stats()
	return stats.GetNodeCount()
}

// put applies one change to the file.
func (db *DB) put(tx *bbolt.Tx, c change) (err error) {
	bucket := tx.Bucket([]byte(c.table))
	if bucket == nil {
		if bucket, err = tx.CreateBucket([]byte(c.table)); err != nil {
			return err
		}
	}
	switch key := []byte(c.key); {
	case c.key == counterKey:
		return bucket.SetSequence(decodeCounter(c.value))
	case c.value == nil:
		return bucket.Delete(key)
	case db.opts.Dense != nil && db.opts.Dense(key): // a page that is split gets no more, and need keep no room
		bucket.FillPercent = 0.95
		fallthrough
	default:
		return bucket.Put(key, c.value)
	}
}
