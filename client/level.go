package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// NotifyLevel says which of a chat's messages notify.
type NotifyLevel = history.Level

// The levels.
const (
	NotifyAll      = history.NotifyAll      // "all"
	NotifyMentions = history.NotifyMentions // "mentions"
	NotifyNone     = history.NotifyNone     // "none": the same as muted
)

// SetNotify sets a chat's level on every device. Unmuting a chat brings back the level that it had.
func (c *Client) SetNotify(ctx context.Context, chat string, level NotifyLevel) error {
	return do(ctx, c, setNotifyOp, levelParams{chat, level})
}

var setNotifyOp = defineDo("chat.notify", func(o *owner, _ context.Context, p levelParams) error {
	return o.Store.Update(func(tx *profile.Tx) error { return o.Settings.SetLevel(tx, p.Chat, p.Level) })
})

type levelParams struct {
	Chat  string
	Level NotifyLevel
}
