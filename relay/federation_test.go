package relay_test

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/internal/neorpc/neotest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/test/testnet"
)

func TestMessagesCrossRelaysInOrder(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.user(w.relay()), w.user(w.relay())
	alice.meet(bob)
	there, back := alice.send(bob, 20), bob.send(alice, 3)
	pushed := alice.notified("godwit.delivery.changed")
	same(w, "the pushed message", pushed.Str("message_id"), there[0])
	same(w, "the pushed status", pushed.Obj("delivery").Str("status"), "target_accepted")
	alice.delivered(there...)
	bob.delivered(back...)
	bob.holds(there)
	alice.holds(back)
}

func TestEmbeddedRelaysTalkAcrossRestarts(t *testing.T) {
	w := newWorld(t)
	start := func(dir string) *relay.Embedded { return w.embed(relay.Options{DataDir: dir}) }
	dirA, dirB := t.TempDir(), t.TempDir()
	a, b := start(dirA), start(dirB)
	alice, bob := w.user(a), w.user(b)
	alice.meet(bob)
	wait.Until(w, "the routes are acknowledged", func() bool { return a.Pending() == 0 })
	w.check(b.Close())
	ids := alice.send(bob, 3)
	same(w, "pending", a.Pending(), 3)
	w.check(a.Close())

	a, bob.home = start(dirA), start(dirB)
	wait.Until(w, "nothing is pending", func() bool { return a.Pending() == 0 })
	bob.reconnect()
	bob.holds(ids)
}

func TestUndiallableRelayReceivesOverItsOwnConnection(t *testing.T) {
	w := newWorld(t)
	opts := relay.Options{DataDir: t.TempDir()}
	opts.Hooks.Guard = w.internet.Guard()
	laptop := w.embed(opts)
	alice, bob := w.user(laptop), w.user(w.relay(w.public("public")))

	// The public side has the laptop's invite, which is of no use until the laptop has one back.
	invite := object{"relay": w.hintOf(laptop), "account": alice.account.ID}
	same(w, "the reason", bob.refused("temporarily_unavailable", "godwit.relay.introduce", invite).Str("godwit_reason"), "denied")
	same(w, "addresses dialled", len(w.internet.Dialed()), 0)
	alice.meet(bob)
	same(w, "the relay that connected", bob.notified("godwit.peer.connected").Str("relay_id"), w.idOf(laptop))
	same(w, "the route", bob.ok("godwit.relay.introduce", invite).Obj("route"), alice.route)
	bob.ok("godwit.account.reach", alice.id())
	first := bob.send(alice, 2)
	bob.delivered(first...)

	w.check(laptop.Close())
	wait.Until(w, "the laptop is out of reach", func() bool {
		_, err := bob.Call("godwit.account.reach", alice.id())
		return codeOf(err) == "temporarily_unavailable"
	})
	second := bob.send(alice, 2)
	alice.home = w.embed(opts)
	bob.delivered(second...)
	alice.reconnect()
	alice.holds(first, second)
	for _, addr := range w.internet.Dialed() {
		if addr.Addr().IsLoopback() {
			t.Errorf("%v was dialled", addr)
		}
	}
}

func TestLostAnswerDeliversOnce(t *testing.T) {
	w := newWorld(t)
	var link wire
	a, b := w.relay(link.install), w.relay()
	alice, bob := w.user(a), w.user(b)
	alice.meet(bob)
	link.loseAnswers.Store(string(b.ID()))
	ids := alice.send(bob, 3)
	wait.Until(w, "the first is sent twice", func() bool { return link.written.Load() >= 2 })
	a.Stop()
	link.loseAnswers.Store("")
	a.Start()
	alice.reconnect()
	alice.delivered(ids...)
	bob.holds(ids)
}

