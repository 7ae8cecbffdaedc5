package outbox

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// MaxAge is how long an entry is tried.
const MaxAge = 30 * 24 * time.Hour

// clockChecked is a recent time that a relay agreed with. No entry is dated before it, so one that
// was written while the clock was far behind does not expire when the clock is put right.
const clockChecked = profile.Cell[time.Time]("outbox_clock")

// ClockChecked records that a relay has just agreed with the clock.
func (o *Outbox) ClockChecked(tx *profile.Tx) {
	if last, _ := clockChecked.Get(tx); o.now().Sub(last).Abs() > 24*time.Hour {
		clockChecked.Put(tx, o.now())
	}
}

// overdue returns the event that ends an entry whose time is up. A wrong clock ends none.
func (o *Outbox) overdue(ctx context.Context, e Entry) (Event, bool) {
	ev := expiry(e, o.now())
	if ev.Kind == 0 || o.home.ClockWrong(ctx) || ctx.Err() != nil {
		return Event{}, false
	}
	return ev, true
}

// expiry returns the zero event for an entry that still has time.
func expiry(e Entry, now time.Time) Event {
	switch {
	case now.Sub(e.QueuedAt) >= MaxAge:
		return Event{Kind: Lost, Reason: "it could not be delivered in 30 days"}
	case e.Attempt != nil && !now.Before(e.Attempt.Deadline):
		return Event{Kind: Lost, Reason: "the relay never confirmed it"}
	}
	return Event{}
}
