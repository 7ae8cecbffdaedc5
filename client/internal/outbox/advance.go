package outbox

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// progress is the outcome of one round of a lane.
type progress struct {
	empty bool // the lane has no entry
	moved bool // its first entry has left it
	wait  time.Duration
}

// next returns a chat's first unsent entry, or nil. behind reports whether it would overtake an earlier
// one that a relay without lanes has not delivered yet.
func (o *Outbox) next(tx *profile.Tx, chat string) (_ *Entry, behind bool) {
	e, found := head(tx, unsent, chat)
	if !found {
		return nil, false
	}
	ahead, ok := head(tx, accepted, chat)
	return &e, ok && !ahead.Attempt.InOrder && ahead.Number < e.Number && e.State == Queued && ahead.Attempt.Relay.ID == o.home.HomeID()
}

// advance takes a chat's first unsent entry as far as it will go.
func (o *Outbox) advance(ctx context.Context, chat string) (progress, error) {
	var first *Entry
	var behind bool
	err := o.store.View(func(tx *profile.Tx) error {
		first, behind = o.next(tx, chat)
		return nil
	})
	if err != nil || first == nil || behind || ctx.Err() != nil {
		return progress{empty: err == nil && first == nil}, err
	}
	e := *first
	ev, overdue := o.overdue(ctx, e)
	switch carrier := o.carriers[e.Kind]; {
	case overdue:
	case e.State == Submitting: // the outcome of its last try could not be stored
		ev = interrupted
	case e.State == SubmissionUnknown:
		ev = carrier.Submit(ctx, e)
	default:
		for _, prepare := range o.beforeSeal {
			if ev.Kind == 0 {
				ev = prepare(ctx, e)
			}
		}
		if ev.Kind == 0 {
			ev = carrier.Seal(ctx, e)
		}
		if ev.Kind != Sealed {
			break
		}
		sealed, err := o.settle(e, ev)
		if err != nil || sealed.State != Submitting { // a cancel has won, or sealing failed
			return progress{moved: err == nil && sealed.lane() != unsent}, err
		}
		e, ev = sealed, carrier.Submit(ctx, sealed)
	}
	if ctx.Err() != nil && (ev.Kind == Held || ev.Kind == NoAnswer) {
		if e.State != Submitting {
			return progress{}, nil
		}
		ev.Reason = interrupted.Reason
	}
	e, err = o.settle(e, ev)
	return progress{moved: err == nil && e.lane() != unsent, wait: ev.Wait}, err
}
