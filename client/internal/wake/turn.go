package wake

import (
	"context"
	"sync"
)

// Turn is a lock that may be held across network calls, since a wait for it ends with its context.
// The zero value is free.
type Turn struct {
	once sync.Once
	held chan struct{}
}

func (t *Turn) slot() chan struct{} {
	t.once.Do(func() { t.held = make(chan struct{}, 1) })
	return t.held
}

// Take waits for the turn. Unless it fails, the caller must call [Turn.Release].
func (t *Turn) Take(ctx context.Context) error {
	select {
	case t.slot() <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release gives the turn up.
func (t *Turn) Release() { <-t.slot() }
