package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// formerPoll is the longest wait between asking a former home, which announces nothing.
const formerPoll = 5 * time.Minute

// followHomes follows the home relay and the former ones, and starts afresh whenever they change.
func (e *Engine) followHomes(ctx context.Context) {
	same := func(a, b account.Standing) bool {
		return a.Home.ID == b.Home.ID && slices.EqualFunc(a.Former, b.Former, func(a, b account.Former) bool { return a.ID == b.ID && a.Until.Equal(b.Until) })
	}
	for ctx.Err() == nil {
		s := e.Standing()
		following, stop := context.WithCancel(ctx)
		var followers sync.WaitGroup
		if s.Home.ID != "" {
			followers.Go(func() { e.Pool.Follow(following, s.Home.Target, e.serveHome) })
		}
		for _, former := range s.Former {
			followers.Go(func() { e.followFormer(following, former) })
		}
		_ = e.Changed.Until(ctx, func() (bool, error) { return !same(s, e.Standing()), nil })
		stop()
		followers.Wait()
	}
}

// serveHome fetches whenever the home relay has news, and keeps it told of ours.
func (e *Engine) serveHome(ctx context.Context, conn *session.Conn) error {
	var news, chores wake.Signal
	var latest atomic.Pointer[protocol.Doc]
	defer conn.On(protocol.NotifyTimeline, func(notice protocol.Doc) {
		latest.Store(&notice)
		news.Fire()
	})()
	defer conn.On(protocol.NotifyDeviceState, func(protocol.Doc) { chores.Fire() })()

	ctx, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop()
	helpers.Go(func() { e.Contacts.LearnNames(ctx) })
	helpers.Go(func() { e.doChores(ctx, conn, &chores) })
	helpers.Go(func() { e.heed(ctx, conn) })

	poll := wake.Forever
	if !conn.Pushes() {
		poll = session.PollInterval
	}
	for {
		more := news.C()
		if err := e.Changed.Until(ctx, func() (bool, error) { return !e.Standing().AwaitsContacts, nil }); err != nil {
			return err
		}
		var notice protocol.Doc
		if taken := latest.Swap(nil); taken != nil {
			notice = *taken
		}
		if err := e.heedHome(ctx, conn, notice); err != nil || !wake.Sleep(ctx, poll, more) {
			return err
		}
	}
}

func (e *Engine) fetchHome(ctx context.Context, conn *session.Conn) error {
	return e.heedHome(ctx, conn, nil)
}

func (e *Engine) heedHome(ctx context.Context, conn *session.Conn, notice protocol.Doc) error {
	if e.Standing().AwaitsContacts {
		return nil
	}
	err := e.Inbox.Heed(ctx, conn, notice)
	if ctx.Err() == nil && conn.Err() == nil {
		e.health.fetched(e.Now(), err)
		e.Committed.Fire()
	}
	return err
}

