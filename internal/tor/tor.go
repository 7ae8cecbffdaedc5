// Package tor runs the tor on the PATH as a child, to dial through and to publish onion services.
// The child reads none of the system's configuration, and dies with this process.
package tor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	maxBackoff = 30 * time.Second
	// steadyAfter is how long tor must have run for its crash to count as the first.
	steadyAfter = time.Minute
	// lockPatience is how long another tor may hold the data directory before that is an error.
	// One whose parent was killed before it took ownership notices within 15 seconds.
	lockPatience = 20 * time.Second
)

// ErrClosed is returned by Dial and Serve once Close has been called.
var ErrClosed = errors.New("tor has been shut down")

// Tor keeps one tor running from Start until Close. It is safe for concurrent use.
type Tor struct {
	config  Config
	changed signal
	safe    Safe // nil if the state stays in the data directory

	mu      sync.Mutex
	done    chan struct{} // nil before Start; closed when supervise has returned
	closed  bool
	endTurn context.CancelFunc // ends the present run of tor, or the pause after it
	status  status
	checks  []*check // one for each call of Serve
}

// New starts nothing.
func New(c Config) *Tor {
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	return &Tor{config: c, endTurn: func() {}}
}

// Start has tor started, unless it has been already or t is closed. It does not wait: see State.
func (t *Tor) Start() {
	t.update(func() {
		if t.done == nil && !t.closed {
			t.done, t.status = make(chan struct{}), status{phase: phaseStarting}
			go t.supervise()
		}
	})
}

// NetworkChanged restarts a started tor, which ends all connections through it. Left alone, tor
// would wait minutes on connections from an address that is gone, and shun the relays that it
// could not reach meanwhile. Reachable is false from this call until the service has answered again.
func (t *Tor) NetworkChanged() {
	t.update(func() {
		t.endTurn()
		t.status = status{phase: phaseStarting}
	})
}

// Close stops tor for good, and waits until it has exited.
func (t *Tor) Close() error {
	var done chan struct{}
	t.update(func() {
		t.endTurn()
		t.closed, done = true, t.done
	})
	if done == nil {
		return nil
	}
	<-done
	if err := t.saveState(); err != nil { // the next KeepIn does it
		t.config.Log.Warn("tor's state could not be put away", "err", err)
	}
	return nil
}

// nextTurn returns a context that NetworkChanged or Close ends, or false after Close.
func (t *Tor) nextTurn() (context.Context, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endTurn()
	ctx, cancel := context.WithCancel(context.Background())
	t.endTurn = cancel
	return ctx, !t.closed
}

// report sets the status, unless the turn that it comes from is over.
func (t *Tor) report(turn context.Context, s status) {
	t.update(func() {
		if turn.Err() == nil {
			t.status = s
		}
	})
}

// supervise runs tor again and again until Close.
func (t *Tor) supervise() {
	defer close(t.done)
	failures, lastRan := 0, time.Now()
	for {
		ctx, ok := t.nextTurn()
		if !ok {
			return
		}
		began := time.Now()
		ran, err := t.run(ctx)
		if ran {
			lastRan = time.Now()
		}
		if ctx.Err() != nil || time.Since(began) > steadyAfter {
			failures = 0
		}
		if errors.Is(err, errLocked) && time.Since(lastRan) < lockPatience {
			t.report(ctx, status{phase: phaseWaiting})
			continue // tor itself has waited for the lock
		}
		failures++
		t.report(ctx, status{phase: phaseStarting, err: err, failed: !ran})
		select {
		case <-time.After(backoff(failures)):
		case <-ctx.Done():
			failures = 0
		}
	}
}

// backoff returns the pause after some failures in a row.
func backoff(failures int) time.Duration {
	return min(time.Second/4<<min(failures, 10), maxBackoff)
}

// run runs tor until it exits or ctx ends. It returns whether it started, and why it does not run.
func (t *Tor) run(ctx context.Context) (ran bool, err error) {
	proxy, err := proxyOptions(t.config.Proxy)
	if err != nil {
		return false, err
	}
	if err := t.restoreState(); err != nil {
		return false, fmt.Errorf("restoring tor's state: %w", err)
	}
	p, err := spawn(t.config)
	if err != nil {
		return false, err
	}
	if err := p.connect(ctx, proxy); err != nil {
		return false, p.whyNotStarted(err, t.config.Torrc)
	}
	t.follow(ctx, p)
	p.stop()
	return true, fmt.Errorf("tor stopped (%s) and is being restarted", p.cmd.ProcessState)
}

// follow reports the progress of tor's bootstrap until tor exits or ctx ends.
func (t *Tor) follow(ctx context.Context, p *process) {
	percent, since := 0, time.Now()
	for {
		changed := p.bootstrap.changed.next()
		now := p.bootstrap.progress()
		if now.percent != percent {
			percent, since = now.percent, time.Now()
		}
		s := status{percent: percent, phase: now.phase}
		var again <-chan time.Time
		if percent == 100 {
			s.process = p
		} else {
			again = time.After(time.Second)
			if now.serious || time.Since(since) >= stuckAfter {
				s.err = now.stuck(p.output.complaint())
			}
		}
		t.report(ctx, s)
		select {
		case <-changed:
		case <-again:
		case <-p.control.lost:
			return
		case <-ctx.Done():
			return
		}
	}
}
