package sending

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/storage/profile"
)

// CountFailed counts the failures that the user can still do something about. That leaves out a
// message that has since been deleted, or whose chat has closed.
func CountFailed(tx *profile.Tx) int {
	n := outbox.GetCounts(tx).Failed
	if n == 0 {
		return 0
	}
	for _, e := range outbox.List(tx) {
		if e.State != outbox.Failed || e.Quiet || e.Purpose != "" {
			continue
		}
		if chat, ok := history.GetChat(tx, e.Chat); !ok || chat.ReadOnly || !history.Has(tx, e.ID) {
			n--
		}
	}
	return n
}
