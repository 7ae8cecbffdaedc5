package engine

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/shared"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// destination is the relay that the account last set out for. A route gives no private address.
const destination = shared.Kind[protocol.RelayHint]("destination")

// formerHomes tells a device that was away of a relay which the account came to and left meanwhile.
const formerHomes = shared.Kind[formerHome]("former_home") // relay

type formerHome struct {
	Relay protocol.RelayHint `json:"relay"`
	Until int64              `json:"until"`
}

const (
	// routePoll is the longest that a linked device goes without asking where the account lives.
	routePoll = 5 * time.Minute
	// maxAsked bounds the relays that one search asks.
	maxAsked = 8
)

func (d duties) Leaving(ctx context.Context, to account.Home) {
	if !d.HasOtherDevices() || to.Endpoint == "" {
		return
	}
	if own := d.embedded.descriptor(); own.RelayID == to.ID {
		to.Target = session.TargetOf(own.Hint())
	}
	_ = d.carryKeys(ctx) // or those kept earlier go along
	// Without the note they still find a public relay, and can be given the link of any other.
	_ = d.Store.Update(func(tx *profile.Tx) error {
		destination.Put(tx, d.Shared, "", to.Hint())
		return nil
	})
	_ = d.Committed.Until(ctx, func() (bool, error) {
		return profile.Read(d.Store, func(tx *profile.Tx) bool { return len(outbox.Unsent(tx, string(d.Account))) == 0 })
	})
}

func (d duties) Left(tx *profile.Tx, former account.Former) {
	if d.HasOtherDevices() && former.Endpoint != "" {
		formerHomes.Put(tx, d.Shared, string(former.ID), formerHome{former.Hint(), former.Until.Unix()})
	}
}

func (e *Engine) onFormerHome(tx *profile.Tx, _ string, left formerHome) bool {
	former := account.Former{Home: account.Home{Target: session.TargetOf(left.Relay)}, Until: time.Unix(left.Until, 0)}
	if e.First() || former.Until.Before(e.Now()) {
		return true
	}
	e.Edit(tx, func(s *account.Standing) {
		if i := slices.IndexFunc(s.Former, func(f account.Former) bool { return f.ID == former.ID }); i >= 0 {
			former.Home = s.Former[i].Home
		}
		if s.Home.ID != former.ID { // which becomes a former one when this device follows
			s.Leave(former)
		}
	})
	return true
}

// followAccount keeps a device on the relay that the route names. It looks often after a sign of a
// move, and ever less often from then on. The first device looks too, as another may have been promoted.
func (e *Engine) followAccount(ctx context.Context) {
	const soon = 250 * time.Millisecond
	for wait := soon; ctx.Err() == nil; wait = min(wait*3/2, routePoll) {
		doubted := e.homeDoubted.C()
		if e.HasOtherDevices() || !e.First() {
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

// findHome asks for the account's route: at home, where the account was last going, and if the home
// is silent, at the relays of contacts.
func (e *Engine) findHome(ctx context.Context) {
	before := e.Standing().Home
	var route protocol.Route
	home, err := e.HomeConn(ctx)
	if err == nil {
		route, err = e.Follow(ctx, home)
	}
	e.searchFrom(ctx, before, route, err != nil && !e.Standing().Removed)
}

func (d duties) Search(ctx context.Context) {
	home := d.Standing().Home
	to, _ := d.Locate(account.Destination{Home: home}) // the renewal reports what is wrong with it
	d.searchFrom(ctx, home, d.askRoute(ctx, to.Target), true)
}

// searchFrom goes on from the route that the home relay gave, if any.
func (e *Engine) searchFrom(ctx context.Context, before account.Home, route protocol.Route, silent bool) {
	relays, _ := profile.Read(e.Store, func(tx *profile.Tx) (relays []session.Target) {
		if hint := destination.Get(tx, ""); hint.Endpoint != "" {
			relays = append(relays, session.TargetOf(hint))
		}
		if silent || !route.IsZero() && route.RelayID != before.ID {
			for _, home := range contacts.Relays(tx) {
				relays = append(relays, session.TargetOf(home.RelayHint))
			}
		}
		return relays
	})
	asked := []session.Target{before.Target}
	for len(asked) <= maxAsked && e.Standing().Home.ID == before.ID {
		if !route.IsZero() && route.RelayID != before.ID { // the relay that it names goes first
			named := session.Target{ID: route.RelayID}
			if route.Relay != nil && route.Relay.Endpoint != "" {
				named = session.TargetOf(*route.Relay)
			} else if i := slices.IndexFunc(relays, func(t session.Target) bool { return t.ID == named.ID }); i >= 0 {
				named = relays[i]
			}
			relays = slices.Insert(relays, 0, named)
		}
		if relays = slices.DeleteFunc(relays, func(t session.Target) bool { return slices.ContainsFunc(asked, t.Equal) }); len(relays) == 0 {
			return
		}
		asked, route = append(asked, relays[0]), e.askRoute(ctx, relays[0])
	}
	if e.Standing().Home.ID != before.ID {
		e.Outbox.Wake()
	}
}

// askRoute returns the zero route if the relay has nothing to tell.
func (e *Engine) askRoute(ctx context.Context, relay session.Target) protocol.Route {
	ctx, cancel := context.WithTimeout(ctx, e.Dialer.Patience(relay.Endpoint, formerTimeout))
	defer cancel()
	conn, err := e.Dialer.Connect(ctx, relay)
	if err != nil {
		return protocol.Route{}
	}
	defer conn.Close()
	route, _ := e.Follow(ctx, conn)
	return route
}
