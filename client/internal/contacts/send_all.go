package contacts

import "github.com/godwit-im/godwit/storage/profile"

// SendAll queues every person's record for the account's other devices.
func (b *Book) SendAll(tx *profile.Tx) { b.sendRecords(tx, All(tx)) }
