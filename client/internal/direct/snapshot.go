package direct

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// Adopt lets replies find a message that came from another profile of the account.
func Adopt(tx *profile.Tx, m history.Message) {
	if m.Mine && m.LocalID != "" && m.WireID != "" {
		wireIDs.Put(tx, tx.Blind(string(m.From), m.WireID), m.ID)
	}
}
