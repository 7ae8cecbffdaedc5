// Package transfer brings a newly linked device the account's contacts, groups, channels and history.
//
// The first device uploads its snapshot to the home relay in numbered, encrypted parts, and the new
// one fetches them in order. Neither waits for the other to be online. Each holds one part in memory
// at a time, and stores how far it is after each.
package transfer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/gaps"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Transfers is what one profile sends and receives.
type Transfers struct {
	*core.Core
	book      *contacts.Book
	snapshots *snapshot.Snapshots
	// gaps brings what is too late for the transfer, and all that a device misses afterwards.
	gaps  *gaps.Filler
	nudge wake.Signal
	// turn is held by whoever works on the transfers.
	turn chan struct{}

	mu      sync.Mutex
	problem error
}

// New registers with the inbox. It starts nothing.
func New(c *core.Core, book *contacts.Book, snapshots *snapshot.Snapshots, filler *gaps.Filler) *Transfers {
	t := &Transfers{Core: c, book: book, snapshots: snapshots, gaps: filler, turn: make(chan struct{}, 1)}
	c.Inbox.Handle(typeStalled, inbox.FromOwnDevice(t.onStalled))
	c.OnDevices(func(tx *profile.Tx, change account.DeviceChange) {
		hideKeys(tx)
		for _, id := range change.Removed {
			sending.Delete(tx, tx.Blind(string(id)))
		}
		tx.OnCommit(t.nudge.Fire)
	})
	return t
}

// Progress is how far a transfer is.
type Progress struct {
	snapshot.Progress
	Sending bool
	// Problem is why the last try failed.
	Problem error
}

// Progress returns the transfer that is under way, if there is one.
func (t *Transfers) Progress(tx *profile.Tx) (Progress, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if in, ok := receiving.Get(tx); ok {
		return Progress{in.Progress, false, t.problem}, true
	}
	for _, out := range t.outgoing(tx) {
		if !out.At.Done {
			return Progress{out.At.Progress, true, t.problem}, true
		}
	}
	return Progress{}, false
}

// Run works on the transfers until ctx ends.
func (t *Transfers) Run(ctx context.Context) {
	for idle := 0; ctx.Err() == nil; idle++ {
		nudged, connected := t.nudge.C(), t.Pool.Changed.C()
		worked, expecting, err := t.work(ctx)
		if worked {
			idle = 0
		}
		wait := wake.Forever
		if err != nil || expecting {
			wait = max(wake.Backoff(idle), protocol.RetryAfter(err))
		}
		if err != nil && protocol.CodeOf(err) == "" {
			nudged = connected
		}
		wake.Sleep(ctx, wait, nudged)
	}
}

// Sync sends all that is left to send, and takes all that has come.
func (t *Transfers) Sync(ctx context.Context) error {
	_, _, err := t.work(ctx)
	if err != nil && ctx.Err() == nil { // the status says so, and messages must go on
		t.Log.Warn("the history transfer failed", "error", session.Explain(err))
	}
	return errors.Join(ctx.Err(), t.gaps.Sync())
}

// work goes on until nothing can be done now. expecting reports whether parts are still to come.
func (t *Transfers) work(ctx context.Context) (worked, expecting bool, err error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return false, false, ctx.Err()
	}
	err = t.Store.Update(t.dropStale)
	for more := true; more && err == nil; worked = worked || more {
		more, err = t.sendNext(ctx)
		if !more && err == nil {
			more, expecting, err = t.receiveNext(ctx)
		}
		t.note(ctx, err)
	}
	return worked, expecting, err
}

func (t *Transfers) note(ctx context.Context, err error) {
	t.mu.Lock()
	changed := ctx.Err() == nil && (err != nil || t.problem != nil)
	if changed {
		t.problem = err
	}
	t.mu.Unlock()
	if changed {
		t.Committed.Fire()
	}
}

// longest is how long a transfer may stand still before it is given up. A relay keeps parts about as long.
const longest = 31 * 24 * time.Hour
