package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// lateAfter is how long something may wait before its recipient is looked for. Further looks
	// grow rarer, up to lookAgain.
	lateAfter = 3 * time.Second
	lookAgain = 2 * time.Minute
)

// unreached holds the people for whom something waits, and whom the home relay cannot reach.
type unreached struct {
	mu     sync.Mutex
	people map[protocol.AccountID]contacts.Why
}

// Unreached says why each person for whom something waits cannot be reached. The map is not to be changed.
func (e *Engine) Unreached() map[protocol.AccountID]contacts.Why {
	e.unreached.mu.Lock()
	defer e.unreached.mu.Unlock()
	return e.unreached.people
}

// awaited lists the people for whom something has been waiting since before a time.
func (e *Engine) awaited(since time.Time) (people []protocol.AccountID) {
	waiting, _ := profile.Read(e.Store, outbox.Waiting) // a store that fails has its own report
	for _, entry := range waiting {
		if id := protocol.AccountID(entry.Chat); entry.Kind == history.Direct && id != e.Account && !entry.QueuedAt.After(since) && !slices.Contains(people, id) {
			// A receipt that waits is not worth a word, but a message behind it is.
			if visible, _ := profile.Read(e.Store, func(tx *profile.Tx) bool { return outbox.Shows(tx, entry.Chat) }); visible {
				people = append(people, id)
			}
		}
	}
	return people
}

// Awaits reports whether something waits for another person.
func (e *Engine) Awaits() bool { return len(e.awaited(e.Now())) > 0 }

func (e *Engine) followUnreached(ctx context.Context) {
	for wait := lateAfter; ctx.Err() == nil; {
		committed, peers := e.Committed.C(), e.peersChanged.C()
		counts, _ := profile.Read(e.Store, outbox.GetCounts)
		if counts.Unsent+counts.Accepted == 0 {
			e.setUnreached(nil)
			if wait = lateAfter; wake.Sleep(ctx, wake.Forever, committed) {
				wake.Sleep(ctx, lateAfter, nil)
			}
			continue
		}
		e.LookForAwaited(ctx, lateAfter)
		if wait = min(2*wait, lookAgain); e.awaitNews(ctx, wait, counts, peers) {
			wait = lateAfter / 2
			e.forgetServed()
		}
		wake.Sleep(ctx, time.Second, nil)
	}
}

// awaitNews waits a while, or until peers fires. It reports whether the outbox's counts changed first.
func (e *Engine) awaitNews(ctx context.Context, wait time.Duration, counts outbox.Counts, peers <-chan struct{}) bool {
	for over := time.After(wait); ; {
		committed := e.Committed.C()
		if now, _ := profile.Read(e.Store, outbox.GetCounts); now != counts {
			return true
		}
		select {
		case <-committed:
			continue
		case <-peers:
		case <-over:
		case <-ctx.Done():
		}
		return false
	}
}

// forgetServed drops those for whom nothing waits any more.
func (e *Engine) forgetServed() {
	if people := maps.Clone(e.Unreached()); len(people) > 0 {
		awaited := e.awaited(e.Now())
		maps.DeleteFunc(people, func(id protocol.AccountID, _ contacts.Why) bool { return !slices.Contains(awaited, id) })
		e.setUnreached(people)
	}
}

// LookForAwaited asks the home relay whether it can reach those for whom something has waited so long.
func (e *Engine) LookForAwaited(ctx context.Context, waited time.Duration) {
	people := map[protocol.AccountID]contacts.Why{}
	if home := e.Pool.State(e.Standing().Home.ID).Conn; home != nil && home.Descriptor.Has(protocol.CapIntroduce) {
		var mu sync.Mutex
		var calls errgroup.Group
		calls.SetLimit(8)
		for _, id := range e.awaited(e.Now().Add(-waited)) {
			calls.Go(func() error {
				_ = e.Contacts.Introduce(ctx, id) // word of a move may have come since; the next call shows a failure
				_, err := session.Call[protocol.None](ctx, home, protocol.AccountReach, protocol.AccountParams{Account: id})
				if code := protocol.CodeOf(err); code != protocol.TemporarilyUnavailable && code != protocol.NotFound && !code.Routing() {
					return nil
				}
				_ = e.Contacts.IntroduceNext(ctx, id) // the next look tries again
				return e.Store.View(func(tx *profile.Tx) error {
					mu.Lock()
					defer mu.Unlock()
					people[id] = e.Contacts.Why(tx, id)
					return nil
				})
			})
		}
		_ = calls.Wait() // as in awaited
	}
	if ctx.Err() == nil {
		e.setUnreached(people)
	}
}

// setUnreached reports the chats whose note changes.
func (e *Engine) setUnreached(people map[protocol.AccountID]contacts.Why) {
	e.unreached.mu.Lock()
	before := e.unreached.people
	e.unreached.people = people
	e.unreached.mu.Unlock()
	if maps.Equal(before, people) {
		return
	}
	_ = e.Store.Update(func(tx *profile.Tx) error { // or the note shows with the chat's next change
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(people))))) {
			if before[id] != people[id] {
				history.Log(tx, history.Change{Type: history.ChatChanged, Chat: string(id)})
			}
		}
		return nil
	})
}

// Alone reports whether the account lives on the embedded relay, and that has failed to reach every
// relay that it deals with.
func (e *Engine) Alone() (alone bool) {
	e.embedded.use(func(r embedding.Relay) {
		peers := r.Peers()
		alone = e.Standing().Home.Embedded && len(peers) > 0 && !slices.ContainsFunc(peers, func(p embedding.Peer) bool { return p.Err == nil })
	})
	return alone
}
