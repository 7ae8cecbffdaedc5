package channelhost

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// MayUpload refuses an account that may not post to a channel.
func MayUpload(r relaystore.Reader, id channel.ID, account protocol.AccountID) error {
	s, err := findChannel(r, id)
	if err != nil {
		return err
	}
	current, _, err := revisions.Get(r, numbered(id, s.Revision))
	if err != nil {
		return err
	}
	return current.Descriptor.CheckWriter(account)
}