func TestUnreachableRelayHoldsUpOnlyItsOwnLanes(t *testing.T) {
	w := newWorld(t)
	var link wire
	a, down := w.relay(link.install), w.relay()
	alice, carol := w.user(a), w.user(w.relay())
	alice.meet(carol)
	var away []*user
	for range 6 {
		away = append(away, w.user(down))
		alice.meet(away[len(away)-1])
	}
	down.Stop()
	wait.Until(w, "the relay is gone", func() bool { return a.Status().Peers == 1 })
	waiting := [][]string{alice.send(away[0], 3)}
	wait.Until(w, "a delivery has failed", func() bool { return link.deliveries.Load() == 1 })
	alice.delivered(alice.send(carol, 1)...)
	for _, u := range away[1:] {
		waiting = append(waiting, alice.send(u, 3))
	}
	alice.delivered(alice.send(carol, 1)...)
	// The probe dials for all of them.
	same(w, "calls for 18 waiting messages and 2 others", link.deliveries.Load(), 3)

	down.Start()
	for i, u := range away {
		alice.delivered(waiting[i]...)
		u.reconnect()
		u.holds(waiting[i])
	}
}

func TestDeadlineSaysWhetherAMessageMayHaveArrived(t *testing.T) {
	w := newWorld(t)
	var link wire
	a, b := w.relay(link.install), w.relay()
	alice, bob := w.user(a), w.user(b)
	alice.meet(bob)
	link.loseAnswers.Store(string(b.ID()))
	ids := alice.send(bob, 1)
	wait.Until(w, "the first is written", func() bool { return link.written.Load() > 0 })
	ids = append(ids, alice.send(bob, 1)...)
	tries := link.written.Load()
	wait.Until(w, "it is repeated", func() bool { return link.written.Load() > tries })
	a.Stop()
	bob.holds(ids[:1])
	w.pass(month)
	a.Start()
	alice.reconnect()
	for i, reason := range []string{"", "undelivered"} {
		failure := alice.settled(ids[i]).Obj("error")
		same(w, "the failure", []string{failure.Str("code"), failure.Obj("data").Str("godwit_reason")}, []string{"message_expired", reason})
	}
}

func TestOutgoingQuota(t *testing.T) {
	w := newWorld(t)
	b := w.relay()
	alice, bob := w.user(w.relay(limits(func(l *hooks.Limits) { l.Quotas.Outgoing = 7000 }))), w.user(b)
	alice.meet(bob)
	b.Stop()
	ids := alice.send(bob, 2)
	alice.refused("rate_limited", "message.send", alice.message(bob))
	b.Start()
	alice.delivered(ids...)
	alice.delivered(alice.send(bob, 2)...)
}

func TestVisitors(t *testing.T) {
	w := newWorld(t)
	home, host := w.relay(), w.relay(testnet.Registration("closed"))
	u := w.user(home)
	second := u.account.NewDevice(year)
	u.ok("device.state.publish", u.account.State(u.device, second))
	c := w.dial(host)
	_, err := c.SignIn(c.relayID, u.account, second)
	same(w, "signing in before an introduction", codeOf(err), "device_unknown")

	same(w, "the descriptor", u.ok("godwit.relay.introduce", object{"relay": w.hintOf(host)}).Obj("descriptor"), c.ok("relay.descriptor", nil))
	credentials, err := c.SignIn(c.relayID, u.account, second)
	w.check(err)
	if left := time.Until(time.Unix(credentials.Int("expires_at"), 0)); left > time.Hour || left < 55*time.Minute {
		t.Errorf("a visitor's session lasts %v", left)
	}
	same(w, "the reason", c.refused("forbidden", "godwit.relay.introduce", object{"relay": w.hintOf(home)}).Str("godwit_reason"), "not_home")
	c.refused("route_stale", "message.send", u.message(u).With("envelope", second.Envelope(u.account, 20)))
	c.refused("route_stale", "device.state.resolve", u.id())

	u.ok("device.state.publish", u.account.State(u.device))
	wait.Until(w, "the removed device's session ends", c.ended)
	home.Stop()
	_, err = w.dial(host).SignIn(c.relayID, u.account, u.device)
	same(w, "signing in while the home is down", codeOf(err), "temporarily_unavailable")
}

func TestAllowAndDenyLists(t *testing.T) {
	w := newWorld(t)
	friend, other := w.user(w.relay()), w.user(w.relay())
	for _, lists := range []testnet.Option{
		func(o *relay.Options) { o.Allow = []string{friend.home.Link()} },
		func(o *relay.Options) { o.Deny = []string{" " + other.relayID + "\r\n"} },
	} {
		u := w.user(w.relay(lists))
		u.meet(friend)
		same(w, "the reason", u.refused("forbidden", "godwit.relay.introduce", object{"card": other.card()}).Str("godwit_reason"), "denied")
		other.refused("temporarily_unavailable", "godwit.relay.introduce", object{"card": u.card()})
	}
}

