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
	var team string
	cmd := cli.Define("create NAME", "Create a private group, and print its ID.",
		"godwit group create crew --description 'Release planning'\ngodwit group create crew --relay @relay-link.txt\n"+
			"godwit group create acme --team\ngodwit group create design --in acme",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if team != "" {
				group.In, err = c.FindChat(ctx, team)
			}
			if err != nil {
				return err
			}
			group.Name, group.Description, group.Capacity = args[0], flags.description, flags.capacity
			group.Policy, group.Posting, group.History = client.InvitePolicy(flags.policy.Value), client.Posting(flags.posting.Value), flags.history.seconds
			info, err := c.CreateGroup(ctx, group)
			if err != nil {
				return err
			}
			env.Out.Result(newGroupRecord(info), info.ID)
			hosted.ShowHost(env.Out, client.Group, info.Host, info.Warning)
			if info.Team {
				env.Out.Advise("Next, `godwit group invite %s --admit --approve` makes the one link that brings people in.", info.ID)
			}
			return nil
		}))
	hosted.AddRelayFlag(cmd, &group.Relay)
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&group.Team, "team", false, "make a team: it can have rooms, and its members can write to each other with no request")
	cmd.Flags().StringVar(&team, "in", "", "make a room of `TEAM`, which all of its members are brought into")
	cmd.Flags().BoolVar(&group.Private, "private", false, "with --in: only for administrators, and those whom they invite")
	return cmd
}
