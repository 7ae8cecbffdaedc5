package group

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
)

func createCommand(env *cli.Env) *cobra.Command {
	var group client.NewGroup
	var flags settingFlags
	cmd := cli.Define("create NAME", "Create a private group, and print its ID.",
		"godwit group create crew --description 'Release planning'\ngodwit group create crew --relay @relay-link.txt",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			group.Name, group.Description, group.Capacity = args[0], flags.description, flags.capacity
			group.Policy, group.Posting, group.History = client.InvitePolicy(flags.policy.Value), client.Posting(flags.posting.Value), flags.history.seconds
			info, err := c.CreateGroup(ctx, group)
			if err != nil {
				return err
			}
			env.Out.Result(newGroupRecord(info), info.ID)
			hosted.ShowHost(env.Out, client.Group, info.Host, info.Warning)
			return nil
		}))
	hosted.AddRelayFlag(cmd, &group.Relay)
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&group.Team, "team", false, "make a team: it can have rooms, and its members can write to each other with no request")
	return cmd
}
