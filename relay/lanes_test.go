package relay_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/peer"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
	"github.com/godwit-im/godwit/test/testnet"
)

// fate is what becomes of one call that delivers messages. carry makes it on the real transport.
type fate func(req peer.Request, carry func() (jsontext.Value, error)) (jsontext.Value, error)

func carried(_ peer.Request, carry func() (jsontext.Value, error)) (jsontext.Value, error) {
	return carry()
}

func answerLost(_ peer.Request, carry func() (jsontext.Value, error)) (jsontext.Value, error) {
	_, _ = carry()
	return nil, peer.ErrOutcomeUnknown
}

func requestLost(req peer.Request, _ func() (jsontext.Value, error)) (jsontext.Value, error) {
	return nil, protocol.First(req.BeforeWrite(), peer.ErrOutcomeUnknown)
}

func answeredWith(result string, refusal error) fate {
	return func(req peer.Request, _ func() (jsontext.Value, error)) (jsontext.Value, error) {
		return jsontext.Value(result), protocol.First(req.BeforeWrite(), refusal)
	}
}

// gate holds each of a relay's delivering calls until the test decides its fate, or opens the gate.
type gate struct {
	arrived chan heldCall
	opened  chan struct{}
	open    func()
}

type heldCall struct {
	messages int
	fate     chan fate
	done     chan struct{}
}

func newGate() *gate {
	g := &gate{arrived: make(chan heldCall), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g *gate) install(o *relay.Options) {
	o.Hooks.Transport = func(cfg peer.Config) peer.Transport { return gated{peer.New(cfg), g} }
}

type gated struct {
	peer.Transport
	*gate
}

func (g gated) Call(ctx context.Context, relayID string, req peer.Request) (jsontext.Value, error) {
	carry := func() (jsontext.Value, error) { return g.Transport.Call(ctx, relayID, req) }
	if !delivers(req) {
		return carry()
	}
	c := heldCall{strings.Count(string(req.Params), `"signer_certificate"`), make(chan fate), make(chan struct{})}
	defer close(c.done)
	for arrived := g.arrived; ; arrived = nil {
		select {
		case arrived <- c:
		case decided := <-c.fate:
			return decided(req, carry)
		case <-g.opened:
			return carry()
		case <-ctx.Done():
			return nil, peer.ErrNotSent
		}
	}
}

// lane has Alice's relay delivering to Bob's through a gate.
type lane struct {
	*world
	*gate
	source, target *testnet.Server
	alice, bob     *user
}

// lane gives both relays the options.
func (w *world) lane(opts ...testnet.Option) *lane {
	l := &lane{world: w, gate: newGate()}
	l.source, l.target = w.relay(append(opts, l.install)...), w.relay(opts...)
	l.alice, l.bob = w.user(l.source), w.user(l.target)
	l.alice.meet(l.bob)
	return l
}

func onBothBackEnds(t *testing.T, test func(w *world)) {
	t.Parallel()
	for name, postgres := range map[string]bool{"bbolt": false, "PostgreSQL": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.postgres = postgres
			test(w)
		})
	}
}

// next waits for a call, which must have so many messages.
func (l *lane) next(messages int) heldCall {
	l.Helper()
	select {
	case c := <-l.arrived:
		if c.messages != messages {
			l.Fatalf("a call has %d messages, want %d", c.messages, messages)
		}
		return c
	case <-time.After(raw.Patience):
		l.Fatalf("no call with %d messages", messages)
		return heldCall{}
	}
}

func (c heldCall) is(f fate) {
	c.fate <- f
	<-c.done
}

// queue delivers one message, behind which the given ones have gathered. It returns the IDs of all.
func (l *lane) queue(messages ...object) []string {
	l.Helper()
	ids := l.alice.send(l.bob, 1)
	first := l.next(1)
	for _, m := range messages {
		l.alice.ok("message.send", m)
		ids = append(ids, idOf(m))
	}
	first.is(carried)
	return ids
}

func (l *lane) messages(n int) (list []object) {
	for range n {
		list = append(list, l.alice.message(l.bob))
	}
	return list
}

// forNobody is a message that Bob's relay refuses for good.
func (l *lane) forNobody() object {
	return l.alice.message(l.bob).With("recipient_boxes", raw.Boxes(l.bob.account.NewDevice(year)))
}

