// Package channel has the commands for public channels.
package channel

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/command/message"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

const publicNote = "Channels are public: posts are signed, but not encrypted."

// Command returns "godwit channel" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	return cli.Parent("channel", "Create, follow and run public channels.\n\n"+publicNote+`
"send", "read" and "chats" treat a channel like any other chat.`,
		"godwit channel create news\ngodwit channel link news\ngodwit send news 'Version 2 is out'",
		createCommand(env), linkCommand(env), followCommand(env), unfollowCommand(env), infoCommand(env), setCommand(env),
		olderCommand(env), reportCommand(env), moveCommand(env),
		message.Edit(env, "channel", "Replace the text of a post, which is public. For the owner and moderators."),
		message.Delete(env, "channel", "Remove a post from the host and from its followers."),
		moderatorsCommand(env),
		roleCommand(env, "promote", true, "Let someone post, and edit or delete any post."),
		roleCommand(env, "demote", false, "Make a moderator a reader again."),
		hosted.Command(env, client.Channel, "close", "Closed", "End all writing to a channel, for good.", (*client.Client).CloseChannel),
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
	MovingTo    string             `json:"moving_to,omitzero"`
}

func newChannelRecord(ch client.ChannelInfo) channelRecord {
	return channelRecord{ch.ID, ch.Name, ch.Description, ch.Role, ch.Closed, ch.Host, ch.Link, hosted.MovingTo(ch.Move)}
}

// withChannel runs an action on the channel that CHAT names.
func withChannel(env *cli.Env, do func(context.Context, *client.Client, client.ChannelInfo) error) cli.RunFunc {
	return hosted.WithChat(env, client.Channel, func(ctx context.Context, c *client.Client, id string, _ []string) error {
		ch, err := c.Channel(ctx, id)
		if err != nil {
			return err
		}
		return do(ctx, c, ch)
	})
}

func createCommand(env *cli.Env) *cobra.Command {
	var channel client.NewChannel
	cmd := cli.Define("create NAME", "Create a public channel, and print its ID.", "godwit channel create news --description 'Releases and outages'",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			channel.Name = args[0]
			ch, err := c.CreateChannel(ctx, channel)
			if err != nil {
				return err
			}
			env.Out.Result(newChannelRecord(ch), ch.ID)
			env.Out.Advise(publicNote)
			hosted.ShowHost(env.Out, client.Channel, ch.Host, ch.Warning)
			return nil
		}))
	hosted.AddRelayFlag(cmd, &channel.Relay)
	cmd.Flags().StringVar(&channel.Description, "description", "", "a `TEXT` that says what it is for")
	return cmd
}

func linkCommand(env *cli.Env) *cobra.Command {
	return cli.Define("link CHAT", "Print the link with which anyone can follow a channel.", "godwit channel link news",
		withChannel(env, func(_ context.Context, _ *client.Client, ch client.ChannelInfo) error {
			env.Out.Result(newChannelRecord(ch), ch.Link)
			if ch.Warning != "" {
				env.Out.Advise("warning: %s", ch.Warning)
			}
			return nil
		}))
}

func followCommand(env *cli.Env) *cobra.Command {
	return cli.Define("follow LINK", "Add a channel to your chats, with its latest posts.", "godwit channel follow godwit://channel/...",
		env.WithLink(0, env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			ch, err := c.FollowChannel(ctx, args[0])
			if err == nil {
				env.Out.Resultf(newChannelRecord(ch), "%s  %s", ch.ID, ch.Name)
			}
			return err
		})))
}

func unfollowCommand(env *cli.Env) *cobra.Command {
	return cli.Define("unfollow CHAT", "Remove a channel and its posts from this profile.", "godwit channel unfollow news",
		withChannel(env, func(ctx context.Context, c *client.Client, ch client.ChannelInfo) error {
			if err := c.UnfollowChannel(ctx, ch.ID); err != nil {
				return err
			}
			env.Out.Resultf(newChannelRecord(ch), "Unfollowed %s.", ch.Name)
			if ch.Role != client.ChannelReader {
				env.Out.Advise("You are still its %s. Keep this link to get back: %s", ch.Role, ch.Link)
			}
			return nil
		}))
}

func infoCommand(env *cli.Env) *cobra.Command {
	return cli.Define("info CHAT", "Show a channel's settings, its host and your role.", "godwit channel info news",
		hosted.WithChat(env, client.Channel, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			return printChannel(ctx, env.Out, c, id)
		}))
}

func printChannel(ctx context.Context, out *output.Printer, c *client.Client, id string) error {
	ch, err := c.Channel(ctx, id)
	if err != nil {
		return err
	}
	out.Result(newChannelRecord(ch),
		"name         "+ch.Name,
		"id           "+ch.ID,
		"description  "+ch.Description,
		"state        public"+output.When(ch.Closed, ", closed"),
		"your role    "+string(ch.Role),
		hosted.HostLine(ch.Host, ch.Move),
	)
	return nil
}

func setCommand(env *cli.Env) *cobra.Command {
	var name, description string
	var update client.ChannelUpdate
	cmd := cli.Define("set CHAT", "Change the name or description of a channel that you own.", "godwit channel set news --name 'Release news'",
		hosted.WithChat(env, client.Channel, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			if err := c.UpdateChannel(ctx, id, update); err != nil {
				return err
			}
			return printChannel(ctx, env.Out, c, id)
		}))
	cmd.Flags().StringVar(&name, "name", "", "the new `NAME`")
	cmd.Flags().StringVar(&description, "description", "", "the new description, a `TEXT`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		update = client.ChannelUpdate{Name: cli.IfGiven(cmd, "name", name), Description: cli.IfGiven(cmd, "description", description)}
		if update == (client.ChannelUpdate{}) {
			return cli.UsageError(cmd, "set needs --name or --description")
		}
		return nil
	}
	return cmd
}

func moderatorsCommand(env *cli.Env) *cobra.Command {
	return cli.Define("moderators CHAT", "List a channel's owner and moderators.", "godwit channel moderators news",
		withChannel(env, func(_ context.Context, _ *client.Client, ch client.ChannelInfo) error {
			var rows []output.Row
			for _, w := range ch.Writers {
				rows = append(rows, output.Row{
					Record: hosted.Member{Account: w.Account, Name: w.Name, Role: string(w.Role)},
					Cells:  []string{w.Account, string(w.Role), w.Name},
				})
			}
			env.Out.List(rows, "Nobody.")
			return nil
		}))
}

func roleCommand(env *cli.Env, verb string, moderator bool, help string) *cobra.Command {
	return cli.Define(verb+" CHAT WHO", help+"\n\nWHO is a contact, or any account's ID.", fmt.Sprintf("godwit channel %s news Bob", verb),
		hosted.WithChat(env, client.Channel, func(ctx context.Context, c *client.Client, id string, args []string) error {
			account, err := lookup.Account(ctx, c, args[1])
			if err != nil {
				return err
			}
			if err := c.SetChannelModerator(ctx, id, account, moderator); err != nil {
				return err
			}
			env.Out.Resultf(hosted.MemberChange{ID: id, Account: account}, "%s is %sa moderator.", args[1], output.When(!moderator, "not "))
			return nil
		}))
}
