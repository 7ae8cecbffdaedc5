package edits

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Redactors covers the one type that holds text: an edit is dropped once its message
// has gone or has been edited again.
func (s Sender) Redactors() outbox.Redactors {
	return outbox.Redactors{typeEdit: func(tx *profile.Tx, chat string, content protocol.Doc) protocol.Doc {
		var e edit
		_ = protocol.Decode(content, &e) // what is stored is valid
		id, _ := receiver{tx, s.Self, From{Chat: chat}}.resolve(e.Target)
		if m, stored := history.Get(tx, id); stored && m.Text == e.Body.Text {
			return nil
		}
		return outbox.Nothing
	}}
}
