package inbox

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// FromOwnDevice decodes an object that only the account's own devices may send each other.
func FromOwnDevice[T any](handle func(*profile.Tx, Incoming, T) error) Handler {
	return func(tx *profile.Tx, in Incoming) error {
		var body T
		if err := protocol.First(protocol.Require(in.Self, "only the account's own devices may send this"), protocol.Decode(in.Content, &body)); err != nil {
			return err
		}
		return handle(tx, in, body)
	}
}
