package channels

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// following is a channel's link while the account follows it, and empty once it no longer does.
const following = synced.Kind[string]("channel") // by channel

// followedAt is how far a channel was when it was followed. Later posts are unread on every device.
const followedAt = synced.Kind[int64]("channel_from") // by channel

// followOtherDevices makes this device follow and unfollow the channels that the account's others do.
func (m *Channels) followOtherDevices() {
	following.Handle(m.values, func(tx *profile.Tx, id, text string) bool {
		c, err := Get(tx, channel.ID(id))
		return (err == nil) == (text != "") && m.trail.hasReached(c, text)
	})
	following.Fetch(m.values, func(ctx context.Context, id, text string) error {
		if text == "" {
			return m.self.Store.Update(func(tx *profile.Tx) error { return m.unfollow(tx, channel.ID(id)) })
		}
		_, err := m.followLink(ctx, text, bySibling)
		return err
	})
}

// cause says who has decided to follow a channel.
type cause bool

const byUser, bySibling cause = false, true

// share tells the account's other devices that the user follows a channel.
func (m *Channels) share(tx *profile.Tx, c Channel) {
	followedAt.Put(tx, m.values, string(c.ID()), c.Base+c.Synced)
	following.Put(tx, m.values, string(c.ID()), m.linkTo(tx, c))
}

func (m *Channels) linkTo(tx *profile.Tx, c Channel) string {
	return link.Channel{Relay: link.Relay{Network: m.self.Network, RelayHint: hosted.Latest(tx, c.Host)}, ID: c.WireID()}.String()
}

// asFollowed cuts a channel's latest page back to what was there when another device followed it.
func asFollowed(tx *profile.Tx, c Channel, latest page) page {
	from := followedAt.Get(tx, string(c.ID())) - c.Base
	if i := slices.IndexFunc(latest.events, func(e channel.Verified) bool { return e.Sequence > from }); i > 0 {
		latest.events, latest.head = latest.events[:i], 0
	}
	return latest
}
