package relaystore

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// maxShared bounds how many updates share a commit, and so its memory.
const maxShared = 512

// enoughShared is how many a commit takes on while the disk is free. If it took all
// that are waiting, their clients would come and go together, and cores and disk take turns.
const enoughShared = 16

// update is one caller's transaction, waiting for the writer.
type update struct {
	fn       func(*boltTx) error
	err      error
	panicked string
	done     chan struct{}
}

// Update ignores the scopes: the one writer already runs updates in turn.
func (s *boltStore) Update(ctx context.Context, _ []string, fn func(Tx) error) error {
	return s.update(ctx, func(tx *boltTx) error { return fn(tx) })
}

func (s *boltStore) update(ctx context.Context, fn func(*boltTx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	u := &update{fn: fn, done: make(chan struct{})}
	select {
	case s.updates <- u:
	case <-s.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	// From here on the outcome is reported truly, whatever becomes of ctx.
	<-u.done
	if u.panicked != "" {
		panic(u.panicked)
	}
	return u.err
}

// write is the one writer. It never waits for company: a lone update commits at
// once, and those that arrive meanwhile run at once and share the next commit.
func (s *boltStore) write() {
	defer close(s.stopped)
	for {
		select {
		case first := <-s.updates:
			s.commit(first)
		case <-s.closing:
			return
		}
	}
}

func (s *boltStore) commit(first *update) {
	batch := []*update{first}
	var wakeups []Wakeup
	var staged *index
	floor := s.sealing.floor()
	s.db.Pipe(func(shared *kv.Tx) (err error) {
		tx := &boltTx{tx: shared, sealed: s.sealing.begin(shared, floor)}
		for u := first; ; batch = append(batch, u) {
			tx.now, tx.wakeups = s.opts.Now(), nil
			if revert, revertSlots := shared.Savepoint(), tx.sealed.savepoint(); u.run(tx) {
				wakeups = append(wakeups, tx.wakeups...)
			} else {
				revert()
				revertSlots()
			}
			u = s.next(len(batch), shared.Earlier())
			if u == nil {
				break
			}
		}
		if tx.sealed != nil && shared.Changed() {
			staged, err = tx.sealed.stage()
			if err != nil {
				return err
			}
		}
		if hook := s.opts.BeforeCommit; hook != nil && shared.Changed() {
			return hook()
		}
		return nil
	}, func(err error) {
		if err == nil && staged != nil {
			s.sealing.committed.Store(staged)
		}
		if err == nil {
			s.announce(wakeups)
		}
		for _, u := range batch {
			if err != nil { // even a refusal may rest on a write that is now lost
				u.err = fmt.Errorf("writing the relay's store: %w", err)
			}
			close(u.done)
		}
	})
}

// next returns another update for a batch of a size, or nil if it is time to commit that.
func (s *boltStore) next(size int, diskFree <-chan struct{}) *update {
	if size == maxShared {
		return nil
	}
	select {
	case <-diskFree:
	default:
		select {
		case u := <-s.updates:
			return u
		case <-diskFree:
		}
	}
	if size < enoughShared {
		select {
		case u := <-s.updates:
			return u
		default:
		}
	}
	return nil
}

// run reports whether the update succeeded. A panic is handed to its caller,
// so that the others in the commit are not harmed.
func (u *update) run(tx *boltTx) (ok bool) {
	defer func() {
		if p := recover(); p != nil {
			u.panicked = fmt.Sprintf("%v\n%s", p, debug.Stack())
		}
	}()
	u.err = tx.sealed.outcome(u.fn(tx))
	return u.err == nil
}
