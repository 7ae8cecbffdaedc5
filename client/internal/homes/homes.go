// Package homes follows the account's home relay and its former ones: it fetches from them, finds
// a home that has changed, and tells other relays of a move.
package homes

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// formerPoll is the longest wait between asking a former home, which announces nothing.
const formerPoll = 5 * time.Minute

// Follower follows the homes of one profile.
type Follower struct {
	*core.Core
	// Machine establishes, moves, recovers and renews the account.
	Machine *account.Machine

	own     *ownrelay.Relay
	people  *contacts.Contacts
	ratchet *ratchet.Ratchet
	values  *synced.Map
	hosts   func(*profile.Tx) []session.Target
	// moveSuspected fires when there is a sign that another device has moved the account.
	moveSuspected wake.Signal

	comparing, fetching chore

	mu       sync.Mutex
	lastSync time.Time
	fetchErr error
}

// New returns a follower that does nothing until it runs. hosts lists the relays that host the
// account's chats. beforeStep is the tests' hook, or nil.
func New(c *core.Core, own *ownrelay.Relay, people *contacts.Contacts, r *ratchet.Ratchet, values *synced.Map,
	hosts func(*profile.Tx) []session.Target, beforeStep func(name string) error,
) *Follower {
	f := &Follower{Core: c, own: own, people: people, ratchet: r, values: values, hosts: hosts}
	f.Machine = account.NewMachine(c.Self, environment{f}, c.Log, beforeStep)
	destination.Handle(values, func(tx *profile.Tx, _ string, _ protocol.RelayHint) bool {
		tx.OnCommit(f.moveSuspected.Fire)
		return true
	})
	formerHomes.Handle(values, f.onFormerHome)
	return f
}

// Run follows the homes, and works on the account's plan, until ctx ends.
func (f *Follower) Run(ctx context.Context) {
	var workers sync.WaitGroup
	for _, run := range []func(context.Context){f.Machine.Run, f.followHomes, f.followAccount, f.followLostHome} {
		workers.Go(func() { run(ctx) })
	}
	workers.Wait()
}

// LastFetch returns when all that waited at the home relay was last fetched, and why that fails now, if it does.
func (f *Follower) LastFetch() (time.Time, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lastSync, f.fetchErr
}

func (f *Follower) noteFetch(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetchErr = err
	if err == nil {
		f.lastSync = f.Now().Truncate(time.Second)
	}
}

// followHomes follows the home relay and the former ones, and starts afresh whenever they change.
func (f *Follower) followHomes(ctx context.Context) {
	same := func(a, b account.State) bool {
		return a.Home.ID == b.Home.ID && slices.EqualFunc(a.Former, b.Former, func(a, b account.Former) bool { return a.ID == b.ID && a.Until.Equal(b.Until) })
	}
	for ctx.Err() == nil {
		s := f.State()
		following, stop := context.WithCancel(ctx)
		var followers sync.WaitGroup
		if s.Home.ID != "" {
			followers.Go(func() { f.Pool.Follow(following, s.Home.Target, f.serveHome) })
		}
		for _, former := range s.Former {
			followers.Go(func() { f.followFormer(following, former) })
		}
		_ = f.Changed.Until(ctx, func() (bool, error) { return !same(s, f.State()), nil })
		stop()
		followers.Wait()
	}
}

// serveHome fetches whenever the home relay has news, and keeps it told of ours.
func (f *Follower) serveHome(ctx context.Context, conn *session.Conn) error {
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
	helpers.Go(func() { f.people.Resolver.LearnNames(ctx) })
	helpers.Go(func() { f.keepAccountCurrent(ctx, conn, &chores) })
	helpers.Go(func() { f.watchNotices(ctx, conn) })

	poll := wake.Forever
	if !conn.Pushes() {
		poll = session.PollInterval
	}
	for first := true; ; first = false {
		more := news.C()
		if err := f.Changed.Until(ctx, func() (bool, error) { return !f.State().AwaitsContacts, nil }); err != nil {
			return err
		}
		var notice protocol.Doc
		if taken := latest.Swap(nil); taken != nil {
			notice = *taken
		}
		if err := f.fetchNotified(ctx, conn, notice, !first || conn.HadNews()); err != nil || !wake.Sleep(ctx, poll, more) {
			return err
		}
	}
}

func (f *Follower) fetchHome(ctx context.Context, conn *session.Conn) error {
	return f.fetchNotified(ctx, conn, nil, true)
}

// fetchNotified fetches from the home relay. Unless again is set, once on a connection is enough.
func (f *Follower) fetchNotified(ctx context.Context, conn *session.Conn, notice protocol.Doc, again bool) error {
	if f.State().AwaitsContacts {
		return nil
	}
	err := f.fetching.do(ctx, conn, again, func() error { return f.Inbox.FetchNotified(ctx, conn, notice) })
	if ctx.Err() == nil && conn.Err() == nil {
		f.noteFetch(err)
		f.Committed.Fire()
	}
	return err
}

