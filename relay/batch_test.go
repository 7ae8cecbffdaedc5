package relay_test

import (
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

const methodBatch = "godwit.message.batch"

func (u *user) messages(to *user, n int) (list []object, ids []string) {
	for range n {
		m := u.message(to)
		list, ids = append(list, m), append(ids, idOf(m))
	}
	return list, ids
}

// batch expects so many messages to be taken, and then a refusal unless code is empty.
func (u *user) batch(messages []object, taken int, code string) {
	u.w.Helper()
	result := u.ok(methodBatch, object{"messages": messages})
	same(u.w, "the messages taken", len(result.List("results")), taken)
	same(u.w, "the refusal", result.Obj("error").Str("code"), code)
}

func TestABatchStopsAtItsFirstRefusal(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		alice, bob, carol := w.user(r), w.user(r), w.user(r)
		var taken []string
		for code, bad := range map[string]object{
			"bad_request": alice.message(carol),
			"forbidden":   carol.message(bob),
			// This one is refused after its sender's copy has been written.
			"device_unknown": alice.message(bob).With("recipient_boxes", raw.Boxes(carol.device)).With("sender_boxes", raw.Boxes(alice.device)),
		} {
			list, ids := alice.messages(bob, 4)
			list[2] = bad
			alice.batch(list, 2, code)
			alice.refused("not_found", "message.delivery.status", object{"message_id": ids[3]})
			taken = append(taken, ids[:2]...)
		}
		list, _ := alice.messages(bob, 65)
		alice.refused("forbidden", methodBatch, object{"messages": []object{carol.message(bob), list[0]}})
		for _, params := range []object{{}, {"messages": "many"}, {"messages": []object{}}, {"messages": list}} {
			alice.refused("bad_request", methodBatch, params)
		}
		bob.holds(taken)
		alice.holds()
	})
}

func TestABatchIsOneCommitAndSafeToRepeat(t *testing.T) {
	w := newWorld(t)
	var commits atomic.Int32
	r := w.relay(func(o *relay.Options) { o.Hooks.BeforeCommit = func() error { commits.Add(1); return nil } })
	alice, bob := w.user(r), w.user(r)
	list, ids := alice.messages(bob, 40)
	alice.ok("message.send", list[0])
	before := commits.Load()
	alice.batch(list[:30], 30, "")
	if n := commits.Load() - before; n > 3 { // the relay has work of its own
		t.Errorf("it took %d commits", n)
	}
	alice.ok("message.send", list[5])
	alice.batch(list, 40, "")
	bob.holds(ids)
}

func TestABatchCrossesRelaysInOrder(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.user(w.relay()), w.user(w.relay())
	alice.meet(bob)
	list, ids := alice.messages(bob, 20)
	alice.batch(list, 20, "")
	alice.delivered(ids...)
	bob.holds(ids)
}

func TestABatchCountsAsItsMessages(t *testing.T) {
	w := newWorld(t)
	r := w.relay(limits(func(l *hooks.Limits) { l.AccountRate = limiter.Rate{PerSecond: 0.001, Burst: 5} }))
	alice, bob := w.user(r), w.user(r) // moving in took two requests
	list, ids := alice.messages(bob, 6)
	alice.batch(list, 3, "rate_limited")
	bob.holds(ids[:3])
}
