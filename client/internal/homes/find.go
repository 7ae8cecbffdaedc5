package homes

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// routePoll is the longest that a linked device goes without asking where the account lives.
	routePoll = 5 * time.Minute
	// maxAsked bounds the relays that one search asks.
	maxAsked = 8
)

// mayHaveMoved reports whether the account can have moved without this profile: by another device,
// which may have been promoted, or by a later state of this one.
func (f *Follower) mayHaveMoved() bool {
	s := f.State()
	return f.HasOtherDevices() || !f.First() || s.HomeUnchecked || s.Misplaced()
}

// followAccount keeps a device on the relay that the route names. It looks often after a sign of a
// move, and ever less often from then on.
func (f *Follower) followAccount(ctx context.Context) {
	const soon = 250 * time.Millisecond
	for wait := soon; ctx.Err() == nil; wait = min(wait*3/2, routePoll) {
		suspected := f.moveSuspected.C()
		if f.mayHaveMoved() {
			f.findHome(ctx)
		}
		wake.Sleep(ctx, wait, suspected)
		select {
		case <-suspected:
			wait = soon
			wake.Sleep(ctx, soon, nil)
		default:
		}
	}
}

// suspectMove has the account looked for, after its home has said that it lives elsewhere.
func (f *Follower) suspectMove() {
	if !f.mayHaveMoved() {
		_ = f.Update(func(s *account.State) { s.HomeUnchecked = true }) // or the next refusal does it
	}
	f.moveSuspected.Fire()
}

// findHome asks for the account's route: at home, where the account was last going, and if the home
// is silent or may have gone back with the profile, at the relays of contacts.
func (f *Follower) findHome(ctx context.Context) {
	before := f.State()
	var route protocol.Route
	home, err := f.HomeConn(ctx)
	if err == nil {
		route, err = f.Follow(ctx, home)
	}
	widely := err != nil && !f.State().Removed || before.HomeUnchecked && before.Home.Embedded
	newest, heard := f.searchFrom(ctx, before.Home, route, widely)
	now := f.State()
	moved := now.Home.ID != before.Home.ID
	if moved && before.HomeUnchecked && (environment{f}).Tell(ctx) != nil { // an embedded relay learns of it no other way
		f.Log.Info("other relays have not been told where the account lives")
	}
	checked := now.HomeUnchecked && (moved || heard || !widely && err == nil)
	lost := !moved && newest.RelayID != now.Home.ID && newest.Revision > max(now.Route.Revision, now.Elsewhere)
	if ctx.Err() == nil && (checked || lost) {
		_ = f.Update(func(s *account.State) { // or the next look does it
			s.HomeUnchecked = s.HomeUnchecked && !checked
			if lost {
				s.Elsewhere = newest.Revision
			}
		})
	}
}

func (d environment) Search(ctx context.Context) {
	home := d.State().Home
	d.searchFrom(ctx, home, d.askRoute(ctx, home.Target), true)
}

// searchFrom goes on from the route that the home relay gave, if any. It returns the newest route, and
// whether a relay other than the home gave one, or there was none to ask.
func (f *Follower) searchFrom(ctx context.Context, before account.Home, route protocol.Route, widely bool) (newest protocol.Route, heard bool) {
	relays, _ := profile.Read(f.Store, func(tx *profile.Tx) (relays []session.Target) {
		if hint := destination.Get(tx, ""); hint.Endpoint != "" {
			relays = append(relays, session.TargetOf(hint))
		}
		if widely || !route.IsZero() && route.RelayID != before.ID {
			for _, home := range contacts.Relays(tx) {
				relays = append(relays, session.TargetOf(home.RelayHint))
			}
		}
		return relays
	})
	asked := []session.Target{before.Target}
	for newest = route; len(asked) <= maxAsked && f.State().Home.ID == before.ID; {
		if last := asked[len(asked)-1]; !route.IsZero() && route.RelayID != before.ID && route.RelayID != last.ID {
			relays = slices.Insert(relays, 0, f.addressOf(ctx, route, last, relays))
		}
		relays = slices.DeleteFunc(relays, func(t session.Target) bool { return slices.ContainsFunc(asked, t.Equal) })
		if len(relays) == 0 {
			return newest, heard || len(asked) == 1 && !route.IsZero()
		}
		asked, route = append(asked, relays[0]), f.askRoute(ctx, relays[0])
		heard = heard || !route.IsZero()
		if route.Revision > newest.Revision {
			newest = route
		}
	}
	if f.State().Home.ID != before.ID {
		f.Outbox.Wake()
	}
	return newest, heard
}

// addressOf returns where the relay that a route names may be. A route gives no private address, but
// whichever relay has the route deals with that one.
func (f *Follower) addressOf(ctx context.Context, route protocol.Route, from session.Target, known []session.Target) session.Target {
	if route.Relay != nil && route.Relay.Endpoint != "" {
		return session.TargetOf(*route.Relay)
	}
	if i := slices.IndexFunc(known, func(t session.Target) bool { return t.ID == route.RelayID }); i >= 0 {
		return known[i]
	}
	ctx, cancel := context.WithTimeout(ctx, f.Dialer.Patience(from.Endpoint, formerTimeout))
	defer cancel()
	if d, err := f.homeKnownAt(ctx, f.located(from)); err == nil && d.RelayID == route.RelayID && d.VerifySignature(f.Network) == nil {
		return session.TargetOf(d.Hint())
	}
	return session.Target{ID: route.RelayID}
}

// located returns where this computer finds a relay, which may be its own.
func (f *Follower) located(relay session.Target) session.Target {
	to, _ := f.own.Locate(account.Destination{Home: account.Home{Target: relay}}) // connecting then fails too
	return to.Target
}

// askRoute returns the zero route if the relay has nothing to tell.
func (f *Follower) askRoute(ctx context.Context, relay session.Target) protocol.Route {
	ctx, cancel := context.WithTimeout(ctx, f.Dialer.Patience(relay.Endpoint, formerTimeout))
	defer cancel()
	conn, err := f.Dialer.Connect(ctx, f.located(relay))
	if err != nil {
		return protocol.Route{}
	}
	defer conn.Close()
	route, _ := f.Follow(ctx, conn)
	return route
}
