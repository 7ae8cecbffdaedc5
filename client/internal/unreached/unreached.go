// Package unreached finds out who cannot be reached while something waits for them, and why.
package unreached

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// lateAfter is how long something may wait before its recipient is looked for. Further looks
	// grow rarer, up to lookAgain.
	lateAfter = 3 * time.Second
	lookAgain = 2 * time.Minute
)

// Tracker holds the people for whom something waits, and whom the home relay cannot reach.
type Tracker struct {
	*core.Core
	resolver     *contacts.Resolver
	peersChanged *wake.Signal

	mu     sync.Mutex
	people map[protocol.AccountID]contacts.Why
}

// New returns a tracker, which looks again whenever peersChanged fires.
func New(c *core.Core, resolver *contacts.Resolver, peersChanged *wake.Signal) *Tracker {
	return &Tracker{Core: c, resolver: resolver, peersChanged: peersChanged}
}

// Note says why a chat's other side cannot be reached, and what would work, or is empty.
func (t *Tracker) Note(tx *profile.Tx, chat string) string {
	why, unreached := t.People()[protocol.AccountID(chat)]
	if !unreached {
		return ""
	}
	return why.Of(contacts.NameOf(tx, protocol.AccountID(chat), "")) + "; " + why.Hint
}

// People says why each person for whom something waits cannot be reached. The map is not to be changed.
func (t *Tracker) People() map[protocol.AccountID]contacts.Why {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.people
}

// awaited lists the people for whom something has been waiting since before a time.
func (t *Tracker) awaited(since time.Time) (people []protocol.AccountID) {
	waiting, _ := profile.Read(t.Store, outbox.Waiting) // a store that fails has its own report
	for _, entry := range waiting {
		if id := protocol.AccountID(entry.Chat); entry.Kind == history.Direct && id != t.Account && !entry.QueuedAt.After(since) && !slices.Contains(people, id) {
			// A receipt that waits is not worth a word, but a message behind it is.
			if visible, _ := profile.Read(t.Store, func(tx *profile.Tx) bool { return outbox.Shows(tx, entry.Chat) }); visible {
				people = append(people, id)
			}
		}
	}
	return people
}

// Awaits reports whether something waits for another person.
func (t *Tracker) Awaits() bool { return len(t.awaited(t.Now())) > 0 }

// Run looks for those who keep something waiting, until ctx ends.
func (t *Tracker) Run(ctx context.Context) {
	for wait := lateAfter; ctx.Err() == nil; {
		committed, peers := t.Committed.C(), t.peersChanged.C()
		counts, _ := profile.Read(t.Store, outbox.GetCounts)
		if counts.Unsent+counts.Accepted == 0 {
			t.setUnreached(nil)
			wait = lateAfter
			if wake.Sleep(ctx, wake.Forever, committed) {
				wake.Sleep(ctx, lateAfter, nil)
			}
			continue
		}
		t.LookForAwaited(ctx, lateAfter)
		wait = min(2*wait, lookAgain)
		if t.awaitNews(ctx, wait, counts, peers) {
			wait = lateAfter / 2
			t.forgetServed()
		}
		wake.Sleep(ctx, time.Second, nil)
	}
}

// awaitNews waits a while, or until peers fires. It reports whether the outbox's counts changed first.
func (t *Tracker) awaitNews(ctx context.Context, wait time.Duration, counts outbox.Counts, peers <-chan struct{}) bool {
	for over := time.After(wait); ; {
		committed := t.Committed.C()
		if now, _ := profile.Read(t.Store, outbox.GetCounts); now != counts {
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
func (t *Tracker) forgetServed() {
	if people := maps.Clone(t.People()); len(people) > 0 {
		awaited := t.awaited(t.Now())
		maps.DeleteFunc(people, func(id protocol.AccountID, _ contacts.Why) bool { return !slices.Contains(awaited, id) })
		t.setUnreached(people)
	}
}

// LookForAwaited asks the home relay whether it can reach those for whom something has waited so long.
func (t *Tracker) LookForAwaited(ctx context.Context, waited time.Duration) {
	people := map[protocol.AccountID]contacts.Why{}
	if home := t.Pool.State(t.State().Home.ID).Conn; home != nil && home.Descriptor.Has(protocol.CapIntroduce) {
		var mu sync.Mutex
		var calls errgroup.Group
		calls.SetLimit(8)
		for _, id := range t.awaited(t.Now().Add(-waited)) {
			calls.Go(func() error {
				_ = t.resolver.Introduce(ctx, id) // word of a move may have come since; the next call shows a failure
				_, err := session.Call[protocol.None](ctx, home, protocol.AccountReach, protocol.AccountParams{Account: id})
				if code := protocol.CodeOf(err); code != protocol.TemporarilyUnavailable && code != protocol.NotFound && !code.Routing() {
					return nil
				}
				_ = t.resolver.IntroduceNext(ctx, id) // the next look tries again
				return t.Store.View(func(tx *profile.Tx) error {
					mu.Lock()
					defer mu.Unlock()
					people[id] = t.resolver.Why(tx, id)
					return nil
				})
			})
		}
		_ = calls.Wait() // as in awaited
	}
	if ctx.Err() == nil {
		t.setUnreached(people)
	}
}

// setUnreached reports the chats whose note changes.
func (t *Tracker) setUnreached(people map[protocol.AccountID]contacts.Why) {
	t.mu.Lock()
	before := t.people
	t.people = people
	t.mu.Unlock()
	if maps.Equal(before, people) {
		return
	}
	_ = t.Store.Update(func(tx *profile.Tx) error { // or the note shows with the chat's next change
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(people))))) {
			if before[id] != people[id] {
				history.Log(tx, history.Change{Type: history.ChatChanged, Chat: string(id)})
			}
		}
		return nil
	})
}
