package edits

import (
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// redactHeld takes the text that an edit or a deletion replaces out of what waits for its sender to be accepted.
func redactHeld(tx *profile.Tx, in inbox.Incoming) {
	var change edit
	var err error
	typ, _ := in.Content.Type()
	switch typ {
	case typeEdit:
		err = protocol.Decode(in.Content, &change)
	case typeDelete:
		var deletion about
		err = protocol.Decode(in.Content, &deletion)
		change.Target = deletion.Target
	}
	if err != nil || change.Target.From != in.Envelope.From {
		return
	}
	contacts.RewriteHeld(tx, in.Envelope.From, func(header protocol.Header, content protocol.Doc) protocol.Doc {
		var earlier edit
		var message protocol.DirectMessage
		heldType, _ := content.Type()
		switch {
		case heldType == typeEdit && protocol.Decode(content, &earlier) == nil:
			if earlier.Target == change.Target && (typ == typeDelete || earlier.Revision < change.Revision) {
				return nil
			}
		case heldType == protocol.TypeDirectMessage && protocol.Decode(content, &message) == nil && change.Target.names(message.LocalID, header.MessageID):
			if typ == typeDelete {
				return nil
			}
			return content.With("body", protocol.MustEncode(change.Body))
		}
		return content
	})
}

// names reports whether t is its sender's direct message with these IDs.
func (t target) names(localID string, messageID protocol.MessageID) bool {
	return t.LocalID == localID && (localID != "" || t.MessageID == messageID)
}
