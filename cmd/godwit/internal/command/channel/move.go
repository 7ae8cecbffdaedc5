package channel

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
)

func moveCommand(env *cli.Env) *cobra.Command {
	return cli.Define("move CHAT [LINK]", `Move a channel that you own to another relay, by default your home relay.

It stays the same chat, its posts are copied, and followers follow by themselves.
It gets a new link; the old one leads on for as long as the old host runs.
LINK may be "embedded".`,
		"godwit channel move news\ngodwit channel move news @relay-link.txt",
		hosted.WithNewHost(env, client.Channel, func(ctx context.Context, c *client.Client, id, link string) error {
			before, err := c.Channel(ctx, id)
			if err != nil {
				return err
			}
			ch, err := c.MoveChannel(ctx, id, client.HostMove{Relay: link})
			if err != nil {
				return err
			}
			hosted.Linger(ctx, env, c, id)
			if later, err := c.Channel(context.WithoutCancel(ctx), id); err == nil {
				ch = later
			}
			moved := before.Link != ch.Link || before.Move != nil
			env.Out.Result(newChannelRecord(ch), hosted.Outcome(ch.Name, ch.Host, moved))
			if moved {
				env.Out.Advise("Followers follow by themselves. Its new link is %s", ch.Link)
			}
			if ch.Warning != "" {
				env.Out.Advise("warning: %s", ch.Warning)
			}
			if ch.Move != nil {
				return &client.Error{
					Code: client.CodeUnfinished, Message: "its earlier posts are still being copied", Hint: "that goes on whenever Godwit is online",
				}
			}
			return nil
		}))
}
