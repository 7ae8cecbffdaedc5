package hosted

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Sealable returns the start of a window that can go to a host in one call. A reply names its
// parent by sequence, so it waits until the host has given that one.
func Sealable(tx *profile.Tx, conn *session.Conn, window []outbox.Entry) []outbox.Entry {
	if !conn.Descriptor.Has(hostwire.CapWindow) {
		return window[:1]
	}
	for i := 1; i < len(window); i++ {
		m, _ := history.Get(tx, window[i].ID)
		if slices.ContainsFunc(window[:i], func(e outbox.Entry) bool { return e.ID == m.ReplyTo }) {
			return window[:i]
		}
	}
	return window
}

// SealedAlike returns the start of a window whose requests name one group or channel in a field, which a move changes.
func SealedAlike(window []outbox.Entry, field string) []outbox.Entry {
	first := window[0].Attempt.Request.Get(field)
	if i := slices.IndexFunc(window, func(e outbox.Entry) bool { return !e.Attempt.Request.Get(field).Equal(first) }); i > 0 {
		return window[:i]
	}
	return window
}

// Submit sends a window by the method many, or else its first entry by the standard method, whose result is an
// R. It returns the sequences of the first entries, or why the very first was not taken.
func Submit[R any](ctx context.Context, conn *session.Conn, one, many protocol.Method, window []outbox.Entry, sequenceOf func(R) int64) ([]int64, error) {
	if len(window) == 1 || !conn.Descriptor.Has(hostwire.CapWindow) {
		receipt, err := session.Call[R](ctx, conn, one, window[0].Attempt.Request)
		return []int64{sequenceOf(receipt)}, err
	}
	var params hostwire.Window
	for _, e := range window {
		params.Messages = append(params.Messages, e.Attempt.Request)
	}
	taken, err := session.Call[hostwire.Taken](ctx, conn, many, params)
	if err == nil {
		err = session.InvalidAnswer(many, protocol.Require(len(taken.Sequences) <= len(window), "it has more sequences than there were messages"))
	}
	return taken.Sequences, err
}
