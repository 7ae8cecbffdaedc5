package channels

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// Erase drops what is kept of a post beside its message, as that is being erased from this device.
func Erase(tx *profile.Tx, m history.Message) {
	key := keyOf(tx, channel.ID(m.Chat)).Then(uint64(sequenceOf(m)))
	if known, _ := posts.Get(tx, key); known.Message == m.ID {
		posts.Put(tx, key, post{Message: m.ID})
	}
}
