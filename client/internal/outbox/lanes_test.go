package outbox

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const home = protocol.RelayID("0x0000000000000000000000000000000000000001")

// rightClock is a home relay that agrees with the clock.
type rightClock struct{}

func (rightClock) HomeID() protocol.RelayID        { return home }
func (rightClock) ClockWrong(context.Context) bool { return false }

// script is a carrier whose answers a test decides, and which notes what it was given.
type script struct {
	*Outbox
	t       *testing.T
	inOrder bool
	answer  func(Entry) Event
	check   func(Entry) Event
	sealing func(Entry)

	mu    sync.Mutex
	sent  []string
	times []time.Time
}

func (s *script) Seal(_ context.Context, window []Entry) []Event {
	e := window[0]
	if s.sealing != nil {
		s.sealing(e)
	}
	return []Event{{Kind: Sealed, Attempt: &Attempt{
		ID: history.NewID(), Relay: session.Target{ID: home}, Deadline: time.Now().Add(MaxAge), InOrder: s.inOrder,
	}}}
}

func (s *script) Submit(_ context.Context, window []Entry) []Event {
	e := window[0]
	s.mu.Lock()
	s.sent, s.times = append(s.sent, e.ID), append(s.times, time.Now())
	s.mu.Unlock()
	return []Event{s.answer(e)}
}

func (s *script) Check(_ context.Context, e Entry) Event { return s.check(e) }

func (s *script) update(fn func(*profile.Tx)) {
	if err := s.store.Update(func(tx *profile.Tx) error { fn(tx); return nil }); err != nil {
		s.t.Error(err)
	}
}

func (s *script) add(chat string, ids ...string) {
	s.update(func(tx *profile.Tx) {
		for _, id := range ids {
			s.Add(tx, Entry{ID: id, Chat: chat, Kind: history.Direct})
		}
	})
}

func (s *script) want(ids ...string) {
	s.t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := slices.Compact(slices.Clone(s.sent)); !slices.Equal(got, ids) {
		s.t.Errorf("sent %q, want %q", got, ids)
	}
}

// run runs a test against a real store, on a fake clock.
func run(t *testing.T, s *script, test func()) {
	synctest.Test(t, func(t *testing.T) {
		s.t, s.Outbox = t, New(testprofile.Open(t, nil), time.Now, rightClock{}, slog.New(slog.DiscardHandler))
		s.Register(history.Direct, s)
		ctx, cancel := context.WithCancel(t.Context())
		var worker sync.WaitGroup
		worker.Go(func() { s.Run(ctx) })
		defer worker.Wait()
		defer cancel()
		synctest.Wait()
		test()
	})
}

func TestRetriesBackOffAndRepeatTheAttempt(t *testing.T) {
	attempts := map[string]bool{}
	s := &script{answer: func(e Entry) Event { attempts[e.Attempt.ID] = true; return Event{Kind: NoAnswer} }}
	run(t, s, func() {
		s.add("chat", "a", "b")
		time.Sleep(10 * time.Minute)
		s.want("a")
		first, last := s.times[1].Sub(s.times[0]), s.times[len(s.times)-1].Sub(s.times[len(s.times)-2])
		if len(attempts) != 1 || first > time.Second || last < wake.MaxBackoff/2 || last > wake.MaxBackoff {
			t.Errorf("%d attempts, with waits from %v to %v", len(attempts), first, last)
		}
		tries := len(s.times)
		s.add("chat", "c")
		if s.want("a"); len(s.times) != tries {
			t.Error("a new message ended the back-off")
		}
		s.Wake()
		if s.want("a"); len(s.times) != tries+1 {
			t.Error("a reconnect did not end the back-off")
		}
	})
}

func TestRetryAfterIsObeyedEvenOnReconnect(t *testing.T) {
	s := &script{answer: func(Entry) Event { return Event{Kind: Held, Wait: time.Minute} }}
	run(t, s, func() {
		s.add("chat", "a")
		time.Sleep(30 * time.Second)
		s.Wake()
		time.Sleep(45 * time.Second)
		if s.want("a"); len(s.times) != 2 || s.times[1].Sub(s.times[0]) != time.Minute {
			t.Errorf("tried at %v", s.times)
		}
	})
}

func TestAStuckChatHoldsUpNoOtherAndAFailureReleasesTheNext(t *testing.T) {
	s := &script{answer: func(e Entry) Event {
		return Event{Kind: map[string]EventKind{"stuck": NoAnswer, "refused": Refused, "next": Delivered}[e.ID]}
	}}
	run(t, s, func() {
		s.add("one", "stuck", "behind")
		s.want("stuck")
		s.add("two", "refused", "next")
		s.want("stuck", "refused", "next")
		if counts, _ := profile.Read(s.store, GetCounts); counts != (Counts{Unsent: 2, Failed: 1}) {
			t.Errorf("got %+v", counts)
		}
	})
}

func TestWithoutLanesTheNextWaitsForDelivery(t *testing.T) {
	for inOrder, atOnce := range map[bool][]string{true: {"a", "b"}, false: {"a"}} {
		var deliverAt time.Time
		s := &script{inOrder: inOrder, answer: func(Entry) Event { return Event{Kind: Accepted} }, check: func(Entry) Event {
			if time.Now().Before(deliverAt) {
				return Event{}
			}
			return Event{Kind: Delivered}
		}}
		run(t, s, func() {
			deliverAt = time.Now().Add(time.Minute)
			s.add("chat", "a", "b")
			time.Sleep(59 * time.Second)
			s.want(atOnce...)
			time.Sleep(time.Minute)
			s.want("a", "b")
		})
	}
}

func TestACancelWhileSealingWins(t *testing.T) {
	s := &script{answer: func(Entry) Event { return Event{Kind: Delivered} }}
	s.sealing = func(e Entry) {
		if e.ID == "canceled" {
			s.update(func(tx *profile.Tx) { s.Apply(tx, e, Event{Kind: Withdrawn}) })
		}
	}
	run(t, s, func() {
		s.add("chat", "canceled", "kept")
		s.want("kept")
	})
}
