package kv

import "cmp"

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
	s, err := db.stage(fn)
	if s != nil && db.commitToJournal(s) != nil {
		return db.commitToFile(s.log)
	}
	return err
}

// Pipe is [DB.Update] that may return before the disk has answered. Its outcome goes to then, which
// must not use the store, and outcomes come in order. The next update sees this one's changes at
// once, and fails if this one does.
func (db *DB) Pipe(fn func(*Tx) error, then func(error)) {
	db.writer.Lock()
	defer db.writer.Unlock()
	s, err := db.stage(fn)
	if s == nil {
		then(err)
		return
	}
	f := &flight{latest: s.latest, done: make(chan struct{})}
	db.flight = f
	go func() {
		defer close(f.done)
		f.err = db.commitToJournal(s)
		then(f.err)
	}()
}

// land waits for the commit in flight, if there is one, and returns its outcome.
func (db *DB) land() error {
	f := db.flight
	db.flight = nil
	if f == nil {
		return nil
	}
	<-f.done
	return f.err
}

// staged is an update that only lacks its record in the journal.
type staged struct {
	latest *layer
	log    steps
	record []byte
}

// stage runs an update. It returns nil, and the outcome, unless the journal is to take it.
func (db *DB) stage(fn func(*Tx) error) (*staged, error) {
	if f := db.flight; f != nil && (closed(f.done) || f.latest.weight >= db.opts.FoldAt) {
		_ = db.land() // nothing rests on it yet
	}
	if db.flight == nil && db.pending.Load().latest.weight >= db.opts.FoldAt {
		db.startFold(db.opts.Carry)
	}
	var s staged
	var direct bool
	err := db.View(func(tx *Tx) error {
		tx.writable, tx.earlier = true, landed
		if db.flight != nil {
			tx.latest, tx.earlier = db.flight.latest, db.flight.done
		}
		err := fn(tx)
		s.latest, s.log, direct = tx.latest, tx.log, tx.direct
		return err
	})
	err = cmp.Or(db.land(), err)
	if err != nil || len(s.log) == 0 && !direct {
		return nil, err
	}
	if !direct {
		s.record = db.journal.encode(s.log)
	}
	if s.record == nil || db.guard(func() error { return db.journal.open(db.file) }) != nil {
		return nil, db.commitToFile(s.log)
	}
	s.latest.weight += blockSize // which is the most that pads its record
	db.foldSoon(s.latest)
	return &s, nil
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

func (db *DB) commitToJournal(s *staged) error {
	err := db.journal.append(s.record)
	if err == nil {
		db.pending.Store(&pending{latest: s.latest, older: db.pending.Load().older})
	}
	return err
}