// doChores keeps the account's devices and name in step with the home relay.
func (e *Engine) doChores(ctx context.Context, conn *session.Conn, devicesChanged *wake.Signal) {
	stale := true
	for failures := 0; ; {
		hinted, edited := devicesChanged.C(), e.Changed.C()
		var err error
		if stale {
			err = e.compareWithHome(ctx, conn)
			if stale = err != nil; protocol.CodeOf(err).Routing() {
				e.doubtHome()
			}
		}
		if s := e.Standing(); err == nil && (s.Name != s.Published && s.Published != "" || s.Republish) {
			err = e.PublishProfile(ctx)
		}
		wait := wake.Forever
		if !conn.Pushes() {
			wait, stale = time.Minute, true
		}
		if failures++; err != nil {
			wait = wake.Backoff(failures)
		} else {
			failures = 0
		}
		select {
		case <-hinted:
			stale = true
		case <-edited:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// compareWithHome lets the newer device state and route win, be they the relay's or this device's, and
// exchanges key packages.
func (e *Engine) compareWithHome(ctx context.Context, conn *session.Conn) error {
	refused := e.RefreshDevices(ctx)
	if refused != nil && !protocol.CodeOf(refused).Routing() { // which may come of an older route
		return refused
	}
	if err := e.RefreshRoute(ctx, conn); err != nil && ctx.Err() == nil {
		e.Log.Info("the account's route was not compared with the relay's", "error", session.Explain(err))
	}
	if refused != nil {
		return refused
	}
	return e.carryKeys(ctx)
}

// heed acts on what a Godwit relay says besides: that a peer is back, or that it is retiring.
func (e *Engine) heed(ctx context.Context, conn *session.Conn) {
	notices, peers := make(chan protocol.Doc, 1), make(chan protocol.Doc, 1)
	offer := func(ch chan protocol.Doc) func(protocol.Doc) {
		return func(params protocol.Doc) {
			select {
			case ch <- params:
			default:
			}
		}
	}
	defer conn.On(protocol.NotifyRetiring, offer(notices))()
	defer conn.On(protocol.NotifyPeer, offer(peers))()
	e.noteRetirement(conn, conn.Info.Retirement)
	for {
		select {
		case doc := <-notices:
			var notice protocol.Retirement
			if protocol.Decode(doc, &notice) == nil {
				e.noteRetirement(conn, notice)
			}
		case <-peers:
			e.peersChanged.Fire()
			e.Outbox.Wake()
			e.Pool.Retry()
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) noteRetirement(conn *session.Conn, notice protocol.Retirement) {
	if !notice.IsZero() && notice.Verify(e.Network, conn.Descriptor.Key) != nil || notice.To == e.Standing().RetireTo {
		return
	}
	_ = e.Update(func(s *account.Standing) { // the relay repeats it on the next connection
		if s.Home.ID == conn.Descriptor.RelayID {
			s.RetireTo = notice.To
		}
	})
}

// followFormer fetches from a former home, ever less often, until it can hold nothing more.
func (e *Engine) followFormer(ctx context.Context, former account.Former) {
	for wait := 250 * time.Millisecond; e.Now().Before(former.Until); wait = min(2*wait, formerPoll) {
		// Whether it is still needed is asked first, so that the last fetch comes after.
		done := former.Embedded && e.embeddedIsDone(former.ID)
		if e.fetchFrom(ctx, former.Target) == nil && done {
			break
		}
		if !wake.Sleep(ctx, wait, nil) {
			return
		}
	}
	err := e.Update(func(s *account.Standing) {
		s.Former = slices.DeleteFunc(s.Former, func(f account.Former) bool { return f.ID == former.ID && f.Until.Equal(former.Until) })
	})
	hosts, _ := profile.Read(e.Store, e.hosts)
	if err == nil && former.Embedded && !slices.ContainsFunc(hosts, func(t session.Target) bool { return t.ID == former.ID }) {
		e.Pool.Drop(former.ID)
		if err := e.embedded.stop(); err != nil {
			e.Log.Error("the embedded relay did not stop cleanly", "error", err)
		}
	}
}

func (e *Engine) fetchFrom(ctx context.Context, relay session.Target) error {
	if e.Standing().AwaitsContacts {
		return nil
	}
	conn, err := e.Pool.Conn(ctx, relay)
	if err != nil {
		return err
	}
	return e.Inbox.Fetch(ctx, conn)
}

// embeddedIsDone reports whether nobody needs the embedded relay after a move away from it: it has
// delivered all that it took, every contact's relay has heard of the move, no invite names it, and no other
// device may come to ask it where the account has gone.
func (e *Engine) embeddedIsDone(id protocol.RelayID) bool {
	busy, err := profile.Read(e.Store, func(tx *profile.Tx) bool {
		plan, planned := e.Machine.Plan(tx)
		return planned && plan.Step != account.Done || slices.ContainsFunc(outbox.List(tx), func(entry outbox.Entry) bool {
			return !entry.State.Final() && (contacts.IsCard(entry) || entry.Attempt != nil && entry.Attempt.Relay.ID == id)
		})
	})
	return err == nil && !busy && !e.HasOtherDevices() && e.Now().After(e.Standing().InvitesUntil) && e.embedded.pending() == 0
}

func (e *Engine) hosts(tx *profile.Tx) []session.Target {
	var hosts []session.Target
	for _, module := range e.modules {
		hosts = append(hosts, module.Hosts(tx)...)
	}
	return hosts
}