func TestPinsAreLimited(t *testing.T) {
	w := newWorld(t)
	u, friend := w.user(w.relay(limits(func(l *hooks.Limits) { l.MaxPins = 1 }))), w.user(w.relay())
	u.meet(friend)
	u.meet(friend)
	u.refused("rate_limited", "godwit.relay.introduce", object{"card": w.user(friend.home).card()})
}

func TestNeoRegistry(t *testing.T) {
	w := newWorld(t)
	w.network, w.plain = string(protocol.PublicNetwork), true
	node := neotest.Start(t, protocol.PublicNetwork)
	onNeo := func(o *relay.Options) { o.Network, o.NeoRPC, o.Logger = protocol.PublicNetwork, node.URL, nil }
	a, b, outsider := w.relay(onNeo, w.public("a")), w.relay(onNeo, w.public("b")), w.relay(onNeo, w.public("outsider"))
	for _, r := range []*testnet.Server{a, b} {
		r.Stop()
		node.Set(r.ID(), r.Endpoint(), "active")
	}
	a.Start()
	b.Start()

	// Nobody is introduced, and no route has anything of Godwit's in it.
	wait.Until(w, "the relays have joined", func() bool { return a.Status().Peers == 1 && b.Status().Peers == 1 })
	alice, bob := w.user(a), w.user(b)
	ids := alice.send(bob, 2)
	alice.delivered(ids...)
	bob.holds(ids)

	account, device := w.newAccount()
	owner := w.signIn(outsider, account, nil)
	owner.ok("device.state.publish", account.State(device))
	owner.refused("forbidden", "account.route.publish", account.Route(owner.relayID))

	b.Stop()
	owner = w.signIn(a, alice.account, nil)
	owner.refused("temporarily_unavailable", "account.route.publish", alice.draft(a))
	node.Set(b.ID(), b.Endpoint(), "suspended")
	w.pass(5 * time.Minute)
	alice.refused("not_found", "account.route.resolve", bob.id())
}

func TestFiftyRelaysResolveEveryRoute(t *testing.T) {
	w := newWorld(t)
	count := 50
	if testing.Short() || raceDetector {
		count = 15
	}
	var relays []*testnet.Server
	for i := range count {
		// Each knows only two of those that came before it.
		relays = append(relays, w.relay(w.public(fmt.Sprint("r", i)), func(o *relay.Options) {
			if i > 0 {
				o.Peers = []string{relays[i-1].Link(), relays[i/2].Link()}
			}
		}))
	}
	for _, r := range relays {
		wait.Until(w, "the relay has joined", func() bool { return r.Status().Peers >= count/5 })
	}
	// A relay remembers what it has resolved. So the relays that will stop have a
	// second account, which the others first ask for afterwards.
	var users, orphans, survivors []*user
	for i, r := range relays {
		if users = append(users, w.user(r)); i%5 == 0 {
			orphans = append(orphans, w.user(r))
		} else {
			survivors = append(survivors, users[i])
		}
	}
	resolve := func(askers, accounts []*user) {
		var group errgroup.Group
		group.SetLimit(4)
		for _, asker := range askers {
			group.Go(func() error {
				for _, u := range accounts {
					asker.resolves(u)
				}
				return nil
			})
		}
		w.check(group.Wait())
	}
	resolve(users, users)
	for i := 0; i < count; i += 5 {
		relays[i].Stop()
	}
	resolve(survivors, append(orphans, users...))
}

// resolves tries again for a while, as routes are published in the background.
func (c *conn) resolves(u *user) {
	route, err := c.Call("account.route.resolve", u.id())
	for deadline := time.Now().Add(30 * time.Second); err != nil && !c.w.Failed() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		route, err = c.Call("account.route.resolve", u.id())
	}
	same(c.w, "the route ("+codeOf(err)+")", route, u.route)
}