func (l *lane) failed(id, code, reason string) {
	l.Helper()
	failure := l.alice.settled(id).Obj("error")
	same(l.world, "the failure", []string{failure.Str("code"), failure.Obj("data").Str("godwit_reason")}, []string{code, reason})
}

func TestAWindowTakesOneCallAndThreeCommits(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		var commits atomic.Int64
		l := w.lane(func(o *relay.Options) { o.Hooks.BeforeCommit = func() error { commits.Add(1); return nil } })
		ids := l.queue(l.messages(protocol.MaxLaneMessages + 2)...)
		full := l.next(protocol.MaxLaneMessages)
		wait.Until(w, "only messages are pending", func() bool { return l.source.Status().Pending+l.target.Status().Pending == len(ids)-1 })
		before := commits.Load()
		full.is(carried)
		rest := l.next(2)
		// The relays may still be storing what they have learnt of each other.
		if n := commits.Load() - before; n < 3 || n > 10 {
			w.Errorf("%d commits, want 3: to mark, to receive and to settle", n)
		}
		rest.is(carried)
		for _, id := range ids {
			same(w, "the announced message", l.alice.notified("godwit.delivery.changed").Str("message_id"), id)
		}
		l.alice.delivered(ids...)
		l.bob.holds(ids)
	})
}

func TestAWindowIsBoundedInBytes(t *testing.T) {
	l := newWorld(t).lane()
	large := func() object {
		return l.alice.message(l.bob).With("envelope", l.alice.device.Envelope(l.bob.account, 150_000))
	}
	ids := l.queue(large(), large(), large())
	l.next(2).is(carried)
	l.next(1).is(carried)
	l.alice.delivered(ids...)
	l.bob.holds(ids)
}

func TestAFullMailboxStopsAWindow(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		var room atomic.Int64
		room.Store(30_000)
		l := w.lane(limits(func(l *hooks.Limits) { l.Quotas.Mailbox = room.Load() }))
		large := l.alice.message(l.bob).With("envelope", l.alice.device.Envelope(l.bob.account, 30_000))
		ids := l.queue(slices.Concat(l.messages(2), []object{large}, l.messages(2))...)
		l.next(5).is(carried)
		l.next(1).is(carried)
		again := l.next(1)
		l.alice.delivered(ids[:3]...)
		l.bob.holds(ids[:3]) // though the last two would fit

		l.target.Stop()
		room.Store(1 << 20)
		l.target.Start()
		again.is(carried)
		l.open()
		l.alice.delivered(ids...)
		l.bob.reconnect()
		l.bob.holds(ids)
	})
}

func TestFinalRefusalsInAWindowFailAlone(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		l := w.lane()
		ids := l.queue(slices.Concat(l.messages(1), []object{l.forNobody(), l.forNobody()}, l.messages(2))...)
		l.next(5).is(carried)
		l.next(2).is(carried)
		l.failed(ids[2], "device_unknown", "undelivered")
		l.failed(ids[3], "device_unknown", "undelivered")
		l.alice.delivered(slices.Concat(ids[:2], ids[4:])...)
		l.bob.holds(ids[:2], ids[4:])
	})
}

func TestARefusalThatWasNotHeardLetsNothingOvertake(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		l := w.lane()
		phone := l.bob.account.NewDevice(year)
		forPhone := l.alice.message(l.bob).With("recipient_boxes", raw.Boxes(phone))
		forBoth := l.alice.message(l.bob).With("recipient_boxes", raw.Boxes(l.bob.device, phone))
		ids := l.queue(l.alice.message(l.bob), forPhone, forBoth)
		l.next(3).is(answerLost)
		again := l.next(3)
		l.bob.ok("device.state.publish", l.bob.account.State(l.bob.device, phone))
		again.is(carried)
		l.alice.delivered(ids...)
		l.bob.holds(ids[:2], ids[3:])
		w.signIn(l.target, l.bob.account, phone).holds(ids[2:])
	})
}

func TestAWindowInDoubtIsRepeatedAloneAcrossRestarts(t *testing.T) {
	onBothBackEnds(t, func(w *world) {
		l := w.lane()
		ids := l.queue(l.messages(3)...)
		l.next(3).is(answerLost)
		ids = append(ids, l.alice.send(l.bob, 2)...)
		for _, r := range []*testnet.Server{l.source, l.target} {
			r.Stop()
		}
		l.target.Start()
		l.source.Start()
		l.next(3).is(carried)
		l.next(2).is(carried)
		l.alice.reconnect()
		l.bob.reconnect()
		l.alice.delivered(ids...)
		l.bob.holds(ids)
	})
}

