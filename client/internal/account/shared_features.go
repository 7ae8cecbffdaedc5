package account

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// sharedFeatures returns, in order, what all of an account's devices declare.
func sharedFeatures(state protocol.DeviceState) []string {
	if len(state.Certificates) == 0 {
		return nil
	}
	shared := slices.Sorted(slices.Values(state.Certificates[0].Features))
	for _, cert := range state.Certificates[1:] {
		shared = slices.DeleteFunc(shared, func(feature string) bool { return !cert.Declares(feature) })
	}
	return shared
}

// logSecrecy logs every private chat as changed if the account's devices begin or cease to hold them back.
func logSecrecy(tx *profile.Tx, before, state protocol.DeviceState) {
	if len(before.Certificates) == 0 || slices.Equal(sharedFeatures(before), sharedFeatures(state)) {
		return
	}
	for _, chat := range slices.Collect(history.Chats(tx)) {
		if chat.Kind != history.Channel {
			history.Log(tx, history.Change{Type: history.ChatChanged, Chat: chat.ID})
		}
	}
}
