package outbox

import "github.com/godwit-im/godwit/storage/profile"

// Postpone moves a queued entry behind the others of its rank, as if it had just been added.
func Postpone(tx *profile.Tx, e Entry) {
	if e.State != Queued {
		return
	}
	unsent.Delete(tx, e.laneKey(tx))
	e.Number = entries.Next(tx)
	unsent.Put(tx, e.laneKey(tx), e.ID)
	entries.Put(tx, tx.Blind(e.ID), e)
}
