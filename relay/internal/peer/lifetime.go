package peer

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errStopped = errors.New("the relay is stopping")

// lifetime is the span of a transport's Run, and the goroutines that it waits for.
type lifetime struct {
	// ctx ends when Run does. started is closed once it is set.
	ctx     context.Context
	started chan struct{}

	mu      sync.Mutex // taken last, so spawn may be called under any other lock
	stopped bool
	tasks   sync.WaitGroup
}

// spawn runs a task that Run waits for, unless Run is ending. It reports whether it did.
func (l *lifetime) spawn(task func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.stopped {
		l.tasks.Go(task)
	}
	return !l.stopped
}

// wait refuses further tasks, and waits for those that run.
func (l *lifetime) wait() {
	l.mu.Lock()
	l.stopped = true
	l.mu.Unlock()
	l.tasks.Wait()
}

// running waits for Run to start.
func (l *lifetime) running(ctx context.Context) error {
	select {
	case <-l.started:
		if l.ctx.Err() != nil {
			return errStopped
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// sleep waits for d or for a nudge, and reports whether the node is still running.
func (l *lifetime) sleep(d time.Duration, nudged <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-nudged:
	case <-l.ctx.Done():
	}
	return l.ctx.Err() == nil
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
