package inbox

import "github.com/godwit-im/godwit/storage/profile"

// Replay hands a message that a handler had put aside to that handler again.
func (b *Inbox) Replay(tx *profile.Tx, in Incoming) {
	in.LookedUp = true
	if err := b.handle(tx, in); err != nil {
		b.log.Warn("a message that was put aside was rejected", "error", err)
	}
}
