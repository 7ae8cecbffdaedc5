package history

import "github.com/godwit-im/godwit/protocol"

// Secrecy is how what is written to a chat now is protected, beyond the standard encryption.
type Secrecy struct {
	ForwardSecret, PostQuantum bool
	// HeldBackBy lists, in order, the accounts with a device that lacks either. It may have the user's own.
	HeldBackBy []protocol.AccountID
}
