package hosted

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/storage/profile"
)

// Confirm marks the user's message as delivered once its host is known to have it, even if the
// outbox had given up on it.
func Confirm(tx *profile.Tx, box *outbox.Outbox, id string) {
	e, ok := outbox.Get(tx, id)
	if ok && e.State == outbox.Queued { // a later state of this profile has sent it
		e = box.Apply(tx, e, outbox.Event{Kind: outbox.Sealed, Attempt: &outbox.Attempt{}})
	}
	if ok && e.State != outbox.Failed {
		box.Apply(tx, e, outbox.Event{Kind: outbox.Delivered})
	} else if m, stored := history.Get(tx, id); stored && m.MayHaveArrived {
		m.State, m.Reason, m.MayHaveArrived = outbox.TargetAccepted, "", false
		history.Update(tx, m)
		outbox.Forget(tx, e)
	}
}
