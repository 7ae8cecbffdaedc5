package relaystore

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// maxShared bounds how many updates share a commit, and so its memory.
const maxShared = 512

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
// once, and those that arrive meanwhile share the next commit.
func (s *boltStore) write() {
	defer close(s.stopped)
	for {
		select {
		case first := <-s.updates:
			batch, err := s.commit(first)
			for _, u := range batch {
				if err != nil {
					// Even a refusal may rest on a write that is now lost.
					u.err = fmt.Errorf("writing the relay's store: %w", err)
				}
				close(u.done)
			}
		case <-s.closing:
			return
		}
	}
}

func (s *boltStore) commit(first *update) (batch []*update, err error) {
	batch = []*update{first}
	var wakeups []Wakeup
	err = s.db.Update(func(shared *kv.Tx) error {
		tx := &boltTx{tx: shared}
		for i := 0; i < len(batch); i++ {
			tx.now, tx.wakeups = s.opts.Now(), nil
			if revert := shared.Savepoint(); batch[i].run(tx) {
				wakeups = append(wakeups, tx.wakeups...)
			} else {
				revert()
			}
			if len(batch) < maxShared {
				select {
				case next := <-s.updates:
					batch = append(batch, next)
				default:
				}
			}
		}
		if hook := s.opts.BeforeCommit; hook != nil && shared.Changed() {
			return hook()
		}
		return nil
	})
	if err == nil {
		s.announce(wakeups)
	}
	return batch, err
}

// run reports whether the update succeeded. A panic is handed to its caller,
// so that the others in the commit are not harmed.
func (u *update) run(tx *boltTx) (ok bool) {
	defer func() {
		if p := recover(); p != nil {
			u.panicked = fmt.Sprintf("%v\n%s", p, debug.Stack())
		}
	}()
	u.err = u.fn(tx)
	return u.err == nil
}
