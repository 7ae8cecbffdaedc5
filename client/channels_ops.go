package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

func init() {
	modules = append(modules, func(e *engine.Engine) {
		c := channels.New(e)
		e.Register(history.Channel, c)
	})
}

var (
	createChannelOp    = define("channel.create", (*owner).createChannel)
	followChannelOp    = define("channel.follow", (*owner).followChannel)
	channelOp          = define("channel.info", (*owner).channel)
	updateChannelOp    = defineDo("channel.update", (*owner).updateChannel)
	channelModeratorOp = defineDo("channel.moderator", (*owner).setChannelModerator)

	unfollowChannelOp = defineDo("channel.unfollow", func(o *owner, _ context.Context, id string) error {
		return o.channels().Unfollow(channel.ID(id))
	})
	closeChannelOp = defineDo("channel.close", func(o *owner, ctx context.Context, id string) error {
		return o.channelsOnline().Close(ctx, channel.ID(id))
	})
	olderPostsOp = define("channel.older", func(o *owner, ctx context.Context, id string) (bool, error) {
		return o.channelsOnline().LoadOlder(ctx, channel.ID(id))
	})
	reportPostOp = defineDo("post.report", func(o *owner, ctx context.Context, p postParams) error {
		return o.channelsOnline().Report(ctx, p.ID, cleanNote(p.Text))
	})
)

func (o *owner) channels() *channels.Channels { return o.Module(history.Channel).(*channels.Channels) }

func (o *owner) channelsOnline() *channels.Channels {
	o.GoOnline()
	return o.channels()
}

func cleanNote(text string) string { return strings.TrimSpace(cleanText(text)) }

func (o *owner) createChannel(ctx context.Context, p createChannelParams) (ChannelInfo, error) {
	name, err := cleanName("the name", p.Channel.Name)
	if err != nil {
		return ChannelInfo{}, err
	}
	host, err := o.hostOf(p.Channel.Relay)
	if err != nil {
		return ChannelInfo{}, err
	}
	id, err := o.channelsOnline().Create(ctx, p.Nonce, host, channel.Settings{Name: name, Description: cleanNote(p.Channel.Description)})
	if err != nil {
		return ChannelInfo{}, err
	}
	return o.channel(ctx, string(id))
}

func (o *owner) followChannel(ctx context.Context, text string) (ChannelInfo, error) {
	id, err := o.channelsOnline().Follow(ctx, text)
	if err != nil {
		return ChannelInfo{}, err
	}
	return o.channel(ctx, string(id))
}

func (o *owner) channel(ctx context.Context, id string) (ChannelInfo, error) {
	if _, running := o.Reach(); running { // its link is to have every address
		if err := o.Settle(ctx); err != nil {
			return ChannelInfo{}, err
		}
	}
	return view(o, func(tx *profile.Tx) (ChannelInfo, error) {
		c, err := channels.Get(tx, channel.ID(id))
		if err != nil {
			return ChannelInfo{}, err
		}
		d, host := c.Descriptor, hosted.Latest(tx, c.Host)
		info := ChannelInfo{
			ID: id, Name: d.Name, Description: d.Description, Role: ChannelReader,
			Closed: d.Status == channel.Closed, CreatedAt: time.Unix(max(min(d.CreatedAt, o.Now().Unix()), 0), 0), Older: c.Older,
			Link: link.Channel{Relay: link.Relay{Network: o.Network, RelayHint: host}, ID: d.ChannelID, Name: d.Name}.String(),
			Host: hosted.Address(host.Endpoint), Warning: hosted.Warning(host, c.Embedded), OwnHost: c.Host.ID == o.Standing().EmbeddedID,
			Can: c.Abilities(o.Account),
		}
		for _, account := range channels.Writers(d) {
			writer := ChannelWriter{Account: string(account), Mention: channels.NameOf(tx, d.ChannelID, account), Role: ChannelModerator}
			writer.Can = c.AbilitiesOver(o.Account, account)
			if account == d.Creator {
				writer.Role = ChannelOwner
			}
			if account == o.Account {
				info.Role, writer.Mention = writer.Role, o.Standing().Name
			}
			writer.Name = cmp.Or(contacts.Get(tx, account).Alias, writer.Mention, contacts.NameOf(tx, account, ""))
			info.Writers = append(info.Writers, writer)
		}
		return info, nil
	})
}

func (o *owner) updateChannel(ctx context.Context, p updateChannelParams) (err error) {
	var name string
	if p.Update.Name != nil {
		if name, err = cleanName("the name", *p.Update.Name); err != nil {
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
}

func (o *owner) setChannelModerator(ctx context.Context, p channelModeratorParams) error {
	account, err := protocol.ParseAccountID(cleanNote(p.Account))
	if err = protocol.First(err, o.Network.CheckAccount(account)); err != nil {
		return &Error{CodeBadInput, "that is not the ID of an account on " + o.Network.Name(), "ask them for their account ID"}
	}
	return o.channelsOnline().Revise(ctx, channel.ID(p.ID), func(s *channel.Settings) {
		if !p.Moderator {
			s.Moderators = slices.DeleteFunc(s.Moderators, func(other protocol.AccountID) bool { return other == account })
		} else if !slices.Contains(s.Moderators, account) {
			s.Moderators = append(s.Moderators, account)
		}
	})
}
