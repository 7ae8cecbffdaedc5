package files

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// locks admits one worker to each file at a time.
type locks struct {
	store *profile.Store

	mu sync.Mutex
	// busy holds the files that are being written or transferred, by name.
	busy map[string]*transfer
}

// transfer is work on one file. The lock of [locks] guards done.
type transfer struct {
	message string
	done    int64
	cancel  context.CancelFunc
	ended   chan struct{}
}

// progress returns how many bytes of a transfer under way are done.
func (lk *locks) progress(s slot) int64 {
	lk.mu.Lock()
	defer lk.mu.Unlock()
	if t := lk.busy[s.name]; t != nil {
		return t.done
	}
	return 0
}

// hold runs fn once nobody else works on a file. Canceling the message cancels fn's context.
// fn reports its progress in bytes, which shows as a change to the message.
func (lk *locks) hold(ctx context.Context, s slot, m history.Message, fn func(ctx context.Context, progress func(int64)) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &transfer{message: m.ID, cancel: cancel, ended: make(chan struct{})}
	for other := lk.claim(s, t); other != nil; other = lk.claim(s, t) {
		select {
		case <-other.ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var shownAt time.Time
	err := fn(ctx, func(done int64) {
		lk.mu.Lock()
		t.done = done
		lk.mu.Unlock()
		if time.Since(shownAt) >= progressEvery {
			lk.announce(m)
			shownAt = time.Now()
		}
	})
	lk.release(s, t)
	if !shownAt.IsZero() {
		lk.announce(m)
	}
	return err
}

// claim takes a file, or returns who has it.
func (lk *locks) claim(s slot, t *transfer) *transfer {
	lk.mu.Lock()
	defer lk.mu.Unlock()
	other := lk.busy[s.name]
	if other == nil {
		lk.busy[s.name] = t
	}
	return other
}

func (lk *locks) release(s slot, t *transfer) {
	lk.mu.Lock()
	defer lk.mu.Unlock()
	delete(lk.busy, s.name)
	close(t.ended)
}

func (lk *locks) announce(m history.Message) {
	_ = lk.store.Update(func(tx *profile.Tx) error { // progress that cannot be shown stops no transfer
		history.Log(tx, history.Change{Type: history.MessageChanged, Chat: m.Chat, Message: m.ID})
		return nil
	})
}

// interrupt cancels the transfers that match.
func (lk *locks) interrupt(match func(name string, t *transfer) bool) {
	lk.mu.Lock()
	defer lk.mu.Unlock()
	for name, t := range lk.busy {
		if match(name, t) {
			t.cancel()
		}
	}
}
