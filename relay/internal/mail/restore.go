package mail

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// NoteLoss has a device told of a gap until it has read past head, as it is of what has expired.
func NoteLoss(tx relaystore.Tx, account protocol.AccountID, device protocol.DeviceID, head int64) error {
	return gaps.Put(tx, gapKey(account, device), head)
}
