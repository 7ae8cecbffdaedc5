package relay_test

import (
	"slices"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
)

// move has Alice, on her own relay, sending to Bob while he leaves his.
type move struct {
	*world
	link        wire
	source, old *testnet.Server
	alice, bob  *user
}

func newMove(t *testing.T, plain bool) *move {
	m := &move{world: newWorld(t)}
	m.plain = plain
	m.source, m.old = m.relay(m.link.install), m.relay()
	m.alice, m.bob = m.user(m.source), m.user(m.old)
	m.alice.meet(m.bob)
	return m
}

func (m *move) tellAlice(card object) {
	_, _ = m.bob.Call("godwit.relay.introduce", object{"card": card})
}

func (m *move) tellOld() {
	m.bob.ok("godwit.relay.introduce", object{"relay": m.hintOf(m.old)})
}

func TestFormerHomeKeepsItsDuties(t *testing.T) {
	m := newMove(t, true)
	alice, bob := m.alice, m.bob
	before := alice.send(bob, 2)
	alice.delivered(before...)
	card := alice.card()
	m.source.Stop()
	unsent, atOld := bob.send(alice, 2), bob.conn

	bob.moveTo(m.relay())
	m.tellOld()
	same(m.world, "accounts at the old relay", m.old.Status().Accounts, 0)
	atOld.refused("route_stale", "message.send", bob.message(bob))
	atOld.refused("route_stale", "profile.publish", bob.device.Profile(true))
	same(m.world, "the route at the old relay", atOld.ok("account.route.resolve", bob.id()), bob.route)

	m.source.Start()
	m.tellAlice(card)
	alice.reconnect()
	after := alice.send(bob, 3)
	alice.delivered(after...)
	bob.holds(after)
	former := m.signIn(m.old, bob.account, bob.device)
	former.holds(before)
	former.delivered(unsent...)
	alice.holds(unsent)

	// Coming back goes on with the same timeline.
	away := bob.home
	bob.moveTo(m.old)
	bob.ok("godwit.relay.introduce", object{"relay": m.hintOf(away)})
	back := alice.send(bob, 1)
	alice.delivered(back...)
	bob.holds(before, back)
}

func TestMoveWhileSending(t *testing.T) {
	m := newMove(t, true)
	next, card := m.relay(), m.alice.card()
	var ids []string
	sending, stop := make(chan struct{}), make(chan struct{})
	target := &user{account: m.bob.account, device: m.bob.device}
	go func() {
		defer close(sending)
		for last := 10; last > 0; {
			message := m.alice.message(target)
			if _, err := m.alice.Call("message.send", message); err != nil {
				t.Error(err)
				return
			}
			ids = append(ids, idOf(message))
			select {
			case <-stop:
				last--
			default:
			}
		}
	}()
	m.bob.notified("message.timeline.changed")
	m.bob.moveTo(next)
	m.tellOld()
	m.tellAlice(card)
	close(stop)
	<-sending
	m.alice.delivered(ids...)
	same(m.world, "both timelines", slices.Concat(m.signIn(m.old, m.bob.account, m.bob.device).timeline(), m.bob.timeline()), ids)
}

func TestMoveWithOldRelayDeadAndSenderOff(t *testing.T) {
	m := newMove(t, true)
	card := m.alice.card()
	m.old.Stop()
	wait.Until(m, "the old relay is gone", func() bool { return m.source.Status().Peers == 0 })
	ids := m.alice.send(m.bob, 3)
	m.source.Stop()

	next := m.relay()
	m.bob.moveTo(next)
	m.tellAlice(card)
	same(m.world, "route pushes pending", next.Status().Pending, 1)
	next.Stop()
	next.Start()
	m.source.Start()
	m.alice.reconnect()
	m.alice.delivered(ids...)
	m.bob.reconnect()
	m.bob.holds(ids)
	wait.Until(m, "nothing is pending", func() bool { return next.Status().Pending+m.source.Status().Pending == 0 })
}

