package channels

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/shared"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// following is a channel's link while the account follows it, and empty once it no longer does.
const following = shared.Kind[string]("channel") // by channel

// KeepInStep makes this device follow and unfollow the channels that the account's others do.
func (m *Channels) KeepInStep(values *shared.Map) {
	following.Handle(values, func(tx *profile.Tx, id, text string) bool {
		_, err := Get(tx, channel.ID(id))
		return (err == nil) == (text != "")
	})
	following.Fetch(values, func(ctx context.Context, id, text string) error {
		if text == "" {
			return m.Unfollow(channel.ID(id))
		}
		_, err := m.Follow(ctx, text)
		return err
	})
}

// Share tells the account's other devices whether this one follows a channel now.
func (m *Channels) Share(values *shared.Map, id channel.ID) error {
	return m.self.Store.Update(func(tx *profile.Tx) error {
		var text string
		if c, err := Get(tx, id); err == nil {
			text = link.Channel{Relay: link.Relay{Network: m.self.Network, RelayHint: hosted.Latest(tx, c.Host)}, ID: id}.String()
		}
		following.Put(tx, values, string(id), text)
		return nil
	})
}
