package direct

import (
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Complete makes the queued objects of a $type placeholders for ones that carry short-lived secrets.
// fill makes the real object in the transaction that seals it, and again if it is resent: only the
// placeholder is ever stored. If fill returns nil, or if a box of the message would not be
// post-quantum, godwit.nothing is sent. Call it before the carrier is used.
func (c *Carrier) Complete(typ string, fill func(*profile.Tx, protocol.Doc) protocol.Doc) {
	c.fillers[typ] = fill
}

// Fill implements [ratchet.Courier].
func (c *Carrier) Fill(tx *profile.Tx, content protocol.Doc, postQuantum bool) protocol.Doc {
	typ, _ := content.Type()
	fill := c.fillers[typ]
	if fill == nil {
		return content
	}
	if postQuantum {
		if filled := fill(tx, content); filled != nil {
			return filled
		}
	}
	return outbox.Nothing
}
