package inbox

import (
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// NextRead returns the request that the next fetch from a relay begins with.
func (b *Inbox) NextRead(conn *session.Conn) (session.Request, error) {
	return profile.Read(b.self.Store, func(tx *profile.Tx) session.Request {
		pos, _ := positions.Get(tx, tx.Blind(string(conn.Descriptor.RelayID)))
		return session.Request{Method: protocol.TimelineSync, Params: pageParams(conn, pos.Next-1)}
	})
}
