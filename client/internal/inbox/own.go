package inbox

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// OwnOnly refuses what one of the account's devices has not sent to the others.
func OwnOnly(handle Handler) Handler {
	return func(tx *profile.Tx, in Incoming) error {
		if !in.Self {
			return protocol.Errorf(protocol.Forbidden, "only the account's own devices may send this")
		}
		return handle(tx, in)
	}
}

// FromOwnDevice is [OwnOnly] for a handler that takes the object decoded.
func FromOwnDevice[T any](handle func(*profile.Tx, Incoming, T) error) Handler {
	return OwnOnly(func(tx *profile.Tx, in Incoming) error {
		var body T
		if err := protocol.Decode(in.Content, &body); err != nil {
			return err
		}
		return handle(tx, in, body)
	})
}
