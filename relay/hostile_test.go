package relay_test

import (
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/peer"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

func TestForgedAndStaleRoutesChangeNothing(t *testing.T) {
	w := newWorld(t)
	r, m := w.relay(), w.impostor(nil)
	u, friend := w.user(r), w.user(r)
	foreign := m.resident(r)
	thief, _ := w.newAccount()
	for _, victim := range []*user{u, foreign} {
		a := victim.account
		elsewhere := *a
		elsewhere.Network = string(protocol.PublicNetwork)
		for name, route := range map[string]object{
			"signed by another account": m.key.Sign(thief.Sign(m.route(a).With("relay_signature", nil), "account_signature"), "relay_signature"),
			"with another's key":        m.route(thief, "account", a.ID, "revision", 99),
			"of another account":        m.route(thief, "revision", 99),
			"altered":                   m.route(a).With("revision", 99),
			"a draft":                   m.route(a).With("relay_signature", nil),
			"signed by another relay":   thief.Sign(m.route(a), "relay_signature"),
			"of another network":        m.route(&elsewhere, "revision", 99),
			"from the future":           m.route(a, "updated_at", w.now().Unix()+600),
			"expired":                   m.route(a, "updated_at", w.now().Unix()-60, "expires_at", w.now().Unix()-1),
			"too large":                 m.route(a, "x", strings.Repeat("x", 4096)),
			"stale":                     m.route(a, "revision", 0),
		} {
			same(w, "a route "+name+" was stored", m.put(r, a, route), false)
			m.holds(route)
			_, _ = friend.Call("godwit.relay.introduce", object{"card": object{"route": route, "descriptor": m.descriptor}})
			same(w, "the route after one "+name, friend.ok("account.route.resolve", victim.id()), victim.route)
		}
	}
	u.holds(friend.send(u, 1))
}

func TestConflictSuspendsAnAccountUntilAHigherRoute(t *testing.T) {
	w := newWorld(t)
	r, m := w.relay(), w.impostor(nil)
	u, friend := w.user(r), w.user(r)
	w.check(m.connect(r))
	same(w, "the same route again was stored", m.put(r, u.account, u.route), true)
	same(w, "a conflicting route was stored", m.put(r, u.account, m.route(u.account, "revision", u.route["revision"])), false)
	same(w, "the first route was stored after it", m.put(r, u.account, u.route), false)
	u.refused("invalid_state", "message.send", u.message(u))
	same(w, "device.status", m.call(r, "device.status", object{"account": u.account.ID, "device_id": u.device.ID}), "invalid_state")
	waiting := friend.send(u, 1)

	r.Stop()
	r.Start()
	friend.reconnect()
	friend.refused("invalid_state", "account.route.resolve", u.id())
	owner := w.signIn(r, u.account, nil)
	owner.refused("state_conflict", "account.route.publish", u.route.With("relay_signature", nil))
	owner.ok("account.route.publish", u.draft(r))
	friend.delivered(waiting...)
	u.reconnect()
	u.holds(waiting)
}

func TestBadDescriptorsOpenNoConnection(t *testing.T) {
	w := newWorld(t)
	r, honest := w.relay(), w.relay()
	u := w.user(r)
	genuine := w.dial(honest).ok("relay.descriptor", nil)
	for name, spoil := range map[string]func(*raw.Account, object) object{
		"altered": func(_ *raw.Account, d object) object { return d.With("capabilities", []string{"x"}) },
		"expired": func(key *raw.Account, d object) object { return key.Sign(d.With("expires_at", 1), "relay_signature") },
		"with another's ID": func(key *raw.Account, d object) object {
			return key.Sign(d.With("relay_id", honest.ID()), "relay_signature")
		},
		"borrowed": func(*raw.Account, object) object { return genuine },
	} {
		m := w.impostor(spoil)
		_ = m.connect(r) // its own side of the handshake may finish first
		same(w, "the answer under a descriptor "+name, m.call(r, "profile.resolve", u.id()), "")
	}
	same(w, "the peers", r.Status().Peers, 0)

	m := w.impostor(nil)
	other := m.resident(r)
	u.refused("invalid_signature", "godwit.relay.introduce", object{"card": object{"route": other.route, "descriptor": m.descriptor.With("expires_at", 1)}})
	u.refused("bad_request", "godwit.relay.introduce", object{"card": object{"route": other.route, "descriptor": genuine}})
	u.refused("temporarily_unavailable", "godwit.relay.introduce", object{"relay": w.hintOf(honest).With("public_key", other.account.PublicKey)})
}

func TestRelayRPC(t *testing.T) {
	w := newWorld(t)
	r, m := w.relay(), w.impostor(nil)
	bob, alice := w.user(r), m.resident(r)
	delivery := alice.message(bob).With("signer_certificate", alice.device.Certificate)
	status := object{"account": bob.account.ID, "device_id": bob.device.ID}
	stranger, _ := w.newAccount()
	for _, c := range []struct {
		method string
		params object
		want   string
	}{
		{"device.status", status, string(raw.Canonical(object{"status": "active"}))[:18]},
		{"device.status", status.With("device_id", alice.device.ID), `{"status":"inactive"}`},
		{"device.status", status.With("account", alice.account.ID), "route_stale"},
		{"device.status", status.With("account", stranger.ID), "target_not_local"},
		{"device.status", bob.id(), "bad_request"},
		{"device.state.resolve", bob.id(), "forbidden"},
		{"device.state.resolve", alice.device.Query(bob.account, bob.device.Grant(alice.account)).With("x", 1), "invalid_signature"},
		{"device.state.resolve", bob.id().With("created_at", 1), "bad_request"},
		{"message.timeline.sync", object{}, "method_not_found"},
		{"message.deliver", delivery.With("signer_certificate", bob.device.Certificate), "bad_request"},
		{"message.deliver", delivery.With("signer_certificate", alice.device.Certificate.With("x", 1)), "invalid_signature"},
		{"message.deliver", delivery.With("envelope", delivery.Obj("envelope").With("x", 1)), "invalid_signature"},
		{"message.deliver", delivery.With("authorization", nil), "forbidden"},
		{"message.deliver", bob.message(bob).With("signer_certificate", bob.device.Certificate), "bad_request"},
		{"message.deliver", delivery, `{"status":"target_accepted"`},
		{"message.deliver", delivery, `{"status":"target_accepted"`},
		{"message.deliver", delivery.With("x", 1), "state_conflict"},
	} {
		if got := m.call(r, c.method, c.params); !strings.Contains(got, strings.Trim(c.want, "{}")) {
			t.Errorf("%s: got %q, want %q", c.method, got, c.want)
		}
	}
	bob.holds([]string{idOf(delivery)})
}

func TestLyingHomeIsNotBelieved(t *testing.T) {
	w := newWorld(t)
	r, m := w.relay(), w.impostor(nil)
	u, target := w.user(r), m.resident(r)
	says := func(answer object, err error) { m.answers(func(string) (object, error) { return answer, err }) }
	older, state := target.account.State(target.device), target.account.State(target.device)
	says(state, nil)
	same(w, "the state", u.ok("device.state.resolve", target.id()), state)
	for _, lie := range []object{older, state.With("revision", 99), u.account.State(u.device), {}, target.account.Sign(state.With("x", 1), "account_signature")} {
		says(lie, nil)
		u.refused("bad_gateway", "device.state.resolve", target.id())
	}
	says(object{"profile": u.device.Profile(true), "signer_certificate": u.device.Certificate}, nil)
	u.refused("bad_gateway", "profile.resolve", target.id())
	says(nil, protocol.Errorf(protocol.Unauthorized, "sign in again"))
	u.refused("bad_gateway", "profile.resolve", target.id())
	says(nil, protocol.Errorf(protocol.RateLimited, "later").After(7*time.Second))
	same(w, "retry_after", u.refused("rate_limited", "profile.resolve", target.id()).Int("retry_after"), 7)
}

func TestDeliveryRetriesObeyTheOtherRelay(t *testing.T) {
	w := newWorld(t)
	r, m := w.relay(), w.impostor(nil)
	u, target := w.user(r), m.resident(r)
	var calls []time.Time
	m.answers(func(string) (object, error) {
		switch calls = append(calls, time.Now()); len(calls) {
		case 1:
			return nil, protocol.Errorf(protocol.RateLimited, "later").After(time.Second)
		case 2:
			return object{"status": "delivering", "accepted_at": 1}, nil
		case 3:
			return nil, protocol.Errorf(protocol.DeviceUnknown, "%s", strings.Repeat("long ", 9000))
		}
		return object{"status": "target_accepted", "accepted_at": 1}, nil
	})
	ids := u.send(target, 2)
	u.delivered(ids[1])
	failure := u.settled(ids[0]).Obj("error")
	same(w, "the failure", []any{failure["code"], len(failure.Str("message")), failure["data"]}, []any{"device_unknown", 256, object{"godwit_reason": "undelivered"}})
	m.answers(nil)
	if wait := calls[1].Sub(calls[0]); len(calls) != 4 || wait < 990*time.Millisecond {
		t.Errorf("%d calls, the second after %v; want 4, after a second", len(calls), wait)
	}
}

func TestOnlyTheHomeEndsAVisitorsSession(t *testing.T) {
	w := newWorld(t)
	r, home, other := w.relay(), w.impostor(nil), w.impostor(nil)
	visitor := home.resident(r)
	var asked atomic.Int32
	var active atomic.Bool
	active.Store(true)
	home.answers(func(string) (object, error) {
		if asked.Add(1); active.Load() {
			return object{"status": "active", "expires_at": w.now().Add(year).Unix()}, nil
		}
		return object{"status": "inactive"}, nil
	})
	c := w.signIn(r, visitor.account, visitor.device)
	hint := func(from *impostor) {
		w.check(from.connect(r))
		params := raw.Canonical(object{"account": visitor.account.ID, "device_id": visitor.device.ID})
		w.check(from.Notify(t.Context(), c.relayID, peer.Request{Method: "device.status.changed", Params: params}))
	}
	hint(other)
	hint(home)
	wait.Until(w, "the home is asked again", func() bool { return asked.Load() >= 2 })
	c.holds()

	active.Store(false)
	hint(home)
	wait.Until(w, "the session ends", c.ended)
	same(w, "the times that the home was asked", asked.Load(), 3)
}

func TestRemovedVisitorIsSignedOutWithoutANotice(t *testing.T) {
	for name, socket := range map[string]bool{"HTTPS": false, "WebSocket": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.socket = socket
			r, home := w.relay(limits(func(l *hooks.Limits) { l.VisitorInterval = 20 * time.Millisecond })), w.impostor(nil)
			visitor := home.resident(r)
			// answer has the home give one answer, and waits until the host has acted on it.
			answer := func(status object) {
				var asked atomic.Int32
				home.answers(func(string) (object, error) {
					asked.Add(1)
					return status, nil
				})
				wait.Until(w, "the home is asked twice", func() bool { return asked.Load() >= 2 })
			}
			active := object{"status": "active", "expires_at": w.now().Add(year).Unix()}
			home.answers(func(string) (object, error) { return active, nil })
			c := w.signIn(r, visitor.account, visitor.device)
			answer(active)
			c.holds()
			answer(object{"status": "unusable"})
			c.holds()

			home.answers(func(string) (object, error) { return object{"status": "inactive"}, nil })
			wait.Until(w, "the session ends", c.ended)
		})
	}
}

