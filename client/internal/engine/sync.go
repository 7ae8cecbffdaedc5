package engine

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Retry ends every back-off.
func (e *Engine) Retry() {
	e.GoOnline()
	e.Pool.Retry()
	e.embedded.use(embedding.Relay.Redial)
	e.Machine.Retry()
	e.Outbox.Wake()
}

// Sync fetches what is waiting everywhere, and tries once to send what is due.
func (e *Engine) Sync(ctx context.Context) error {
	defer e.rekeyAWhile(ctx)
	e.Retry()
	if err := e.Machine.AwaitPlan(ctx); err != nil {
		return err
	}
	if e.mayHaveMoved() {
		e.findHome(ctx)
	}
	home, err := e.HomeConn(ctx)
	if err != nil && e.Dialer.Registry == nil && !e.Standing().Home.Embedded && fault.CodeOf(err) == fault.Unreachable && e.askForHome(ctx) {
		home, err = e.HomeConn(ctx)
	}
	if err != nil {
		return err
	}
	if err := e.compareWithHome(ctx, home); err != nil { // messages must go on
		e.Log.Info("the account's devices were not compared with the relay's", "error", session.Explain(err))
	}
	if err := e.syncLinker(ctx); err != nil { // a new device's contacts come before its messages
		return err
	}
	if notice := home.Info.Retirement; !notice.IsZero() {
		e.noteRetirement(home, notice)
	}
	if err := e.fetchHome(ctx, home); err != nil {
		return err
	}
	e.fetchFormer(ctx)
	for _, module := range e.modules {
		if err := module.Sync(ctx); err != nil {
			return err
		}
	}
	if err := protocol.First(e.Shared.Sync(ctx), e.syncLinker(ctx), e.Outbox.Flush(ctx)); err != nil {
		return err
	}
	e.Ratchet.Sync(ctx)
	if home.Info.Embedded {
		return e.exchangeWithPeers(ctx, home)
	}
	return e.fetchHome(ctx, home)
}

func (e *Engine) syncLinker(ctx context.Context) error {
	if e.Linker == nil {
		return nil
	}
	return e.Linker.Sync(ctx)
}

// exchangeWithPeers makes up for the embedded relay having been off. Other relays hand over what they
// hold once they are connected, so it connects to them, and waits until nothing more comes or goes.
func (e *Engine) exchangeWithPeers(ctx context.Context, home *session.Conn) error {
	const reachTimeout, quiet, longest = 5 * time.Second, 600 * time.Millisecond, 10 * time.Second
	relays, err := profile.Read(e.Store, contacts.Relays)
	if err != nil || len(relays) == 0 {
		return err
	}
	timed, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for _, relay := range relays {
		calls.Go(func() { // one that is off has nothing to hand over
			_, _ = session.Call[protocol.None](timed, home, protocol.AccountReach, protocol.AccountParams{Account: relay.Contact})
		})
	}
	calls.Wait()
	for start, last := time.Now(), uint64(0); time.Since(start) < longest; {
		if err := protocol.First(e.fetchHome(ctx, home), e.Outbox.Flush(ctx)); err != nil {
			return err
		}
		cursor, err := profile.Read(e.Store, history.Cursor)
		if err != nil || cursor == last {
			return err
		}
		if last = cursor; !wake.Sleep(ctx, quiet, nil) {
			return ctx.Err()
		}
	}
	return nil
}

// AwaitArrival waits until the account has no unfinished plan. It fails if the plan stops.
func (e *Engine) AwaitArrival(ctx context.Context) error {
	e.GoOnline()
	return e.Changed.Until(ctx, func() (done bool, err error) {
		err = e.Store.View(func(tx *profile.Tx) error {
			plan, ok := e.Machine.Plan(tx)
			failure := e.Machine.Failure()
			switch done = !ok || plan.Step == account.Done; {
			case done:
			case fault.CodeOf(failure) == fault.BadRelay && e.Standing().Home.ID == "", plan.Stopped && failure != nil:
				return failure
			case plan.Stopped:
				return fault.New(fault.Refused, "%s", plan.Problem)
			}
			return nil
		})
		return done, err
	})
}
