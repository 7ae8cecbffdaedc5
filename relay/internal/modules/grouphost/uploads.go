package grouphost

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// MayUpload refuses an account that is not a member of an open group.
func MayUpload(r relaystore.Reader, id group.ID, account protocol.AccountID) error {
	h, _, err := headers.Get(r, string(id))
	if err != nil {
		return err
	}
	_, found, err := members.Get(r, key(id, account))
	if err == nil && (!found || h.Closed) {
		err = protocol.Errorf(protocol.Forbidden, "only a member of an open group may upload for it")
	}
	return err
}
