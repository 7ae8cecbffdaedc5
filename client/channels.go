package client

import (
	"cmp"
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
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
	// Host is the address of the relay that the channel is on.
	Host string
	// Warning is set if not everyone can reach the host, and says who can.
	Warning string
	// OwnHost is set if the host is this profile's embedded relay.
	OwnHost bool
	// Older is set while the host may have earlier posts for [Client.LoadOlderPosts].
	Older bool
	// Move is set while the channel is moving to another host.
	Move *HostMoveState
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
	// Relay is a link to the host, or [Embedded]. Empty means the account's home.
	Relay string
}

// CreateChannel makes a channel that the user owns, and returns once its host has accepted it.
func (c *Client) CreateChannel(ctx context.Context, channel NewChannel) (ChannelInfo, error) {
	if err := protocol.First(checkText("the name", channel.Name), checkText("the description", channel.Description)); err != nil {
		return ChannelInfo{}, err
	}
	return call(ctx, c, createChannelOp, createChannelParams{protocol.Random(16), channel})
}

var createChannelOp = define("channel.create", func(o *owner, ctx context.Context, p createChannelParams) (ChannelInfo, error) {
	name, err := cleanName("the name", p.Channel.Name)
	if err != nil {
		return ChannelInfo{}, err
	}
	host, err := o.Homes.Host(p.Channel.Relay)
	if err != nil {
		return ChannelInfo{}, err
	}
	id, err := o.channelsOnline().Create(ctx, p.Nonce, host, channel.Settings{Name: name, Description: cleanNote(p.Channel.Description)})
	if err != nil {
		return ChannelInfo{}, err
	}
	return o.channel(ctx, string(id))
})

// createChannelParams has the nonce of the channel's ID, so that a call that is made again creates it once.
type createChannelParams struct {
	Nonce   protocol.Bytes
	Channel NewChannel
}

// FollowChannel adds the channel in a link to the chats, with its latest posts, which count as
// read. It needs the host. Following again refreshes the host's address. Any link of a channel
// that has moved leads to the same chat.
func (c *Client) FollowChannel(ctx context.Context, link string) (ChannelInfo, error) {
	return call(ctx, c, followChannelOp, link)
}

var followChannelOp = define("channel.follow", func(o *owner, ctx context.Context, text string) (ChannelInfo, error) {
	id, err := o.channelsOnline().Follow(ctx, text)
	if err != nil {
		return ChannelInfo{}, err
	}
	return o.channel(ctx, string(id))
})

// UnfollowChannel removes a channel and its posts from the user's devices. It needs no network and
// changes no role: the channel's link brings it back. It is refused while a post is being sent.
func (c *Client) UnfollowChannel(ctx context.Context, id string) error {
	return do(ctx, c, unfollowChannelOp, id)
}

var unfollowChannelOp = defineDo("channel.unfollow", func(o *owner, _ context.Context, id string) error {
	return o.Channels.Unfollow(channel.ID(id))
})

// Channel returns what is stored here about a channel. A [ChatChanged] says that it has changed.
func (c *Client) Channel(ctx context.Context, id string) (ChannelInfo, error) {
	return call(ctx, c, channelOp, id)
}

var channelOp = define("channel.info", (*owner).channel)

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

var updateChannelOp = defineDo("channel.update", func(o *owner, ctx context.Context, p updateChannelParams) (err error) {
	var name string
	if p.Update.Name != nil {
		name, err = cleanName("the name", *p.Update.Name)
		if err != nil {
			return err
		}
	}
	return o.channelsOnline().Revise(ctx, channel.ID(p.ID), func(s *channel.Settings) {
		if p.Update.Name != nil {
			s.Name = name
		}
		if p.Update.Description != nil {
			s.Description = cleanNote(*p.Update.Description)
		}
	})
})

type updateChannelParams struct {
	ID     string
	Update ChannelUpdate
}

// SetChannelModerator makes an account a moderator of a channel that the user owns, or takes that
// away. A channel has at most 10. It needs the host.
func (c *Client) SetChannelModerator(ctx context.Context, id, account string, moderator bool) error {
	return do(ctx, c, channelModeratorOp, channelModeratorParams{id, account, moderator})
}

