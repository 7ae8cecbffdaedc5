// Package backlog gives a group's newcomers what was written before they joined, and those who follow a
// move what was said meanwhile.
//
// The device that approved them uploads a bundle to the host, and offers its key in the group. A
// newcomer who gets none asks, and the members answer in turn until one has. Reading the timeline
// notes what is owed, so that is found again after a kill.
package backlog

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/bundle"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// atOnce is how many groups are worked on side by side.
	atOnce = 4
	// exitPatience is how long a process that is about to exit goes on giving.
	exitPatience = 20 * time.Second
)

// Backlog gives and takes history in one profile's groups.
type Backlog struct {
	*core.Core
	groups *groups.Groups
	taker  *bundle.Taker
	// arriving reports whether this device's own first copy of the history is still to come.
	arriving func(*profile.Tx) bool
	changed  wake.Signal

	mu    sync.Mutex
	turns map[group.ID]*wake.Turn
	// offered has the outbox entry of this process's last offer in each group.
	offered map[group.ID]string
}

// New registers with the groups. It starts nothing.
func New(c *core.Core, m *groups.Groups, arriving func(*profile.Tx) bool) *Backlog {
	b := &Backlog{Core: c, groups: m, taker: bundle.NewTaker(m), arriving: arriving, turns: map[group.ID]*wake.Turn{}, offered: map[group.ID]string{}}
	m.Observers.OnOperation(b.onOperation)
	m.Observers.Handle(typeOffer, b.onOffer)
	m.Observers.HandleUnlocked(typeRequest, b.onRequest)
	m.Observers.HandleUnlocked(typeTaken, b.onTaken)
	return b
}

// Run does each thing when it is due, until ctx ends.
func (b *Backlog) Run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		changed := b.changed.C()
		next, err := b.pass(ctx, false)
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			b.Log.Warn("history for a newcomer was not passed on", "error", err)
			failures++
			next = min(next, time.Second<<min(failures, 8))
		}
		wake.Sleep(ctx, next, changed)
	}
}

// Sync does what is due, and answers requests without waiting for this member's turn. A host that fails is tried again next time.
func (b *Backlog) Sync(ctx context.Context) error {
	if _, err := b.pass(ctx, true); err != nil {
		b.Log.Warn("history for a newcomer was not passed on", "error", err)
	}
	return ctx.Err()
}

// Finish gives what is owed on the hosts that are connected, for a process that is about to exit.
func (b *Backlog) Finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, exitPatience)
	defer cancel()
	// Another feature may approve somebody meanwhile.
	for first := true; ctx.Err() == nil; first = false {
		owing, err := profile.Read(b.Store, b.owingNow)
		if err != nil || len(owing) == 0 && !first {
			return
		}
		err = b.visitAll(ctx, owing, false)
		sent := b.Committed.Until(ctx, func() (bool, error) { return profile.Read(b.Store, b.offersSent) })
		if err != nil || sent != nil {
			return // the next start does what is left
		}
	}
}

func (b *Backlog) connected(tx *profile.Tx, id group.ID) bool {
	g, err := groups.Get(tx, id)
	return err == nil && b.Pool.State(g.Host.ID).Conn != nil
}

// owingNow lists the groups in which an offer is due and can be made.
func (b *Backlog) owingNow(tx *profile.Tx) (ids []group.ID) {
	for _, s := range states.Scan(tx, profile.Range{}) {
		if len(b.owed(tx, s, false)) > 0 && b.connected(tx, s.Group) {
			ids = append(ids, s.Group)
		}
	}
	return ids
}

// offersSent reports whether this process's offers have gone out, or are held up.
func (b *Backlog) offersSent(tx *profile.Tx) bool {
	b.mu.Lock()
	offered := maps.Clone(b.offered)
	b.mu.Unlock()
	for id, entry := range offered {
		if e, ok := outbox.Get(tx, entry); ok && !e.State.Final() && e.Reason == "" && b.connected(tx, id) {
			return false
		}
	}
	return true
}

// pass visits the groups in which something is due, and returns how long it is until more will be.
func (b *Backlog) pass(ctx context.Context, hurry bool) (next time.Duration, err error) {
	var due []group.ID
	next = wake.Forever
	err = b.Store.View(func(tx *profile.Tx) error {
		now := b.Now()
		for _, s := range states.Scan(tx, profile.Range{}) {
			if wait := b.nextDue(tx, s, hurry).Sub(now); wait > 0 {
				next = min(next, wait)
			} else {
				due = append(due, s.Group)
			}
		}
		return nil
	})
	return next, errors.Join(err, b.visitAll(ctx, due, hurry))
}

func (b *Backlog) visitAll(ctx context.Context, ids []group.ID, hurry bool) error {
	var visits errgroup.Group
	visits.SetLimit(atOnce)
	for _, id := range ids {
		visits.Go(func() error { return b.visit(ctx, id, hurry) })
	}
	return visits.Wait()
}

// visit does all that is due in one group.
func (b *Backlog) visit(ctx context.Context, id group.ID, hurry bool) error {
	b.mu.Lock()
	if b.turns[id] == nil {
		b.turns[id] = new(wake.Turn)
	}
	turn := b.turns[id]
	b.mu.Unlock()
	if err := turn.Take(ctx); err != nil {
		return err
	}
	defer turn.Release()
	var active bool
	err := b.update(id, func(tx *profile.Tx, s *state) error {
		b.dropMoot(tx, s)
		active = s.Want != nil && !s.Want.due().After(b.Now()) || len(b.owed(tx, *s, hurry)) > 0
		return nil
	})
	if err == nil && active {
		err = b.exchange(ctx, id, hurry)
	}
	return errors.Join(err, b.removeUploads(ctx, id))
}

// exchange first reads the group to its end, which may bring a deletion, or another member's answer.
func (b *Backlog) exchange(ctx context.Context, id group.ID, hurry bool) error {
	g, conn, err := groups.Current(ctx, b.groups, id)
	if err == nil {
		err = b.take(ctx, g, conn)
	}
	if err == nil {
		err = b.give(ctx, g, conn, hurry)
	}
	return err
}
