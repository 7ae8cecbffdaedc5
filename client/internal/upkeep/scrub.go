package upkeep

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

func (u *Upkeep) redact(tx *profile.Tx, chat string, content protocol.Doc) protocol.Doc {
	if typ, _ := content.Type(); u.redactors[typ] != nil {
		return u.redactors[typ](tx, chat, content)
	}
	return nil
}

func (u *Upkeep) scrubSoon(context.Context) (time.Duration, error) {
	due, err := profile.Read(u.Store, (*profile.Tx).HoldsErased)
	if !due || err != nil {
		return wake.Forever, err
	}
	if u.scrubAt.IsZero() {
		u.scrubAt = u.Now().Add(scrubDelay)
	}
	if wait := u.scrubAt.Sub(u.Now()); 0 < wait && wait <= scrubDelay { // or the clock has gone back
		return wait, nil
	}
	u.scrubAt = time.Time{}
	return 0, u.scrub()
}

// Finish scrubs if there is need, and destroys spent keys, for a profile that is about to close.
func (u *Upkeep) Finish() error {
	due, err := profile.Read(u.Store, (*profile.Tx).HoldsErased)
	if due {
		err = u.scrub()
	}
	return errors.Join(err, u.Store.Shred())
}

// scrub takes what has been erased out of the profile's files.
func (u *Upkeep) scrub() error {
	err := u.beforeScrub()
	return errors.Join(err, u.Store.Scrub(func(tx *profile.Tx) bool {
		ratchet.Redact(tx, u.redact)
		return outbox.Redact(tx, ratchet.WithResent(u.redact)) && err == nil
	}))
}
