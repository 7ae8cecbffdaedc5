package engine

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
func (e *Engine) mayHaveMoved() bool {
	s := e.Standing()
	return e.HasOtherDevices() || !e.First() || s.HomeUnchecked || s.Misplaced()
}

// followAccount keeps a device on the relay that the route names. It looks often after a sign of a
// move, and ever less often from then on.
func (e *Engine) followAccount(ctx context.Context) {
	const soon = 250 * time.Millisecond
	for wait := soon; ctx.Err() == nil; wait = min(wait*3/2, routePoll) {
		doubted := e.homeDoubted.C()
		if e.mayHaveMoved() {
			e.findHome(ctx)
		}
		wake.Sleep(ctx, wait, doubted)
		select {
		case <-doubted:
			wait = soon
			wake.Sleep(ctx, soon, nil)
		default:
		}
	}
}

// doubtHome has the account looked for, after its home has said that it lives elsewhere.
func (e *Engine) doubtHome() {
	if !e.mayHaveMoved() {
		_ = e.Update(func(s *account.Standing) { s.HomeUnchecked = true }) // or the next refusal does it
	}
	e.homeDoubted.Fire()
}

// findHome asks for the account's route: at home, where the account was last going, and if the home
// is silent or may have gone back with the profile, at the relays of contacts.
func (e *Engine) findHome(ctx context.Context) {
	before := e.Standing()
	var route protocol.Route
	home, err := e.HomeConn(ctx)
	if err == nil {
		route, err = e.Follow(ctx, home)
	}
	widely := err != nil && !e.Standing().Removed || before.HomeUnchecked && before.Home.Embedded
	newest, heard := e.searchFrom(ctx, before.Home, route, widely)
	now := e.Standing()
	moved := now.Home.ID != before.Home.ID
	if moved && before.HomeUnchecked && (duties{e}).Tell(ctx) != nil { // an embedded relay learns of it no other way
		e.Log.Info("other relays have not been told where the account lives")
	}
	checked := now.HomeUnchecked && (moved || heard || !widely && err == nil)
	lost := !moved && newest.RelayID != now.Home.ID && newest.Revision > max(now.Route.Revision, now.Elsewhere)
	if ctx.Err() == nil && (checked || lost) {
		_ = e.Update(func(s *account.Standing) { // or the next look does it
			if s.HomeUnchecked = s.HomeUnchecked && !checked; lost {
				s.Elsewhere = newest.Revision
			}
		})
	}
}

func (d duties) Search(ctx context.Context) {
	home := d.Standing().Home
	d.searchFrom(ctx, home, d.askRoute(ctx, home.Target), true)
}

// searchFrom goes on from the route that the home relay gave, if any. It returns the newest route, and
// whether a relay other than the home gave one, or there was none to ask.
func (e *Engine) searchFrom(ctx context.Context, before account.Home, route protocol.Route, widely bool) (newest protocol.Route, heard bool) {
	relays, _ := profile.Read(e.Store, func(tx *profile.Tx) (relays []session.Target) {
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
	for newest = route; len(asked) <= maxAsked && e.Standing().Home.ID == before.ID; {
		if last := asked[len(asked)-1]; !route.IsZero() && route.RelayID != before.ID && route.RelayID != last.ID {
			relays = slices.Insert(relays, 0, e.addressOf(ctx, route, last, relays))
		}
		if relays = slices.DeleteFunc(relays, func(t session.Target) bool { return slices.ContainsFunc(asked, t.Equal) }); len(relays) == 0 {
			return newest, heard || len(asked) == 1 && !route.IsZero()
		}
		asked, route = append(asked, relays[0]), e.askRoute(ctx, relays[0])
		if heard = heard || !route.IsZero(); route.Revision > newest.Revision {
			newest = route
		}
	}
	if e.Standing().Home.ID != before.ID {
		e.Outbox.Wake()
	}
	return newest, heard
}

// addressOf returns where the relay that a route names may be. A route gives no private address, but
// whichever relay has the route deals with that one.
func (e *Engine) addressOf(ctx context.Context, route protocol.Route, from session.Target, known []session.Target) session.Target {
	if route.Relay != nil && route.Relay.Endpoint != "" {
		return session.TargetOf(*route.Relay)
	}
	if i := slices.IndexFunc(known, func(t session.Target) bool { return t.ID == route.RelayID }); i >= 0 {
		return known[i]
	}
	ctx, cancel := context.WithTimeout(ctx, e.Dialer.Patience(from.Endpoint, formerTimeout))
	defer cancel()
	if d, err := e.homeKnownAt(ctx, e.located(from)); err == nil && d.RelayID == route.RelayID && d.VerifySignature(e.Network) == nil {
		return session.TargetOf(d.Hint())
	}
	return session.Target{ID: route.RelayID}
}

// located returns where this computer finds a relay, which may be its own.
func (e *Engine) located(relay session.Target) session.Target {
	to, _ := e.Locate(account.Destination{Home: account.Home{Target: relay}}) // connecting then fails too
	return to.Target
}

// askRoute returns the zero route if the relay has nothing to tell.
func (e *Engine) askRoute(ctx context.Context, relay session.Target) protocol.Route {
	ctx, cancel := context.WithTimeout(ctx, e.Dialer.Patience(relay.Endpoint, formerTimeout))
	defer cancel()
	conn, err := e.Dialer.Connect(ctx, e.located(relay))
	if err != nil {
		return protocol.Route{}
	}
	defer conn.Close()
	route, _ := e.Follow(ctx, conn)
	return route
}
