package client

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

func (o *owner) forwardSecret(tx *profile.Tx, c history.Chat) bool {
	return c.Kind == history.Direct && o.Ratchet.ForwardSecret(tx, c.ID)
}
