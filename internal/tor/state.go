package tor

import (
	"context"
	"fmt"
	"slices"
)

const (
	phaseStarting   = "Starting"
	phaseWaiting    = "Waiting for an earlier tor to exit"
	phasePublishing = "Publishing the onion service"
)

// State is how tor is doing.
type State struct {
	Started   bool   // from Start until Close, even while tor fails to run
	Percent   int    // of joining the Tor network; Dial waits for 100
	Phase     string // the step under way, in words
	Reachable bool   // every service being served, at least one, answered its latest dial
	Err       error  // what is in the way now; it is being tried again
}

// status is the part of State that comes from running tor.
type status struct {
	percent int
	phase   string
	err     error
	failed  bool     // tor cannot start, so waiting for it is no use
	process *process // set once it has joined the network
}

// State returns how tor is doing.
func (t *Tor) State() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state()
}

func (t *Tor) state() State {
	if t.done == nil || t.closed {
		return State{}
	}
	s := State{Started: true, Percent: t.status.percent, Phase: t.status.phase, Err: t.status.err}
	if t.status.process == nil {
		return s
	}
	s.Reachable = len(t.checks) > 0
	for _, c := range t.checks {
		current := c.process == t.status.process
		if !current || !c.reached {
			s.Reachable, s.Phase = false, phasePublishing
		}
		if current && c.err != nil {
			s.Err = c.err
		}
	}
	return s
}

// update makes a change under the lock, and tells of it if State differs.
func (t *Tor) update(change func()) {
	t.mu.Lock()
	before := t.state()
	change()
	after := t.state()
	t.mu.Unlock()
	t.changed.fire()

	newErr := fmt.Sprint(before.Err) != fmt.Sprint(after.Err)
	if newErr && after.Err != nil {
		t.config.Log.Warn("tor is in trouble", "err", after.Err)
	}
	if after.Reachable != before.Reachable {
		t.config.Log.Info("onion service", "reachable", after.Reachable)
	}
	before.Err, after.Err = nil, nil
	if (newErr || before != after) && t.config.Changed != nil {
		t.config.Changed()
	}
}

func (t *Tor) forget(c *check) {
	t.update(func() { t.checks = slices.DeleteFunc(t.checks, func(other *check) bool { return other == c }) })
}

// await returns the running tor once it has joined the network.
// With giveUp it returns at once why tor cannot start, rather than wait for the cause to be mended.
func (t *Tor) await(ctx context.Context, giveUp bool) (*process, error) {
	for {
		changed := t.changed.next()
		t.mu.Lock()
		s, closed := t.status, t.closed
		t.mu.Unlock()
		switch {
		case closed:
			return nil, ErrClosed
		case ctx.Err() != nil && (!giveUp || s.process != nil):
			return nil, ctx.Err()
		case s.failed && giveUp:
			return nil, s.err
		case ctx.Err() != nil && s.err != nil:
			return nil, fmt.Errorf("%w (%w)", s.err, ctx.Err())
		case ctx.Err() != nil:
			return nil, fmt.Errorf("tor is still connecting, at %d%%: %w", s.percent, ctx.Err())
		case s.process != nil && !s.process.control.isLost():
			return s.process, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
