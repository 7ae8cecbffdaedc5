package contacts

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Mailbox returns the relay that a contact lives on, if that is known, and their grant to the user.
func Mailbox(tx *profile.Tx, account protocol.AccountID) (*protocol.RelayHint, protocol.Grant) {
	c := credentialsOf(tx, account)
	if c.Relay == nil && !c.Card.IsZero() {
		return new(c.Card.Descriptor.Hint()), c.GrantFrom
	}
	return c.Relay, c.GrantFrom
}
