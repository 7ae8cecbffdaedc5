package account

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// life is how long certificates and routes last. Both are renewed once renewWithin of it is left.
	life        = 365 * 24 * time.Hour
	renewWithin = 120 * 24 * time.Hour
)

const plans = profile.Cell[Plan]("plan")

// Environment is what the machine needs from the rest of the engine.
type Environment interface {
	// Locate starts the embedded relay if that is meant, and fills in where it is now.
	Locate(to Destination) (Destination, error)
	// Search asks other relays whether another device has moved the account, and follows if so.
	Search(ctx context.Context)
	// Drain fetches what waits at the home relay.
	Drain(ctx context.Context) error
	// Leaving tells those who could not find it otherwise, through the present home, where it is going.
	Leaving(ctx context.Context, to Home)
	// Tell introduces every contact's relay, every host and the former homes to the home relay.
	Tell(ctx context.Context) error
	// Left runs in the transaction after which a relay may hold messages without being the home.
	Left(tx *profile.Tx, former Former)
	// Moved runs in the transaction that gives the account another home.
	Moved(tx *profile.Tx)
	// CatchUp fetches from the home relay, and from those former ones that answer.
	CatchUp(ctx context.Context) error
}

// Machine carries out plans.
type Machine struct {
	*Self
	env        Environment
	log        *slog.Logger
	beforeStep func(name string) error

	// turn is held for each try, and by whoever replaces the plan.
	turn    wake.Turn
	conn    *session.Conn // the account session at the plan's target
	nudge   wake.Signal
	stateMu sync.Mutex
	abort   context.CancelFunc
	last    *Plan // the move that ended in this run
	failure error
}

// NewMachine returns a machine that does nothing until it runs. beforeStep is the tests' hook, or nil.
func NewMachine(self *Self, env Environment, log *slog.Logger, beforeStep func(name string) error) *Machine {
	return &Machine{Self: self, env: env, log: log, beforeStep: beforeStep}
}

// TakeOver gives a machine that does not run yet a connection on which [Admit] has succeeded, to its plan's
// target. conn may be nil, or have ended.
func (m *Machine) TakeOver(conn *session.Conn) { m.conn = conn }

// Plan returns the unfinished plan, or else a move that ended in this run.
func (m *Machine) Plan(tx *profile.Tx) (Plan, bool) {
	if plan, ok := plans.Get(tx); ok {
		return plan, true
	}
	m.stateMu.Lock()
	defer m.stateMu.Unlock()
	if m.last != nil {
		return *m.last, true
	}
	return Plan{}, false
}

// Failure returns the error behind the plan's Problem, if that arose in this run.
func (m *Machine) Failure() error {
	m.stateMu.Lock()
	defer m.stateMu.Unlock()
	return m.failure
}

// Retry ends the back-off.
func (m *Machine) Retry() { m.nudge.Fire() }

// Run works on the stored plan, and starts renewals, until ctx ends.
func (m *Machine) Run(ctx context.Context) {
	defer m.hangUp()
	for failures := 0; ctx.Err() == nil; {
		nudged := m.nudge.C()
		worked, err := m.try(ctx)
		switch {
		case err != nil:
			failures++
			wake.Sleep(ctx, max(wake.Backoff(failures), protocol.RetryAfter(err)), nudged)
		case worked:
			failures = 0
		default:
			wake.Sleep(ctx, time.Hour, nudged)
		}
	}
}