func TestDeadlineSaysWhichOfAWindowMayHaveArrived(t *testing.T) {
	for name, c := range map[string]struct {
		fate    fate
		reasons []string
	}{
		"a lost answer":     {answerLost, []string{"", "", "undelivered"}},
		"an internal error": {answeredWith("", protocol.Errorf(protocol.InternalError, "")), []string{"", "", "undelivered"}},
		"an invalid answer": {
			answeredWith(`{"results":[{"status":"failed","accepted_at":1,"error":{"code":"forbidden","message":""}},{"status":"target_accepted","accepted_at":1}]}`, nil),
			[]string{"", "", "undelivered"},
		},
		"a rate limit": {answeredWith("", protocol.Errorf(protocol.RateLimited, "")), []string{"undelivered", "undelivered", "undelivered"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).lane()
			ids := l.queue(l.messages(2)...)[1:]
			window := l.next(2)
			ids = append(ids, l.alice.send(l.bob, 1)...)
			window.is(c.fate)
			l.source.Stop()
			l.pass(month)
			l.source.Start()
			l.alice.reconnect()
			for i, reason := range c.reasons {
				l.failed(ids[i], "message_expired", reason)
			}
		})
	}
}

func TestAWindowIsMarkedBeforeItIsWritten(t *testing.T) {
	w := newWorld(t)
	var diskFails, hasFailed atomic.Bool
	l := w.lane(func(o *relay.Options) {
		o.Logger = nil
		o.Hooks.BeforeCommit = func() error {
			if !diskFails.Load() {
				return nil
			}
			hasFailed.Store(true)
			return errors.New("the disk has failed")
		}
	})
	ids := l.queue(l.messages(3)...)
	l.next(3).is(func(_ peer.Request, carry func() (jsontext.Value, error)) (jsontext.Value, error) {
		defer diskFails.Store(true)
		return carry()
	})
	l.bob.holds(ids)
	wait.Until(w, "the answer cannot be stored", hasFailed.Load)
	w.pass(month)
	diskFails.Store(false)
	l.alice.reconnect()
	for _, id := range ids[1:] {
		l.failed(id, "message_expired", "")
	}
}

func TestAWindowInDoubtWhenItsRecipientMoves(t *testing.T) {
	// start leaves three messages in doubt, and two behind them.
	start := func(t *testing.T, plain bool, f fate) (l *lane, ids []string) {
		w := newWorld(t)
		w.plain = plain
		l = w.lane()
		ids = l.queue(l.messages(3)...)
		l.next(3).is(f)
		return l, append(ids, l.alice.send(l.bob, 2)...)
	}
	tell := func(l *lane, p place) { l.bob.ok("godwit.relay.introduce", object{"relay": l.hintOf(p)}) }
	move := func(l *lane, tellOld bool) {
		l.bob.moveTo(l.relay())
		if tellOld {
			tell(l, l.target)
		}
		tell(l, l.source)
	}

	t.Run("the former home has it", func(t *testing.T) {
		l, ids := start(t, true, answerLost)
		move(l, true)
		l.open()
		l.alice.delivered(ids...)
		l.signIn(l.target, l.bob.account, l.bob.device).holds(ids[:4])
		l.bob.holds(ids[4:])
	})
	t.Run("the former home disowns it", func(t *testing.T) {
		l, ids := start(t, true, requestLost)
		again := l.next(3)
		move(l, true)
		again.is(carried)
		l.next(1).is(carried)
		l.next(4).is(carried)
		l.alice.delivered(ids...)
		l.bob.holds(ids[1:])
	})
	t.Run("the former home is silent", func(t *testing.T) {
		l, ids := start(t, true, answerLost)
		l.target.Stop()
		move(l, false)
		l.open()
		l.alice.delivered(ids[4:]...)
		l.target.Start()
		tell(l, l.target)
		l.alice.delivered(ids...)
		l.signIn(l.target, l.bob.account, l.bob.device).holds(ids[:4])
		l.bob.holds(ids[4:])
	})
	t.Run("the former home is silent, and the route is Godwit's", func(t *testing.T) {
		l, ids := start(t, false, requestLost)
		l.target.Stop()
		move(l, false)
		l.open()
		l.alice.delivered(ids...)
		l.bob.holds(ids[1:])
	})
}

