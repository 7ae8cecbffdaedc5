package contacts

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// EverBlocked lists the accounts that are blocked, or have been.
func EverBlocked(tx *profile.Tx) (list []protocol.AccountID) {
	for _, account := range everBlocked.Scan(tx, profile.Range{}) {
		list = append(list, account)
	}
	return list
}

// BlockChanges rises with each block and unblock.
func BlockChanges(tx *profile.Tx) uint64 { return everBlocked.Counter(tx) }