// try makes one try at the current step, and reports whether there was one.
func (m *Machine) try(ctx context.Context) (bool, error) {
	if err := m.turn.Take(ctx); err != nil {
		return false, err
	}
	defer m.turn.Release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.stateMu.Lock()
	m.abort = cancel
	m.stateMu.Unlock()

	plan, err := m.duePlan()
	if err != nil || plan == nil {
		m.hangUp()
		return false, err
	}
	var commit func(*profile.Tx)
	err = m.hook(string(plan.Step))
	if err == nil {
		commit, err = m.step(ctx, plan)
	}
	if err == nil {
		err = m.hook(string(plan.Step) + "-done")
	}
	if err != nil && (ctx.Err() != nil || m.overtaken(*plan)) {
		return true, nil
	}
	next := plan.next(succeeded, "")
	if err != nil {
		m.log.Warn("an account step failed", "goal", plan.Goal, "step", plan.Step, "error", session.Explain(err))
		m.hangUp()
		next, commit = plan.next(judge(*plan, err), session.Explain(session.Fault(err))), nil
	}
	m.stateMu.Lock()
	m.failure = session.Fault(err)
	if next.Step == Done && next.Goal == Move {
		m.last = &next
	}
	m.stateMu.Unlock()
	return true, errors.Join(err, m.save(next, commit))
}

func (m *Machine) hook(name string) error {
	if m.beforeStep == nil {
		return nil
	}
	return m.beforeStep(name)
}

var (
	errLapsed     = fault.New(fault.Failed, "the relay does not keep the registration long enough")
	errOtherRelay = errors.New("the route names another relay")
	errReplaced   = errors.New("another device has taken this one's place")
)

// judge says what a step's failure means.
func judge(plan Plan, err error) outcome {
	code := protocol.CodeOf(err)
	switch {
	case plan.Arrived():
		return failed
	case errors.Is(err, errLapsed), code == protocol.StaleState, code == protocol.StateConflict:
		return outdated
	case errors.Is(err, errOtherRelay), errors.Is(err, errReplaced), session.Lasting(err):
		return refused
	}
	return failed
}

func (m *Machine) stored() (plan Plan, ok bool, err error) {
	err = m.Store.View(func(tx *profile.Tx) error {
		plan, ok = plans.Get(tx)
		return nil
	})
	return plan, ok, err
}

// duePlan returns the plan to work on, if any. It makes one when a renewal is due.
func (m *Machine) duePlan() (*Plan, error) {
	plan, stored, err := m.stored()
	if err != nil {
		return nil, err
	}
	if stored && m.overtaken(plan) {
		m.stateMu.Lock()
		m.failure = nil
		m.stateMu.Unlock()
		if err := m.save(Plan{Step: Done}, nil); err != nil {
			return nil, err
		}
		stored = false
	}
	switch {
	case stored && !plan.Stopped:
		return &plan, nil
	case m.startsRenewal(plan, stored):
		plan = Plan{Goal: Renew, Step: Stage, To: m.State().Home, StartedAt: m.Now()}
		return &plan, m.save(plan, nil)
	}
	return nil, nil
}

// save stores a plan, together with whatever also writes.
func (m *Machine) save(plan Plan, also func(*profile.Tx)) error {
	return m.Store.Update(func(tx *profile.Tx) error {
		if plan.Step == Done {
			plans.Delete(tx)
		} else {
			plans.Put(tx, plan)
		}
		if also != nil {
			also(tx)
		}
		tx.OnCommit(m.Changed.Fire)
		return nil
	})
}

func (m *Machine) hangUp() {
	if m.conn != nil {
		m.conn.Close()
		m.conn = nil
	}
}

// interrupt ends the try under way, and reports whether it got the turn soon after. It waits in
// line, or else the next try would always be quicker.
func (m *Machine) interrupt() bool {
	m.stateMu.Lock()
	if m.abort != nil {
		m.abort()
	}
	m.stateMu.Unlock()
	soon, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	return m.turn.Take(soon) == nil
}

// replace interrupts the try under way, and stores what decide makes of the plan: nil for no change.
func (m *Machine) replace(decide func(plan Plan, stored bool) (*Plan, func(*profile.Tx), error)) error {
	for !m.interrupt() {
	}
	defer m.turn.Release()
	defer m.Retry()
	m.hangUp()
	plan, stored, err := m.stored()
	if err != nil {
		return err
	}
	next, also, err := decide(plan, stored)
	if err != nil || next == nil {
		return err
	}
	m.stateMu.Lock()
	m.last, m.failure = nil, nil
	m.stateMu.Unlock()
	return m.save(*next, also)
}
