package outbox

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

// pushedPoll is how often results that a relay announces are asked for all the same, in case an
// announcement was lost. They are also asked for on every new connection.
const pushedPoll = time.Minute

// confirm asks what became of accepted entries, until ctx ends.
func (o *Outbox) confirm(ctx context.Context) {
	for rounds := 0; ctx.Err() == nil; rounds++ {
		nudged := o.begin(&o.checks)
		wait := pushedPoll
		if poll, err := o.checkAll(ctx); poll || err != nil {
			wait = wake.Backoff(rounds)
		}
		if o.rest(ctx, &o.checks, wait, nudged) {
			rounds = -1
		}
	}
}

// checkAll goes through the accepted entries once. poll reports whether one is left whose result
// will not be announced.
func (o *Outbox) checkAll(ctx context.Context) (poll bool, err error) {
	var after profile.Key
	var waiting Entry // the last that had no result
	for ctx.Err() == nil {
		var e Entry
		if err := o.store.View(func(tx *profile.Tx) error {
			var id string
			after, id = accepted.First(tx, profile.Range{Beyond: after})
			e, _ = Get(tx, id)
			return nil
		}); err != nil || after == nil {
			return poll, err
		}
		// In an ordered lane, nothing behind an undelivered entry has a result either.
		if e.Chat == waiting.Chat && e.Number > waiting.Number && e.Attempt.InOrder && e.Attempt.Relay.ID == waiting.Attempt.Relay.ID {
			continue
		}
		var ev Event
		if checker, ok := o.carriers[e.Kind].(Checker); ok {
			ev = checker.Check(ctx, e)
		}
		if ev.Kind == 0 {
			ev, _ = o.overdue(ctx, e)
		}
		if ev.Kind == 0 {
			waiting, poll = e, poll || !e.Attempt.Pushed || e.Attempt.Relay.ID != o.home.HomeID()
		} else if _, err := o.settle(ctx, []Entry{e}, ev); err != nil {
			return poll, err
		}
	}
	return poll, nil
}
