package engine

import (
	"context"
	"time"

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

// StartUpkeep erases the messages whose time has passed. From then on, online or not, it goes on
// doing so, scrubs the files, and keeps the search index up to date.
func (e *Engine) StartUpkeep() {
	if _, err := e.expire(e.ctx); err != nil { // a full disk must not keep the user from reading
		e.Log.Error("erasing expired messages failed", "error", err)
	}
	e.upkeep(e.expire)
	e.upkeep(e.scrubSoon)
	e.upkeep(func(ctx context.Context) (time.Duration, error) { return wake.Forever, history.Index(ctx, e.Store) })
}

// upkeep runs round after commits, and when the time that it returned has passed.
func (e *Engine) upkeep(round func(context.Context) (time.Duration, error)) {
	e.workers.Go(func() {
		for wake.Sleep(e.ctx, upkeepPause, nil) {
			committed := e.Committed.C()
			wait, err := round(e.ctx)
			if err != nil && e.ctx.Err() == nil {
				e.Log.Error("the upkeep of the history failed", "error", err)
				wait, committed = wake.MaxBackoff, nil
			}
			wake.Sleep(e.ctx, wait, committed)
		}
	})
}

// expire returns how long it is until there may be more to erase.
func (e *Engine) expire(ctx context.Context) (time.Duration, error) {
	for ctx.Err() == nil {
		next, err := profile.Read(e.Store, func(tx *profile.Tx) time.Time {
			_, at := history.NextExpiry(tx)
			return at
		})
		now := e.Now()
		switch {
		case err != nil || next.IsZero():
			return wake.Forever, err
		case next.After(now):
			return min(next.Sub(now), longestNap), nil
		}
		if err := e.Store.Update(func(tx *profile.Tx) error { expireDue(tx, now); return nil }); err != nil {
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
