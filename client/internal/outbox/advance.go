package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// progress is the outcome of one round of a lane.
type progress struct {
	empty bool // the lane has no entry
	moved bool // its first entry has left it
	wait  time.Duration
	// sent is how many entries were submitted, and taken how many of those the relay has.
	sent, taken int
}

// advance takes a window of a chat's first unsent entries as far as it will go.
func (o *Outbox) advance(ctx context.Context, chat string, limit int) (progress, error) {
	var window []Entry
	var behind bool
	err := o.store.View(func(tx *profile.Tx) error {
		window, behind = o.window(tx, chat, limit)
		return nil
	})
	if err != nil || window == nil || behind || ctx.Err() != nil {
		return progress{empty: err == nil && window == nil}, err
	}
	if ev, overdue := o.overdue(ctx, window[0]); overdue {
		return o.settle(ctx, window, ev)
	}
	switch window[0].State {
	case Submitting: // the outcome of their last try could not be stored
		return o.settle(ctx, window, slices.Repeat([]Event{interrupted}, len(window))...)
	case SubmissionUnknown:
		return o.submit(ctx, window)
	}
	return o.sealAndSubmit(ctx, window, o.prepare(ctx, window))
}

// sealAndSubmit goes on from what a carrier has said of a queued window.
func (o *Outbox) sealAndSubmit(ctx context.Context, window []Entry, events []Event) (progress, error) {
	if events[0].Kind != Sealed {
		return o.settle(ctx, window, events[0])
	}
	sealed, err := o.seal(window, events)
	if len(sealed) > 0 {
		return o.submit(ctx, sealed)
	}
	if unsealable, ok := errors.AsType[sealError](err); ok {
		return o.settle(ctx, window, Unsealed(unsealable.error))
	}
	return progress{moved: err == nil}, err // a cancel has won
}

// prepare does the part of sealing that comes before its transaction.
func (o *Outbox) prepare(ctx context.Context, window []Entry) []Event {
	for _, before := range o.beforeSeal {
		if ev := before(ctx, window[0]); ev.Kind != 0 {
			return []Event{ev}
		}
	}
	return o.carriers[window[0].Kind].Seal(ctx, window)
}

// sealError is the error of an [Event.Seal].
type sealError struct{ error }

// seal stores the attempts of a window in one commit, and returns the entries that are now Submitting.
// The window ends before one that cannot be sealed, which is an error only if it is the first.
func (o *Outbox) seal(window []Entry, events []Event) (sealed []Entry, err error) {
	var reached int
	err = o.store.Update(func(tx *profile.Tx) (err error) {
		size := 0
		for i, ev := range events {
			if ev.Kind != Sealed || size >= windowBytes {
				break
			}
			e, ok := current(tx, window[i])
			if !ok || e.State.Final() { // a cancel has won
				continue
			}
			e, err = o.sealOne(tx, e, ev)
			if err != nil {
				reached = i
				return err
			}
			sealed, size = append(sealed, e), size+len(e.Attempt.Request)
		}
		return nil
	})
	switch {
	case reached > 0:
		return o.seal(window, events[:reached])
	case err != nil:
		return nil, err
	}
	return sealed, nil
}

// sealOne applies a Sealed event. Its error is a [sealError], after which tx must not commit.
func (o *Outbox) sealOne(tx *profile.Tx, e Entry, ev Event) (_ Entry, err error) {
	if ev.Seal != nil {
		ev.Attempt, err = ev.Seal(tx)
	}
	if err != nil {
		return e, sealError{err}
	}
	return o.Apply(tx, e, ev), nil
}

// submit sends a sealed window, and stores the outcome in one commit.
func (o *Outbox) submit(ctx context.Context, window []Entry) (progress, error) {
	events := o.carriers[window[0].Kind].Submit(ctx, window)
	taken := slices.IndexFunc(events, func(ev Event) bool { return ev.Kind != Accepted && ev.Kind != Delivered })
	if taken < 0 {
		taken = len(events)
	}
	var rest Event
	if last := events[len(events)-1]; last.Kind == NoAnswer {
		rest = Event{Kind: NoAnswer, Reason: last.Reason}
	} else if window[0].State == Submitting { // no other call has carried them
		rest = Event{Kind: Held}
	}
	step, err := o.settle(ctx, window, append(events, slices.Repeat([]Event{rest}, len(window)-len(events))...)...)
	step.sent, step.taken = len(window), taken
	return step, err
}

// settle applies an event to each of a window's first entries, but for those that have moved on meanwhile.
func (o *Outbox) settle(ctx context.Context, window []Entry, events ...Event) (step progress, err error) {
	err = o.store.Update(func(tx *profile.Tx) error {
		for i, ev := range events {
			if ctx.Err() != nil && (ev.Kind == Held || ev.Kind == NoAnswer) {
				if window[i].State != Submitting {
					continue
				}
				ev.Reason = interrupted.Reason
			}
			if ev.Record != nil {
				ev.Record(tx)
			}
			e, ok := current(tx, window[i])
			if ok {
				e = o.Apply(tx, e, ev)
			}
			step.moved = step.moved || i == 0 && e.lane() != unsent
			step.wait = max(step.wait, ev.Wait)
		}
		return nil
	})
	step.moved = step.moved && err == nil
	return step, err
}

// current returns an entry as it is now, and whether it still has the same place and attempt.
func current(tx *profile.Tx, was Entry) (Entry, bool) {
	e, ok := Get(tx, was.ID)
	return e, ok && e.Number == was.Number && e.attemptID() == was.attemptID()
}
