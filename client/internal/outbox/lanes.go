package outbox

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

// lane is the worker of one chat, so that a stuck chat holds up no other. It exists while the chat
// has unsent entries. The outbox's lock guards its fields.
type lane struct {
	nudge wake.Signal
	// dirty is set when there may be work that the worker has not seen; resting, while it sleeps.
	dirty, resting bool
}

func (l *lane) wake() {
	l.dirty, l.resting = true, false
	l.nudge.Fire()
}

// Run sends until ctx ends, and returns once the outcome of every submission is stored.
func (o *Outbox) Run(ctx context.Context) {
	o.mu.Lock()
	o.ctx = ctx
	o.mu.Unlock()
	o.Wake()
	o.confirm(ctx)
	o.mu.Lock()
	o.ctx = nil
	o.mu.Unlock()
	o.running.Wait()
}

// Wake ends every back-off but a relay's retry_after.
func (o *Outbox) Wake() {
	list, err := profile.Read(o.store, heads)
	if err != nil {
		o.log.Error("reading the outbox failed", "error", err)
	}
	for _, e := range list {
		o.start(e.Chat, true)
	}
	o.checkSoon()
}

// WakeChat ends one chat's back-off once tx has committed.
func (o *Outbox) WakeChat(tx *profile.Tx, chat string) { tx.OnCommit(func() { o.start(chat, true) }) }

func (o *Outbox) checkSoon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.checks.wake()
}

// start makes sure that a chat has a worker. If now, it also ends that worker's back-off.
func (o *Outbox) start(chat string, now bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch l := o.lanes[chat]; {
	case o.ctx == nil:
	case l == nil:
		o.open(chat, nil)
	case now:
		l.wake()
	default:
		l.dirty = true
	}
}

// round is one turn of a lane's worker.
type round func(context.Context) (progress, error)

// startWith gives a chat a worker whose first round is this one. It reports false if the chat has a
// worker, or the outbox is not running.
func (o *Outbox) startWith(chat string, first round) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	idle := o.ctx != nil && o.lanes[chat] == nil
	if idle {
		o.open(chat, first)
	}
	return idle
}

// open adds a lane, under the lock. first may be nil.
func (o *Outbox) open(chat string, first round) {
	l, ctx := new(lane), o.ctx
	o.lanes[chat] = l
	o.running.Go(func() { o.work(ctx, chat, l, first) })
}

// Flush tries every entry once more, and returns when all have gone as far as they can for now.
func (o *Outbox) Flush(ctx context.Context) error {
	err := o.rested.Until(ctx, func() (bool, error) { // Run may have only just been started
		o.mu.Lock()
		defer o.mu.Unlock()
		return o.ctx != nil, nil
	})
	if err != nil {
		return err
	}
	o.Wake()
	return o.rested.Until(ctx, func() (bool, error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		for _, l := range o.lanes {
			if !l.resting {
				return false, nil
			}
		}
		return o.checks.resting, nil
	})
}

// begin starts a round of a worker, and returns the channel that a nudge during or after it closes.
func (o *Outbox) begin(l *lane) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	l.dirty, l.resting = false, false
	return l.nudge.C()
}

// rest sleeps for d or until nudged, and reports whether it was nudged.
func (o *Outbox) rest(ctx context.Context, l *lane, d time.Duration, nudged <-chan struct{}) bool {
	o.mu.Lock()
	l.resting = !closed(nudged)
	o.mu.Unlock()
	o.rested.Fire()
	wake.Sleep(ctx, d, nudged)
	return closed(nudged)
}

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func (o *Outbox) work(ctx context.Context, chat string, l *lane, next round) {
	defer o.rested.Fire()
	var notBefore time.Time
	limit := MaxWindow
	usual := func(ctx context.Context) (progress, error) { return o.advance(ctx, chat, limit) }
	if next == nil {
		next = usual
	}
	for failures := 0; ; next = usual {
		nudged := o.begin(l)
		if wait := time.Until(notBefore); wait > 0 && ctx.Err() == nil {
			o.rest(ctx, l, wait, nudged)
			continue
		}
		step, err := next(ctx)
		if err != nil {
			o.log.Error("the outbox could not store a change", "error", err)
		}
		if step.sent > 0 {
			limit = nextLimit(limit, step.sent, step.taken)
		}
		notBefore = time.Now().Add(step.wait)
		switch {
		case step.empty || ctx.Err() != nil:
			if o.finish(ctx, chat, l) {
				return
			}
		case step.moved:
			failures = 0
		default:
			failures++
			o.rest(ctx, l, wake.Backoff(failures), nudged)
		}
	}
}

// finish removes a lane, unless something was added since its worker last looked.
func (o *Outbox) finish(ctx context.Context, chat string, l *lane) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if l.dirty && ctx.Err() == nil {
		return false
	}
	delete(o.lanes, chat)
	return true
}
