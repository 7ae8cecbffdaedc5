package sending

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/storage/profile"
)

// Hurry runs queue in a transaction, which queues a text that a person has just typed. In a direct
// chat that may save a commit: see [outbox.Outbox.Express].
func (s *Sender) Hurry(id, chat string, queue func(*profile.Tx) error) error {
	direct, err := profile.Read(s.Store, func(tx *profile.Tx) bool {
		c, ok := history.GetChat(tx, chat)
		return ok && c.Kind == history.Direct && !c.ReadOnly
	})
	if err != nil || !direct {
		return s.Store.Update(queue)
	}
	return s.Outbox.Express(outbox.Entry{ID: id, Chat: chat, Kind: history.Direct}, queue)
}