var channelModeratorOp = defineDo("channel.moderator", func(o *owner, ctx context.Context, p channelModeratorParams) error {
	account, err := protocol.ParseAccountID(cleanNote(p.Account))
	err = protocol.First(err, o.Network.CheckAccount(account))
	if err != nil {
		return &Error{Code: CodeBadInput, Message: "that is not the ID of an account on " + o.Network.Name(), Hint: "ask them for their account ID"}
	}
	return o.channelsOnline().SetModerator(ctx, channel.ID(p.ID), account, p.Moderator)
})

type channelModeratorParams struct {
	ID, Account string
	Moderator   bool
}

// CloseChannel ends all writing to a channel that the user owns, for good. It needs the host.
func (c *Client) CloseChannel(ctx context.Context, id string) error {
	return do(ctx, c, closeChannelOp, id)
}

var closeChannelOp = defineDo("channel.close", func(o *owner, ctx context.Context, id string) error {
	return o.channelsOnline().Close(ctx, channel.ID(id))
})

// LoadOlderPosts fetches a page of posts from before the oldest one stored, and says whether the
// host may have more. They count as read. They come as one [ChatChanged], not as new messages:
// read them with [Client.Messages]. It does nothing unless [ChannelInfo.Older] is set.
func (c *Client) LoadOlderPosts(ctx context.Context, channel string) (more bool, err error) {
	return call(ctx, c, olderPostsOp, channel)
}

var olderPostsOp = define("channel.older", func(o *owner, ctx context.Context, id string) (bool, error) {
	return o.channelsOnline().LoadOlder(ctx, channel.ID(id))
})

// ReportPost brings a post to the attention of the host's operator, who learns the user's account.
// A reason is required. It replaces the user's earlier report of that post, and needs the host.
func (c *Client) ReportPost(ctx context.Context, messageID, reason string) error {
	if err := checkText("the reason", reason); err != nil {
		return err
	}
	return do(ctx, c, reportPostOp, postParams{messageID, reason})
}

var reportPostOp = defineDo("post.report", func(o *owner, ctx context.Context, p postParams) error {
	return o.channelsOnline().Report(ctx, p.ID, cleanNote(p.Text))
})

type postParams struct{ ID, Text string }

func (o *owner) channelsOnline() *channels.Channels {
	o.GoOnline()
	return o.Channels
}

func (o *owner) channel(ctx context.Context, id string) (ChannelInfo, error) {
	if _, running := o.Own.Reach(); running { // its link is to have every address
		if err := o.Own.AwaitAddresses(ctx); err != nil {
			return ChannelInfo{}, err
		}
	}
	return core.View(o.Store, func(tx *profile.Tx) (ChannelInfo, error) {
		c, err := channels.Get(tx, channel.ID(id))
		if err != nil {
			return ChannelInfo{}, err
		}
		d, host := c.Descriptor, hosted.Latest(tx, c.Host)
		info := ChannelInfo{
			ID: id, Name: d.Name, Description: d.Description, Role: ChannelReader,
			Closed: c.Closed(), CreatedAt: time.Unix(max(min(d.CreatedAt, o.Now().Unix()), 0), 0), Older: c.Older,
			Link: link.Channel{Relay: link.Relay{Network: o.Network, RelayHint: host}, ID: d.ChannelID, Name: d.Name}.String(),
			Host: hosted.Address(host.Endpoint), Warning: hosted.Warning(host, c.Embedded), OwnHost: c.Host.ID == o.State().EmbeddedID,
			Can: c.Abilities(o.Account), Move: channelMoveOf(c),
		}
		handles := mention.Handles(o.Channels.Mentionable(tx, c))
		for _, account := range channels.Writers(d) {
			writer := ChannelWriter{Account: string(account), Mention: channels.NameOf(tx, c.ID(), account), Role: ChannelModerator}
			writer.Can = c.AbilitiesOver(o.Account, account)
			if account == d.Creator {
				writer.Role = ChannelOwner
			}
			if account == o.Account {
				info.Role, writer.Mention = writer.Role, o.State().Name
			}
			writer.Name = cmp.Or(contacts.Get(tx, account).Alias, writer.Mention, contacts.NameOf(tx, account, ""))
			writer.Mention = handles[account]
			info.Writers = append(info.Writers, writer)
		}
		return info, nil
	})
}
