package outbox

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

func (s *script) express(id string) {
	e := Entry{ID: id, Chat: "chat", Kind: history.Direct}
	if err := s.Express(e, func(tx *profile.Tx) error { s.Add(tx, e); return nil }); err != nil {
		s.t.Error(err)
	}
}

func (s *script) stored(id string) (e Entry) {
	s.update(func(tx *profile.Tx) { e, _ = Get(tx, id) })
	return e
}

func delivered(Entry) Event { return Event{Kind: Delivered} }

func TestExpressCommitsBeforeItSends(t *testing.T) {
	for name, c := range map[string]struct {
		lookup  time.Duration
		commits int32
	}{"a ready carrier": {0, 1}, "one that asks the network": {time.Minute, 2}} {
		t.Run(name, func(t *testing.T) {
			var commits, prepared atomic.Int32
			s := &script{sealing: func(Entry) { prepared.Add(1); time.Sleep(c.lookup) }}
			s.answer = func(e Entry) Event {
				if stored := s.stored(e.ID); commits.Load() != c.commits || stored.attemptID() != e.Attempt.ID {
					t.Errorf("sent after %d commits, and stored as %+v", commits.Load(), stored)
				}
				return delivered(e)
			}
			run(t, s, func() {
				s.store.AfterCommit = func(error) { commits.Add(1) }
				start := time.Now()
				s.express("a")
				if waited := time.Since(start); waited > expressPatience {
					t.Errorf("queueing waited for %v", waited)
				}
				time.Sleep(time.Hour)
				s.want("a")
				if len(s.sent) != 1 || prepared.Load() != 1 {
					t.Errorf("prepared %d times, and sent %d", prepared.Load(), len(s.sent))
				}
			})
		})
	}
}

func TestExpressOvertakesNothing(t *testing.T) {
	s := &script{answer: delivered}
	s.sealing = func(e Entry) {
		if e.ID == "b" && e.Number == 0 {
			s.add("chat", "a")
		}
	}
	run(t, s, func() {
		s.express("b")
		s.express("c")
		s.want("a", "b", "c")
	})
}

func TestExpressWaitsBehindARelayWithoutLanes(t *testing.T) {
	s := &script{answer: func(Entry) Event { return Event{Kind: Accepted} }, check: func(Entry) Event { return Event{} }}
	run(t, s, func() {
		s.express("a")
		s.want("a")
		s.express("b")
		s.want("a")
	})
}

func TestExpressSendsNothingThatIsNotStored(t *testing.T) {
	s := &script{answer: delivered}
	run(t, s, func() {
		full := errors.New("the disk is full")
		s.store.BeforeCommit = func() error { return full }
		e := Entry{ID: "a", Chat: "chat", Kind: history.Direct}
		if err := s.Express(e, func(tx *profile.Tx) error { s.Add(tx, e); return nil }); !errors.Is(err, full) {
			t.Errorf("got %v", err)
		}
		s.want()
		s.store.BeforeCommit = nil
		s.express("b")
		s.want("b")
	})
}

// unsealable is a carrier that fails inside the transaction.
type unsealable struct{ *script }

func (unsealable) Seal(context.Context, []Entry) []Event {
	return []Event{{Kind: Sealed, Seal: func(*profile.Tx) (*Attempt, error) { return nil, errors.New("the devices have changed") }}}
}

func TestExpressQueuesWhatItCannotSeal(t *testing.T) {
	s := &script{answer: delivered}
	run(t, s, func() {
		s.Register(history.Direct, unsealable{s})
		s.express("a")
		synctest.Wait()
		if e := s.stored("a"); e.State != Queued || e.Reason == "" {
			t.Errorf("stored as %+v", e)
		}
		s.want()
	})
}