// The old relay was connected when the message was accepted, but nothing was written.
func TestFailedStreamLeavesAMessageFree(t *testing.T) {
	m := newMove(t, true)
	m.link.noStream.Store(true)
	ids := m.alice.send(m.bob, 1)
	wait.Until(m, "it was tried", func() bool { return m.link.deliveries.Load() > 0 })
	m.source.Stop()
	m.old.Stop()
	m.link.noStream.Store(false)
	m.source.Start()
	m.alice.reconnect()
	m.bob.moveTo(m.relay())
	m.tellAlice(m.alice.card())
	m.alice.delivered(ids...)
	m.bob.holds(ids)
}

func TestUnknownOutcomeWaitsForTheOldRelay(t *testing.T) {
	m := newMove(t, true)
	m.link.loseAnswers.Store(string(m.old.ID()))
	ids := m.alice.send(m.bob, 1)
	wait.Until(m, "the first is written", func() bool { return m.link.written.Load() > 0 })
	ids = append(ids, m.alice.send(m.bob, 2)...)
	m.old.Stop()
	m.link.loseAnswers.Store("")
	m.bob.moveTo(m.relay())
	m.tellAlice(m.alice.card())
	m.alice.delivered(ids[1:]...)
	same(m.world, "the first", m.alice.ok("message.delivery.status", object{"message_id": ids[0]}).Str("status"), "delivering")

	m.old.Start()
	m.tellOld()
	m.alice.delivered(ids[0])
	m.bob.holds(ids[1:])
	m.signIn(m.old, m.bob.account, m.bob.device).holds(ids[:1])
}

func TestUnknownOutcomeFollowsAGodwitRoute(t *testing.T) {
	m := newMove(t, false)
	m.link.loseRequests.Store(string(m.old.ID()))
	ids := m.alice.send(m.bob, 3)
	wait.Until(m, "the first is written", func() bool { return m.link.written.Load() > 0 })
	m.old.Stop()
	m.bob.moveTo(m.relay())
	m.tellAlice(m.alice.card())
	m.alice.delivered(ids...)
	m.bob.holds(ids)
}

func TestMoveToTheSendersRelayKeepsTheOrder(t *testing.T) {
	m := newMove(t, false)
	m.old.Stop()
	waiting := m.alice.send(m.bob, 5)
	m.bob.moveTo(m.source)
	later := m.alice.send(m.bob, 2)
	m.alice.delivered(later...)
	m.bob.holds(waiting, later)
}

// Neither embedded relay dials what is not pinned, and the new home can dial neither.
func TestMoveFromAnEmbeddedRelayToAPublicOne(t *testing.T) {
	w := newWorld(t)
	embed := func(dir string) *relay.Embedded {
		opts := relay.Options{DataDir: dir}
		opts.Hooks.Guard = w.internet.Guard()
		return w.embed(opts)
	}
	dir := t.TempDir()
	source, old := embed(dir), embed(t.TempDir())
	alice, bob := w.user(source), w.user(old)
	alice.meet(bob)
	w.check(source.Close())

	atOld := bob.conn
	bob.moveTo(w.relay(w.public("new")))
	atOld.ok("godwit.relay.introduce", object{"card": bob.card()})
	atOld.ok("godwit.relay.introduce", object{"card": bob.card()})
	w.signIn(old, bob.account, bob.device).holds()
	wait.Until(w, "only Alice's relay lacks the route", func() bool { return old.Pending() == 1 })

	alice.home = embed(dir)
	wait.Until(w, "the old relay may stop", func() bool { return old.Pending() == 0 })
	w.check(old.Close())
	alice.reconnect()
	there := alice.send(bob, 1)
	alice.delivered(there...)
	bob.holds(there)
	wait.Until(w, "the new home knows Alice", func() bool {
		_, err := bob.Call("godwit.account.reach", alice.id())
		return err == nil
	})
	bob.delivered(bob.send(alice, 1)...)
}

func TestRecoveryEndsSessionsAtTheOldRelay(t *testing.T) {
	m := newMove(t, false)
	lost := m.bob.conn
	m.bob.device = m.bob.account.NewDevice(year)
	m.bob.moveTo(m.relay())
	m.tellOld()
	wait.Until(m, "the lost device's session ends", lost.ended)
}
