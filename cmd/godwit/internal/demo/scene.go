package demo

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client"
)

// cast is everybody in the demo.
type cast struct {
	user                 *client.Client
	guide, asker, member *bot
}

// setScene plays what has happened before the screen opens. The guide's chat comes last, so that it
// is at the top of the list.
func (c cast) setScene(ctx context.Context) error {
	steps, stepCtx := errgroup.WithContext(ctx)
	steps.Go(func() error { return c.meetGuide(stepCtx) })
	steps.Go(func() error { return c.leaveRequest(stepCtx) })
	steps.Go(func() error { return c.joinTeam(stepCtx) })
	steps.Go(func() error { return c.followChannel(stepCtx) })
	if err := steps.Wait(); err != nil {
		return err
	}
	me, err := c.user.Account(ctx)
	if err != nil {
		return err
	}
	if err := c.guide.say(ctx, me.ID, welcome...); err != nil {
		return err
	}
	_, err = c.user.Sync(ctx)
	return err
}

func (c cast) meetGuide(ctx context.Context) error {
	invite, err := c.guide.Invite(ctx, client.InviteOptions{})
	if err != nil {
		return err
	}
	if _, err := c.user.AddContact(ctx, invite.Link, ""); err != nil {
		return err
	}
	return until(ctx, c.user, func() (bool, error) {
		contacts, err := c.user.Contacts(ctx)
		return len(contacts) > 0, err
	})
}

func (c cast) leaveRequest(ctx context.Context) error {
	invite, err := c.user.Invite(ctx, client.InviteOptions{})
	if err != nil {
		return err
	}
	if _, err := c.asker.AddContact(ctx, invite.Link, askerNote); err != nil {
		return err
	}
	return until(ctx, c.user, func() (bool, error) {
		requests, err := c.user.Requests(ctx)
		return slices.ContainsFunc(requests, func(r client.Request) bool { return r.Incoming }), err
	})
}

func (c cast) joinTeam(ctx context.Context) error {
	team, err := c.guide.CreateGroup(ctx, client.NewGroup{Name: teamName, Description: "Who has seen what, and where", Team: true})
	if err != nil {
		return err
	}
	room, err := c.guide.CreateGroup(ctx, client.NewGroup{Name: roomName, In: team.ID})
	if err != nil {
		return err
	}
	notices, err := c.guide.CreateGroup(ctx, client.NewGroup{Name: noticesName, In: team.ID, Posting: client.PostingAdmins})
	if err != nil {
		return err
	}
	if err := errors.Join(c.guide.say(ctx, team.ID, teamRule), c.guide.say(ctx, notices.ID, notice)); err != nil {
		return err
	}
	invite, err := c.guide.InviteToGroup(ctx, team.ID, client.GroupInviteOptions{Approve: true})
	if err != nil {
		return err
	}
	for _, joiner := range []*client.Client{c.member.Client, c.user} {
		if _, err := joiner.JoinGroup(ctx, invite.Link); err != nil {
			return err
		}
		err := until(ctx, joiner, func() (bool, error) {
			rooms, err := joiner.Rooms(ctx, team.ID)
			if client.ErrorCode(err) == client.CodeNotAllowed { // it is known to be a team only from inside
				return false, nil
			}
			return len(rooms) > 0 && !slices.ContainsFunc(rooms, func(r client.Room) bool { return r.State != client.GroupJoined }), err
		})
		if err != nil {
			return err
		}
	}
	if err := c.member.say(ctx, room.ID, memberHello); err != nil {
		return err
	}
	return until(ctx, c.user, func() (bool, error) {
		chat, err := c.user.Chat(ctx, room.ID)
		return chat.Unread > 0, err
	})
}

func (c cast) followChannel(ctx context.Context) error {
	channel, err := c.member.CreateChannel(ctx, client.NewChannel{Name: channelName, Description: "About the bird and the messenger"})
	if err != nil {
		return err
	}
	if _, err := c.user.FollowChannel(ctx, channel.Link); err != nil {
		return err
	}
	if err := c.member.say(ctx, channel.ID, posts...); err != nil {
		return err
	}
	return until(ctx, c.user, func() (bool, error) {
		chat, err := c.user.Chat(ctx, channel.ID)
		return chat.Unread == len(posts), err
	})
}

// say sends texts, and waits until they are delivered.
func (b *bot) say(ctx context.Context, chat string, texts ...string) error {
	for _, text := range texts {
		sent, err := b.Send(ctx, chat, client.Outgoing{Text: text})
		if err != nil {
			return err
		}
		if _, err := b.Wait(ctx, sent.ID, client.TargetAccepted); err != nil {
			return err
		}
	}
	return nil
}

// until checks a condition after each of a client's changes, until it holds.
func until(ctx context.Context, c *client.Client, holds func() (bool, error)) error {
	for {
		cursor, err := c.Cursor(ctx)
		if err != nil {
			return err
		}
		if ok, err := holds(); ok || err != nil {
			return err
		}
		if _, err := c.Changes(ctx, cursor); err != nil {
			return err
		}
	}
}