// keepAccountCurrent keeps the account's devices and name in step with the home relay.
func (f *Follower) keepAccountCurrent(ctx context.Context, conn *session.Conn, devicesChanged *wake.Signal) {
	stale := true
	for failures, first := 0, true; ; first = false {
		hinted, edited := devicesChanged.C(), f.Changed.C()
		var err error
		if stale {
			err = f.comparing.do(ctx, conn, !first || conn.HadNews(), func() error { return f.compareWithHome(ctx, conn) })
			stale = err != nil
			if protocol.CodeOf(err).Routing() {
				f.suspectMove()
			}
		}
		if s := f.State(); err == nil && (s.Name != s.Published && s.Published != "" || s.Republish) {
			err = f.PublishProfile(ctx)
		}
		wait := wake.Forever
		if !conn.Pushes() {
			wait, stale = time.Minute, true
		}
		failures++
		if err != nil {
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
func (f *Follower) compareWithHome(ctx context.Context, conn *session.Conn) error {
	conn.SendAhead(session.NewRequest(protocol.RouteResolve, protocol.AccountParams{Account: f.Account}))
	refused := f.RefreshDevices(ctx)
	if refused != nil && !protocol.CodeOf(refused).Routing() { // which may come of an older route
		return refused
	}
	if err := f.RefreshRoute(ctx, conn); err != nil && ctx.Err() == nil {
		f.Log.Info("the account's route was not compared with the relay's", "error", session.Explain(err))
	}
	if refused != nil {
		return refused
	}
	return f.exchangeKeyPackages(ctx)
}

// watchNotices acts on what a Godwit relay says besides: that a peer is back, or that it is retiring.
func (f *Follower) watchNotices(ctx context.Context, conn *session.Conn) {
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
	f.noteRetirement(conn, conn.Info.Retirement)
	for {
		select {
		case doc := <-notices:
			var notice protocol.Retirement
			if protocol.Decode(doc, &notice) == nil {
				f.noteRetirement(conn, notice)
			}
		case <-peers:
			f.own.PeersChanged.Fire()
			f.Outbox.Wake()
			f.Pool.Retry()
		case <-ctx.Done():
			return
		}
	}
}

func (f *Follower) noteRetirement(conn *session.Conn, notice protocol.Retirement) {
	if !notice.IsZero() && notice.Verify(f.Network, conn.Descriptor.Key) != nil || notice.To == f.State().RetireTo {
		return
	}
	_ = f.Update(func(s *account.State) { // the relay repeats it on the next connection
		if s.Home.ID == conn.Descriptor.RelayID {
			s.RetireTo = notice.To
		}
	})
}

// followFormer fetches from a former home, ever less often, until it can hold nothing more.
func (f *Follower) followFormer(ctx context.Context, former account.Former) {
	for wait := 250 * time.Millisecond; f.Now().Before(former.Until); wait = min(2*wait, formerPoll) {
		// Whether it is still needed is asked first, so that the last fetch comes after.
		done := former.Embedded && f.embeddedIsDone(former.ID)
		if f.fetchFrom(ctx, former.Target) == nil && done {
			break
		}
		if !wake.Sleep(ctx, wait, nil) {
			return
		}
	}
	f.forget(former)
}

func (f *Follower) forget(former account.Former) {
	_ = f.Update(func(s *account.State) { // or it is asked once more at the next start
		s.Former = slices.DeleteFunc(s.Former, func(other account.Former) bool { return other.ID == former.ID && other.Until.Equal(former.Until) })
	})
}

func (f *Follower) fetchFrom(ctx context.Context, relay session.Target) error {
	if f.State().AwaitsContacts {
		return nil
	}
	conn, err := f.Pool.Conn(ctx, relay)
	if err != nil {
		return err
	}
	return f.Inbox.Fetch(ctx, conn)
}

// embeddedIsDone reports whether nobody needs the embedded relay after a move away from it: it has
// delivered all that it took, every contact's relay has heard of the move, no invite names it, and no other
// device may come to ask it where the account has gone.
func (f *Follower) embeddedIsDone(id protocol.RelayID) bool {
	busy, err := profile.Read(f.Store, func(tx *profile.Tx) bool {
		plan, planned := f.Machine.Plan(tx)
		return planned && plan.Step != account.Done || slices.ContainsFunc(outbox.List(tx), func(entry outbox.Entry) bool {
			return !entry.State.Final() && (contacts.IsCard(entry) || entry.Attempt != nil && entry.Attempt.Relay.ID == id)
		})
	})
	_, running := f.own.Reach() // or it cannot say what is pending
	return err == nil && running && !busy && !f.HasOtherDevices() && f.Now().After(f.State().InvitesUntil) && f.own.Pending() == 0
}
