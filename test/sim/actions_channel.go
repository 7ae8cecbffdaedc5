package sim

import (
	"context"
	"errors"
	"fmt"

	"github.com/godwit-im/godwit/client"
)

func isChannel(c client.Chat) bool { return c.Kind == client.Channel }

// createChannel makes a channel, which a device of each other account then follows.
func (w *world) createChannel(d *dice) {
	owner, name := w.someDevice(d), fmt.Sprint("channel", d.IntN(1000))
	var followers []*device
	for _, a := range w.accounts {
		if a != owner.account {
			followers = append(followers, pick(d, w.devicesOf(a)))
		}
	}
	w.errand(func(ctx context.Context) { _ = owner.openChannel(ctx, name, followers...) }) // the journal has it
}

func (d *device) openChannel(ctx context.Context, name string, followers ...*device) error {
	info, err := d.api().CreateChannel(ctx, client.NewChannel{Name: name})
	if !d.did("channels created", name, err) {
		return err
	}
	for _, follower := range followers {
		err = errors.Join(err, follower.follow(ctx, info))
	}
	return err
}

func (d *device) follow(ctx context.Context, info client.ChannelInfo) error {
	_, err := d.api().FollowChannel(ctx, info.Link)
	d.did("channels followed", info.Name, err)
	return err
}

// administerChannel has an owner appoint or dismiss a moderator, or a reader unfollow and maybe follow again.
func (w *world) administerChannel(d *dice) {
	actor, other, on := w.someDevice(d), pick(d, w.accounts), d.IntN(3) > 0
	channels := actor.chats(isChannel)
	if len(channels) == 0 {
		return
	}
	c := actor.api()
	switch info, err := c.Channel(w.ctx, pick(d, channels).ID); {
	case err != nil:
	case info.Role == client.ChannelOwner && other != actor.account:
		w.errand(func(ctx context.Context) {
			actor.did("moderators changed", fmt.Sprint(other.name, " ", on), c.SetChannelModerator(ctx, info.ID, other.id, on))
		})
	case info.Role == client.ChannelReader:
		actor.account.ousted[info.ID] = true
		if actor.did("channels unfollowed", info.Name, c.UnfollowChannel(w.ctx, info.ID)) && on {
			w.errand(func(ctx context.Context) { _ = actor.follow(ctx, info) }) // the journal has it
		}
	}
}
