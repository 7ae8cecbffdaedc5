package client

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// ChannelRole is what the user may do in a channel.
type ChannelRole string

// The roles in a channel.
const (
	ChannelOwner     ChannelRole = "owner"     // writes, changes the settings and closes it
	ChannelModerator ChannelRole = "moderator" // posts, and edits or deletes any post
	ChannelReader    ChannelRole = "reader"    // reads and reports
)

// ChannelInfo describes a public channel that the user follows. The channel is also a [Chat] with
// the same ID: its posts are messages, and [Client.Send] posts to it. Posts are signed but not
// encrypted, so the host and anyone with the link can read them.
type ChannelInfo struct {
	ID                string
	Name, Description string
	// Role is the user's own.
	Role ChannelRole
	// Writers lists the owner, and then the moderators.
	Writers   []ChannelWriter
	Closed    bool
	CreatedAt time.Time
	// Link lets anyone follow the channel. It never expires.
	Link string
	// Host is the address of the relay that the channel is on, for ever.
	Host string
	// Warning is set if not everyone can reach the host, and says who can.
	Warning string
	// OwnHost is set if the host is this profile's embedded relay.
	OwnHost bool
	// Older is set while the host may have earlier posts for [Client.LoadOlderPosts].
	Older bool
	// Can says what the user can do with the channel, beyond [Chat.Can].
	Can Abilities
}

// ChannelWriter is a channel's owner or one of its moderators.
type ChannelWriter struct {
	// Name is what the account is called here, which may be a private alias. Mention is what it calls
	// itself, to write after an @; it is empty if that is not known.
	Account, Name, Mention string
	Role                   ChannelRole
	// Can says what the user can do to the writer.
	Can Abilities
}

// NewChannel describes the channel that [Client.CreateChannel] makes.
type NewChannel struct {
	// Name has at most 256 bytes, and Description at most 4,096.
	Name, Description string
	// Relay is a link to the host, or [Embedded]. It can never be changed. Empty means the account's home.
	Relay string
}

// CreateChannel makes a channel that the user owns, and returns once its host has accepted it.
func (c *Client) CreateChannel(ctx context.Context, channel NewChannel) (ChannelInfo, error) {
	if err := protocol.First(checkText("the name", channel.Name), checkText("the description", channel.Description)); err != nil {
		return ChannelInfo{}, err
	}
	return call(ctx, c, createChannelOp, createChannelParams{protocol.Random(16), channel})
}

// createChannelParams has the nonce of the channel's ID, so that a call that is made again creates it once.
type createChannelParams struct {
	Nonce   protocol.Bytes
	Channel NewChannel
}

// FollowChannel adds the channel in a link to the chats, with its latest posts, which count as
// read. It needs the host. Following again only refreshes the host's address.
func (c *Client) FollowChannel(ctx context.Context, link string) (ChannelInfo, error) {
	return call(ctx, c, followChannelOp, link)
}

// UnfollowChannel removes a channel and its posts from the user's devices. It needs no network and
// changes no role: the channel's link brings it back. It is refused while a post is being sent.
func (c *Client) UnfollowChannel(ctx context.Context, id string) error {
	return do(ctx, c, unfollowChannelOp, id)
}

// Channel returns what is stored here about a channel. A [ChatChanged] says that it has changed.
func (c *Client) Channel(ctx context.Context, id string) (ChannelInfo, error) {
	return call(ctx, c, channelOp, id)
}

// ChannelUpdate changes a channel's settings. A nil field stays as it is.
type ChannelUpdate struct {
	Name, Description *string
}

// UpdateChannel changes the name or description of a channel that the user owns. It needs the host.
func (c *Client) UpdateChannel(ctx context.Context, id string, update ChannelUpdate) error {
	for _, text := range []*string{update.Name, update.Description} {
		if text != nil {
			if err := checkText("the name or description", *text); err != nil {
				return err
			}
		}
	}
	return do(ctx, c, updateChannelOp, updateChannelParams{id, update})
}

type updateChannelParams struct {
	ID     string
	Update ChannelUpdate
}

// SetChannelModerator makes an account a moderator of a channel that the user owns, or takes that
// away. A channel has at most 10. It needs the host.
func (c *Client) SetChannelModerator(ctx context.Context, id, account string, moderator bool) error {
	return do(ctx, c, channelModeratorOp, channelModeratorParams{id, account, moderator})
}

type channelModeratorParams struct {
	ID, Account string
	Moderator   bool
}

// CloseChannel ends all writing to a channel that the user owns, for good. It needs the host.
func (c *Client) CloseChannel(ctx context.Context, id string) error {
	return do(ctx, c, closeChannelOp, id)
}
