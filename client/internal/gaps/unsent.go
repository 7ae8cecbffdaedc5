package gaps

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/storage/profile"
)

// repeatedThrough is the first outbox number that was used when all was last sent again.
const repeatedThrough = profile.Cell[uint64]("repeated_through")

// onOutbox has all that the devices share sent again if some of it has been given up, as after a month
// offline. No relay has a gap to tell the others of then.
func (f *Filler) onOutbox(tx *profile.Tx, e outbox.Entry) {
	if e.State != outbox.Failed || !e.Quiet || e.Chat != string(f.Account) || !f.HasOtherDevices() {
		return
	}
	givenUp := e.MayHaveArrived || f.Now().Sub(e.QueuedAt) >= outbox.MaxAge
	if through, _ := repeatedThrough.Get(tx); !givenUp || e.Number < through {
		return
	}
	repeatedThrough.Put(tx, outbox.NextNumber(tx))
	f.Repeat(tx)
	head := history.LedgerHead(tx)
	_ = send(tx, f, typeIndex, stretch(tx, head, head)) // what is stored is valid
}