func TestStrangersRoutesAreLimited(t *testing.T) {
	w := newWorld(t)
	r := w.relay(limits(func(l *hooks.Limits) {
		l.MaxStrangerRoutes, l.StrangerRouteRate = 2, limiter.Rate{PerSecond: 0.001, Burst: 4}
	}))
	m := w.impostor(nil)
	first, second := m.resident(r), m.resident(r)
	third, _ := w.newAccount()
	same(w, "a route past the cap was stored", m.put(r, third, m.route(third)), false)
	same(w, "a known account's next route was stored", m.put(r, first.account, m.route(first.account)), true)
	same(w, "a route past the rate was stored", m.put(r, second.account, m.route(second.account)), false)

	// What the relay's own accounts need is not held up.
	u, route := w.user(r), m.route(third)
	same(w, "the introduced route", u.ok("godwit.relay.introduce", object{"card": object{"route": route, "descriptor": m.descriptor}}).Obj("route"), route)
}

func TestPrivateAddressInARouteIsNotDialled(t *testing.T) {
	w := newWorld(t)
	r, m := w.relay(func(o *relay.Options) { o.Hooks.Guard = w.internet.Guard() }), w.impostor(nil)
	u, contact := w.user(r), m.resident(r)
	u.ok("godwit.relay.introduce", object{"card": object{"route": contact.route, "descriptor": m.descriptor}})

	// The contact moves, and the pin follows to a relay known only from the route.
	inside := netip.MustParseAddr("192.168.0.1")
	w.internet.Add("inside.example.org", inside)
	next, _ := w.newAccount()
	hint := object{"public_key": next.PublicKey, "endpoint": "https://inside.example.org:1"}
	same(w, "stored", m.put(r, contact.account, next.Sign(contact.account.Route(next.RelayID, "godwit_relay", hint), "relay_signature")), true)
	wait.Until(w, "the address is refused", func() bool {
		return u.refused("temporarily_unavailable", "godwit.account.reach", contact.id()).Str("godwit_reason") == "denied"
	})
	if slices.ContainsFunc(w.internet.Dialed(), func(a netip.AddrPort) bool { return a.Addr() == inside }) {
		t.Error("the private address was dialled")
	}
}
