package edits

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

const receipts = profile.Cell[bool]("read_receipts")

// SendsReceipts reports whether this device sends read receipts.
func SendsReceipts(tx *profile.Tx) bool {
	on, _ := receipts.Get(tx)
	return on
}

// SetReceipts changes [SendsReceipts].
func SetReceipts(tx *profile.Tx, on bool) {
	if on != SendsReceipts(tx) {
		receipts.Put(tx, on)
		history.Log(tx, history.Change{Type: history.AccountChanged})
	}
}

// Read tells the other person in a direct chat how far the user has read, if receipts are on.
func (s Sender) Read(tx *profile.Tx, through history.Message) {
	chat, _ := history.GetChat(tx, through.Chat)
	if chat.Kind != history.Direct || chat.ReadOnly || !SendsReceipts(tx) {
		return
	}
	// They know their own messages for certain, so the receipt names the last of those.
	for _, m := range slices.Backward(history.Page(tx, chat, through.Place.Then(0), false, 50)) {
		if !m.Mine && m.Notice == "" {
			s.withdraw(tx, history.Message{Chat: chat.ID}, typeRead)
			_, _ = send(s, tx, chat.ID, typeRead, about{targetOf(m)}) // reading must not fail for want of a receipt
			return
		}
	}
}
