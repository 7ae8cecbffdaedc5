package engine

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// scrubDelay lets erasures gather before the files are scrubbed.
const scrubDelay = time.Minute

// scrubbing takes what has been erased out of the profile's files.
type scrubbing struct {
	before    []func() error
	redactors map[string]outbox.Redactor
	// dueAt is zero while nothing has been seen to need it.
	dueAt time.Time
}

// BeforeScrub has fn run ahead of each scrub. Call it before the engine is used.
func (e *Engine) BeforeScrub(fn func() error) { e.scrubbing.before = append(e.scrubbing.before, fn) }

// OnRedact names the redactor for a type of object that holds messages' text. Call it before the engine is used.
func (e *Engine) OnRedact(typ string, redact outbox.Redactor) {
	if e.scrubbing.redactors == nil {
		e.scrubbing.redactors = map[string]outbox.Redactor{}
	}
	e.scrubbing.redactors[typ] = redact
}

func (e *Engine) redact(tx *profile.Tx, chat string, content protocol.Doc) protocol.Doc {
	if typ, _ := content.Type(); e.scrubbing.redactors[typ] != nil {
		return e.scrubbing.redactors[typ](tx, chat, content)
	}
	return nil
}

func (e *Engine) scrubSoon(context.Context) (time.Duration, error) {
	due, err := profile.Read(e.Store, (*profile.Tx).HoldsErased)
	if !due || err != nil {
		return wake.Forever, err
	}
	if e.scrubbing.dueAt.IsZero() {
		e.scrubbing.dueAt = e.Now().Add(scrubDelay)
	}
	if wait := e.scrubbing.dueAt.Sub(e.Now()); 0 < wait && wait <= scrubDelay { // or the clock has gone back
		return wait, nil
	}
	e.scrubbing.dueAt = time.Time{}
	return 0, e.scrub()
}

func (e *Engine) scrub() error {
	due, err := profile.Read(e.Store, (*profile.Tx).HoldsErased)
	if !due || err != nil {
		return err
	}
	for _, fn := range e.scrubbing.before {
		err = errors.Join(err, fn())
	}
	return errors.Join(err, e.Store.Scrub(func(tx *profile.Tx) bool {
		ratchet.Redact(tx, e.redact)
		return outbox.Redact(tx, ratchet.WithResent(e.redact)) && err == nil
	}))
}
