package outbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// expressPatience is time enough for a carrier that need not ask a distant relay anything.
const expressPatience = 3 * time.Millisecond

// Express runs queue in a transaction, which adds e, a chat message without files. If nothing waits in
// that chat and its carrier is ready at once, the same commit seals it. The carrier is asked before the
// message is stored, and knows only its ID, chat and kind. queue may run twice, and on another goroutine.
func (o *Outbox) Express(e Entry, queue func(*profile.Tx) error) error {
	var window []Entry
	var err error
	var once sync.Once
	committed := make(chan struct{})
	commit := func(ev Event) {
		once.Do(func() {
			defer close(committed)
			window, err = o.queueAndSeal(e, ev, queue)
		})
	}
	// The lane commits if it can, so that sending need not wait its turn behind all that a commit wakes.
	started := o.startWith(e.Chat, func(ctx context.Context) (progress, error) {
		events := o.carriers[e.Kind].Seal(ctx, []Entry{e})
		commit(events[0])
		switch {
		case window == nil:
			return progress{moved: true}, nil
		case window[0].State == Submitting:
			return o.submit(ctx, window)
		}
		return o.sealAndSubmit(ctx, window, events)
	})
	if !started {
		return o.store.Update(queue)
	}
	select {
	case <-committed:
	case <-time.After(expressPatience):
		commit(Event{})
	}
	return err
}

// queueAndSeal commits queue, and with it the attempt if ev has one. It returns e as a window, unless
// that is not the next to go.
func (o *Outbox) queueAndSeal(e Entry, ev Event, queue func(*profile.Tx) error) (window []Entry, err error) {
	err = o.store.Update(func(tx *profile.Tx) (err error) {
		if err := queue(tx); err != nil {
			return err
		}
		next, behind := o.window(tx, e.Chat, 1)
		if next == nil || behind || next[0].ID != e.ID || next[0].State != Queued {
			return nil
		}
		window = next
		if ev.Kind != Sealed {
			return nil
		}
		window[0], err = o.sealOne(tx, window[0], ev)
		return err
	})
	if _, unsealable := errors.AsType[sealError](err); unsealable {
		return o.queueAndSeal(e, Event{}, queue)
	}
	if err != nil {
		return nil, err
	}
	return window, nil
}
