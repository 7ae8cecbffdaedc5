// Package upkeep is the work on an open profile that needs no network.
package upkeep

import (
	"context"
	"maps"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// upkeepPause lets commits gather between rounds, and leaves a short command alone.
	upkeepPause = 250 * time.Millisecond
	// longestNap bounds a wait for an expiry, as timers stand still while a computer sleeps.
	longestNap  = time.Minute
	expiryBatch = 500
)

// Job is one round of work. It returns how long it is until the next is due without a commit.
type Job func(context.Context) (time.Duration, error)

// Upkeep looks after one profile's store.
type Upkeep struct {
	*core.Core
	redactors   outbox.Redactors
	beforeScrub func() error
	// scrubAt is zero while nothing has been seen to need scrubbing.
	scrubAt time.Time
}

// New returns the upkeep. beforeScrub runs ahead of each scrub, for what is kept outside the store.
func New(c *core.Core, beforeScrub func() error, redactors ...outbox.Redactors) *Upkeep {
	u := &Upkeep{Core: c, beforeScrub: beforeScrub, redactors: outbox.Redactors{}}
	for _, more := range redactors {
		maps.Copy(u.redactors, more)
	}
	return u
}

// Jobs erase expired messages, scrub the files, index for search and threads, and re-encrypt after a change of key.
func (u *Upkeep) Jobs() []Job {
	return []Job{
		u.Expire, u.scrubSoon,
		func(ctx context.Context) (time.Duration, error) { return wake.Forever, history.Index(ctx, u.Store) },
		func(ctx context.Context) (time.Duration, error) {
			return wake.Forever, history.CompleteLists(ctx, u.Store)
		},
		func(ctx context.Context) (time.Duration, error) { return wake.Forever, u.Rekey(ctx) },
	}
}

// Repeat runs a job after commits, and when the time that it returned has passed, until ctx ends.
func (u *Upkeep) Repeat(ctx context.Context, job Job) {
	for wake.Sleep(ctx, upkeepPause, nil) {
		committed := u.Committed.C()
		wait, err := job(ctx)
		if err != nil && ctx.Err() == nil {
			u.Log.Error("the upkeep of the history failed", "error", err)
			wait, committed = wake.MaxBackoff, nil
		}
		wake.Sleep(ctx, wait, committed)
	}
}

// Expire erases the messages whose time has passed, and returns how long it is until there may be more to erase.
func (u *Upkeep) Expire(ctx context.Context) (time.Duration, error) {
	for ctx.Err() == nil {
		next, err := profile.Read(u.Store, func(tx *profile.Tx) time.Time {
			_, at := history.NextExpiry(tx)
			return at
		})
		now := u.Now()
		switch {
		case err != nil || next.IsZero():
			return wake.Forever, err
		case next.After(now):
			return min(next.Sub(now), longestNap), nil
		}
		if err := u.Store.Update(func(tx *profile.Tx) error { expireDue(tx, now); return nil }); err != nil {
			return 0, err
		}
	}
	return 0, ctx.Err()
}

// expireDue spares a message that has not left this device yet.
func expireDue(tx *profile.Tx, now time.Time) {
	for range expiryBatch {
		id, at := history.NextExpiry(tx)
		if at.IsZero() || at.After(now) {
			return
		}
		entry, sending := outbox.Get(tx, id)
		outbox.Forget(tx, entry)
		history.Expire(tx, sending && !entry.State.Final() && entry.State != outbox.RelayAccepted, now)
	}
}
