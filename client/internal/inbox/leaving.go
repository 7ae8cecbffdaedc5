package inbox

import (
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// leaving holds the account's removed devices until the timeline has next been read to its end. What
// they wrote to chats while they were the account's is still in there. Nothing else of theirs counts.
const leaving = profile.Table[protocol.DeviceID]("inbox_leaving") // by blinded device

func noteLeaving(tx *profile.Tx, change account.DeviceChange) {
	for _, id := range change.Removed {
		leaving.Put(tx, tx.Blind(string(id)), id)
	}
}

func allLeaving(tx *profile.Tx) (keys []profile.Key) {
	for key := range leaving.Scan(tx, profile.Range{}) {
		keys = append(keys, key)
	}
	return keys
}

// left takes nothing more from devices that were leaving when a reading, now ended, began.
func (b *Inbox) left(relay protocol.RelayID, keys []profile.Key) error {
	if len(keys) == 0 || relay != b.self.State().Home.ID {
		return nil
	}
	return b.self.Store.Update(func(tx *profile.Tx) error {
		for _, key := range keys {
			leaving.Delete(tx, key)
		}
		return nil
	})
}
