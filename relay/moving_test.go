package relay_test

import (
	"testing"

	"github.com/godwit-im/godwit/relay"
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

func TestEmbeddedRelaysTalk(t *testing.T) {
	w := newWorld(t)
	embed := func() *relay.Embedded {
		e, err := relay.Embed(t.TempDir(), false)
		w.check(err)
		t.Cleanup(func() { w.check(e.Close()) })
		return e
	}
	a := embed()
	alice, bob := w.user(a), w.user(embed())
	alice.meet(bob)
	ids := alice.send(bob, 2)
	w.eventually("nothing is pending", func() bool { return a.Pending() == 0 })
	bob.holds(ids)
}

func TestMoveWhileOldRelayRuns(t *testing.T) {
	w := newWorld(t)
	old := w.relay()
	alice, bob := w.user(w.relay()), w.user(old)
	alice.meet(bob)
	before := alice.send(bob, 2)
	alice.delivered(before...)

	bob.moveTo(w.relay())
	bob.ok("godwit.relay.introduce", object{"relay": w.hintOf(old)})
	after := alice.send(bob, 3)
	alice.delivered(after...)
	bob.holds(after)
	w.signIn(old, bob.account, bob.device).holds(before)
}
