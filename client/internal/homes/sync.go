package homes

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Connect starts a sync that began at a time. It returns the connection to the home relay, wherever that is by now.
func (f *Follower) Connect(ctx context.Context, began time.Time) (*session.Conn, error) {
	if err := f.Machine.AwaitPlan(ctx); err != nil {
		return nil, err
	}
	if f.mayHaveMoved() {
		f.findHome(ctx)
	}
	home, err := f.HomeConn(ctx)
	if err != nil && f.Dialer.Registry == nil && !f.State().Home.Embedded && fault.CodeOf(err) == fault.Unreachable && f.askForHome(ctx) {
		home, err = f.HomeConn(ctx)
	}
	if err != nil {
		return nil, err
	}
	compare := func() error { return f.compareWithHome(ctx, home) }
	if err := f.comparing.do(ctx, home, !home.SignedInAfter(began), compare); err != nil { // messages must go on
		f.Log.Info("the account's devices were not compared with the relay's", "error", session.Explain(err))
	}
	return home, nil
}

// FetchAll fetches what was waiting when a sync began: from the home relay, and from those former ones that answer.
func (f *Follower) FetchAll(ctx context.Context, home *session.Conn, began time.Time) error {
	if notice := home.Info.Retirement; !notice.IsZero() {
		f.noteRetirement(home, notice)
	}
	if err := f.fetchNotified(ctx, home, nil, !home.SignedInAfter(began)); err != nil {
		return err
	}
	f.fetchFormer(ctx)
	return nil
}

// FetchAnswers ends a sync, with what has come of all that it sent.
func (f *Follower) FetchAnswers(ctx context.Context, home *session.Conn) error {
	if home.Info.Embedded {
		return f.exchangeWithPeers(ctx, home)
	}
	return f.fetchHome(ctx, home)
}

// exchangeWithPeers makes up for the embedded relay having been off. Other relays hand over what they
// hold once they are connected, so it connects to them, and waits until nothing more comes or goes.
func (f *Follower) exchangeWithPeers(ctx context.Context, home *session.Conn) error {
	const reachTimeout, quiet, longest = 5 * time.Second, 600 * time.Millisecond, 10 * time.Second
	relays, err := profile.Read(f.Store, contacts.Relays)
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
		if err := protocol.First(f.fetchHome(ctx, home), f.Outbox.Flush(ctx)); err != nil {
			return err
		}
		cursor, err := profile.Read(f.Store, history.Cursor)
		if err != nil || cursor == last {
			return err
		}
		last = cursor
		if !wake.Sleep(ctx, quiet, nil) {
			return ctx.Err()
		}
	}
	return nil
}
