package history

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Refold has the hosted chats read again after an account was blocked or unblocked there. What a
// blocked one has written stops being unread.
func Refold(tx *profile.Tx, account protocol.AccountID, blocked bool) {
	for chat := range Chats(tx) {
		if chat.Kind == Direct {
			continue
		}
		if blocked && chat.Unread > 0 {
			for place := range unread.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number)}) {
				if m, _ := messages.Get(tx, place); m.From == account {
					chat.recount(tx, place, false, false)
				}
			}
			chat.save(tx)
		}
		Log(tx, Change{Type: ChatChanged, Chat: chat.ID, Merged: true})
	}
}
