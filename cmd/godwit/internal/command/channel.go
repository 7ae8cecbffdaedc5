package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

const publicNote = "Channels are public: posts are signed, but not encrypted."

func (a *app) channel() *cobra.Command {
	return family("channel", "Create, follow and run public channels.\n\n"+publicNote+`
"send", "read" and "chats" treat a channel like any other chat.`,
		"godwit channel create news\ngodwit channel link news\ngodwit send news 'Version 2 is out'",
		a.channelCreate(), a.channelLink(), a.channelFollow(), a.channelUnfollow(), a.channelInfo(), a.channelSet(),
		a.channelOlder(), a.postReport(),
		a.edit("channel", "Replace the text of a post, which is public. For the owner and moderators."),
		a.delete("channel", "Remove a post from the host and from its followers."),
		a.channelModerators(),
		a.setModerator("promote", true, "Let someone post, and edit or delete any post."),
		a.setModerator("demote", false, "Make a moderator a reader again."),
		a.onHosted(client.Channel, "close", "Closed", "End all writing to a channel, for good.", (*client.Client).CloseChannel),
	)
}

type channelRecord struct {
	ID          string             `json:"id"`
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Role        client.ChannelRole `json:"role"`
	Closed      bool               `json:"closed"`
	Host        string             `json:"host"`
	Link        string             `json:"link"`
}

func newChannelRecord(ch client.ChannelInfo) channelRecord {
	return channelRecord{ch.ID, ch.Name, ch.Description, ch.Role, ch.Closed, ch.Host, ch.Link}
}

// withChannel runs an action on the channel that CHAT names.
func (a *app) withChannel(do func(context.Context, *client.Client, client.ChannelInfo) error) func(*cobra.Command, []string) error {
	return a.withHosted(client.Channel, func(ctx context.Context, c *client.Client, id string, _ []string) error {
		ch, err := c.Channel(ctx, id)
		if err != nil {
			return err
		}
		return do(ctx, c, ch)
	})
}

func (a *app) channelCreate() *cobra.Command {
	var channel client.NewChannel
	cmd := define("create NAME", "Create a public channel, and print its ID.", "godwit channel create news --description 'Releases and outages'",
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			channel.Name = args[0]
			ch, err := c.CreateChannel(ctx, channel)
			if err != nil {
				return err
			}
			a.out.Result(newChannelRecord(ch), ch.ID)
			a.out.Advise(publicNote)
			a.adviseOfHost(client.Channel, ch.Host, ch.Warning)
			return nil
		}))
	addHostFlag(cmd, &channel.Relay)
	cmd.Flags().StringVar(&channel.Description, "description", "", "a `TEXT` that says what it is for")
	return cmd
}

func (a *app) channelLink() *cobra.Command {
	return define("link CHAT", "Print the link with which anyone can follow a channel.", "godwit channel link news",
		a.withChannel(func(_ context.Context, _ *client.Client, ch client.ChannelInfo) error {
			a.out.Result(newChannelRecord(ch), ch.Link)
			if ch.Warning != "" {
				a.out.Advise("warning: %s", ch.Warning)
			}
			return nil
		}))
}

func (a *app) channelFollow() *cobra.Command {
	return define("follow LINK", "Add a channel to your chats, with its latest posts.", "godwit channel follow godwit://channel/...",
		a.withLink(0, a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			ch, err := c.FollowChannel(ctx, args[0])
			if err == nil {
				a.out.Resultf(newChannelRecord(ch), "%s  %s", ch.ID, ch.Name)
			}
			return err
		})))
}

func (a *app) channelUnfollow() *cobra.Command {
	return define("unfollow CHAT", "Remove a channel and its posts from this profile.", "godwit channel unfollow news",
		a.withChannel(func(ctx context.Context, c *client.Client, ch client.ChannelInfo) error {
			if err := c.UnfollowChannel(ctx, ch.ID); err != nil {
				return err
			}
			a.out.Resultf(newChannelRecord(ch), "Unfollowed %s.", ch.Name)
			if ch.Role != client.ChannelReader {
				a.out.Advise("You are still its %s. Keep this link to get back: %s", ch.Role, ch.Link)
			}
			return nil
		}))
}

func (a *app) channelInfo() *cobra.Command {
	return define("info CHAT", "Show a channel's settings, its host and your role.", "godwit channel info news",
		a.withHosted(client.Channel, a.printChannel))
}

func (a *app) printChannel(ctx context.Context, c *client.Client, id string, _ []string) error {
	ch, err := c.Channel(ctx, id)
	if err != nil {
		return err
	}
	a.out.Result(newChannelRecord(ch),
		"name         "+ch.Name,
		"id           "+ch.ID,
		"description  "+ch.Description,
		"state        public"+when(ch.Closed, ", closed"),
		"your role    "+string(ch.Role),
		"host         "+ch.Host,
	)
	return nil
}

func (a *app) channelSet() *cobra.Command {
	var name, description string
	var update client.ChannelUpdate
	cmd := define("set CHAT", "Change the name or description of a channel that you own.", "godwit channel set news --name 'Release news'",
		a.withHosted(client.Channel, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			if err := c.UpdateChannel(ctx, id, update); err != nil {
				return err
			}
			return a.printChannel(ctx, c, id, nil)
		}))
	cmd.Flags().StringVar(&name, "name", "", "the new `NAME`")
	cmd.Flags().StringVar(&description, "description", "", "the new description, a `TEXT`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		update = client.ChannelUpdate{Name: ifGiven(cmd, "name", name), Description: ifGiven(cmd, "description", description)}
		if update == (client.ChannelUpdate{}) {
			return usage(cmd, "set needs --name or --description")
		}
		return nil
	}
	return cmd
}

func (a *app) channelModerators() *cobra.Command {
	return define("moderators CHAT", "List a channel's owner and moderators.", "godwit channel moderators news",
		a.withChannel(func(_ context.Context, _ *client.Client, ch client.ChannelInfo) error {
			var rows []output.Row
			for _, w := range ch.Writers {
				rows = append(rows, output.Row{
					Record: memberRecord{Account: w.Account, Name: w.Name, Role: string(w.Role)},
					Cells:  []string{w.Account, string(w.Role), w.Name},
				})
			}
			a.out.List(rows, "Nobody.")
			return nil
		}))
}

func (a *app) setModerator(verb string, moderator bool, help string) *cobra.Command {
	return define(verb+" CHAT WHO", help+"\n\nWHO is a contact, or any account's ID.", fmt.Sprintf("godwit channel %s news Bob", verb),
		a.withHosted(client.Channel, func(ctx context.Context, c *client.Client, id string, args []string) error {
			account, err := findAccount(ctx, c, args[1])
			if err != nil {
				return err
			}
			if err := c.SetChannelModerator(ctx, id, account, moderator); err != nil {
				return err
			}
			a.out.Resultf(struct {
				idRecord
				personRecord
			}{idRecord{id}, personRecord{account}}, "%s is %sa moderator.", args[1], when(!moderator, "not "))
			return nil
		}))
}
