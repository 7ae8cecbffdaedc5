package kv

import (
	"slices"
	"sync/atomic"
	"time"
)

// fold is a layer on its way into the bbolt file. Until all of it is there, it hides the part that
// is from readers, and its generation of the journal does so after a crash.
type fold struct {
	// left has the tables that are not done. It is nil once the fold has succeeded.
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

// startFold starts the next generation, and carries up to so many bytes into it. It waits if the last
// fold has not ended. After any failure the journal stops, so the next commit tries again and reports it.
func (db *DB) startFold(carry int) {
	p := db.pending.Load()
	if !db.journal.started || p.older.wait() != nil {
		db.journal.stop()
		return
	}
	folded, carried := db.split(p.latest, carry)
	db.journal.turn()
	f, next, file := &fold{done: make(chan struct{})}, db.journal.at, db.journal.file
	f.left.Store(folded)
	db.pending.Store(&pending{latest: carried, older: f})
	go func() {
		defer close(f.done)
		next.Carried = carried.carries
		if next.Carried {
			f.err = db.journal.writeCarried(file, next, carried)
		}
		if f.err == nil {
			f.err = db.guard(func() error { return db.run(f, next) })
		}
	}()
}

// foldSoon has all of a layer that takes much memory folded once commits have paused.
func (db *DB) foldSoon(latest *layer) {
	switch {
	case !db.large(latest):
	case db.pause != nil:
		db.pause.Reset(db.opts.Pause)
	default:
		db.pause = time.AfterFunc(db.opts.Pause, func() {
			db.writer.Lock()
			defer db.writer.Unlock()
			_ = db.land()
			if db.large(db.pending.Load().latest) { // a flight's caller has been told
				db.startFold(0)
			}
		})
	}
}

func (db *DB) large(l *layer) bool { return l.carries || l.weight >= db.opts.FoldAt/8 }

// run folds a generation, and moves the file's mark on to the next.
func (db *DB) run(f *fold, next mark) error {
	b, err := db.newBatch()
	if err != nil {
		return err
	}
	defer b.end()
	// The dense tables take the least time, and so free their memory soonest.
	names := f.layer().names()
	scattered := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return db.dense(f.layer(), name) })
	names = append(slices.DeleteFunc(names, func(name string) bool { return slices.Contains(scattered, name) }), scattered...)
	for i, name := range names {
		if err := b.add(f.layer().only(name).all(), func() { f.left.Store(f.layer().only(names[i:]...)) }); err != nil {
			return err
		}
	}
	err = b.commit(next)
	if err == nil {
		f.left.Store(nil)
	}
	return err
}

// dense judges a table by its last change.
func (db *DB) dense(l *layer, name string) bool {
	last, _, _ := l.tables[name].Max()
	return db.opts.Dense != nil && db.opts.Dense([]byte(last))
}