func TestAnotherProcessTakesOverAWindow(t *testing.T) {
	w := newWorld(t)
	b, database := w.balancer(), pgtest.Shared(t).URL(t)
	l := &lane{world: w, gate: newGate(), target: w.relay()}
	start := func(i int) *testnet.Server {
		return w.relay(behind(b.address, database, func(address string) { b.backends[i].Store(address) }), l.install)
	}
	leader := start(0)
	b.chosen.Store(1)
	l.alice, l.bob = w.user(leader), w.user(l.target)
	l.alice.meet(l.bob)
	start(1)
	b.chosen.Store(2)
	l.alice.reconnect()

	ids := l.queue(l.messages(3)...)
	l.next(3).is(answerLost)
	leader.Stop()
	ids = append(ids, l.alice.send(l.bob, 2)...)
	l.next(3).is(carried)
	l.next(2).is(carried)
	l.alice.delivered(ids...)
	l.bob.holds(ids)
}

func TestARelayWithoutWindowsGetsOneMessageAtATime(t *testing.T) {
	l := &lane{world: newWorld(t), gate: newGate()}
	l.source = l.relay(l.install)
	other := l.impostor(nil)
	other.answers(func(method string) (object, error) {
		return object{"status": "target_accepted", "accepted_at": 1}, protocol.Require(method == "message.deliver", "no such method")
	})
	l.alice, l.bob = l.user(l.source), other.resident(l.source)
	ids := l.queue(l.messages(3)...)
	for range 3 {
		l.next(1).is(carried)
	}
	l.alice.delivered(ids...)
}

func TestAWindowRefusedAsAWholeFailsNoMessage(t *testing.T) {
	l := newWorld(t).lane()
	ids := l.queue(l.messages(3)...)
	l.next(3).is(answeredWith("", protocol.Errorf(protocol.MethodNotFound, "")))
	l.next(1).is(carried)
	l.next(2).is(carried)
	l.alice.delivered(ids...)
	l.bob.holds(ids)
}

func TestReceivingAWindow(t *testing.T) {
	w := newWorld(t)
	const burst = 40
	r, m := w.relay(limits(func(l *hooks.Limits) { l.StrangerRate = limiter.Rate{PerSecond: 0.001, Burst: burst} })), w.impostor(nil)
	bob, carol, alice := w.user(r), w.user(r), m.resident(r)
	parcels := func(to *user, n int) (list []object) {
		for range n {
			list = append(list, alice.message(to).With("signer_certificate", alice.device.Certificate))
		}
		return list
	}
	var held []string
	// offer returns each message's status or code, or else the code of the call.
	offer := func(list ...object) (results []string) {
		answer := m.call(r, "godwit.lane.deliver", object{"messages": append([]object{}, list...)})
		var lane protocol.LaneResult
		if protocol.Decode([]byte(answer), &lane) != nil {
			return []string{answer}
		}
		for i, result := range lane.Results {
			if result.Error != nil {
				result.Status = string(result.Error.Code)
			} else if !slices.Contains(held, idOf(list[i])) {
				held = append(held, idOf(list[i]))
			}
			results = append(results, result.Status)
		}
		return results
	}
	const ok = "target_accepted"
	p := parcels(bob, 3)
	same(w, "no message", offer(), []string{"bad_request"})
	same(w, "too many", offer(parcels(bob, protocol.MaxLaneMessages+1)...), []string{"bad_request"})
	same(w, "two recipients", offer(p[0], parcels(carol, 1)[0]), []string{"bad_request"})
	same(w, "a changed envelope", offer(p[0], p[1].With("envelope", p[1].Obj("envelope").With("x", 1)), p[2]), []string{ok, "invalid_signature"})
	same(w, "an ID used twice", offer(p[1], p[1].With("x", 1), p[2]), []string{ok, "state_conflict"})
	same(w, "repeats", offer(p[0], p[1], p[2], p[2]), []string{ok, ok, ok, ok})
	if alone := m.call(r, "message.deliver", p[2]); !strings.Contains(alone, ok) {
		t.Errorf("a repeat on its own got %s", alone)
	}
	same(w, "a window past the rate", slices.Compact(offer(parcels(bob, burst)...)), []string{ok, "rate_limited"})
	bob.holds(held)
}
