// Package wake holds the engine's two ways of waiting: for a signal, and for a back-off.
package wake

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Signal wakes all who wait for something to change. The zero value is ready.
type Signal struct {
	mu sync.Mutex
	ch chan struct{}
}

// C returns a channel that the next [Signal.Fire] closes. Take it before looking at the state.
func (s *Signal) C() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

// Fire wakes the waiters.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// Until calls check, and again after each Fire, until it is done or fails, or ctx ends.
func (s *Signal) Until(ctx context.Context, check func() (done bool, err error)) error {
	for {
		changed := s.C()
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Forever is a wait that only a signal ends.
const Forever = time.Duration(1<<63 - 1)

// Sleep waits for d, or until early is closed. It reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// MaxBackoff is the longest wait between tries.
const MaxBackoff = 15 * time.Second

// Backoff returns the wait after so many failures in a row: it doubles up to [MaxBackoff], with jitter.
func Backoff(failures int) time.Duration {
	limit := min(125*time.Millisecond<<min(failures, 8), MaxBackoff)
	return limit/2 + rand.N(limit/2)
}
