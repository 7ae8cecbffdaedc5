package group

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/invite"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func inviteCommand(env *cli.Env) *cobra.Command {
	var flags invite.Flags
	var wait delivery.WaitFlag
	var options client.GroupInviteOptions
	cmd := cli.Define("invite CHAT [WHO]", `Print a link with which people can apply to a group.

With WHO, the invite is for that contact alone, and is sent to them.
In a team's room, WHO is any member of the team, and is brought in.
With --admit and --approve, a newcomer needs only the link and a name.`,
		"godwit group invite crew --admit --approve --uses 5\ngodwit group invite crew --uses 5 --expires 1d\ngodwit group invite crew Bob",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, args []string) (err error) {
			if len(args) > 1 {
				options.Contact, err = findInvitee(ctx, c, id, args[1])
				if err != nil {
					return err
				}
				if why, _ := c.OutOfReach(ctx, id, options.Contact); why != "" { // the invite meets the same error
					env.Out.Advise("warning: %s. If it is your own relay, `godwit reach public` mends that, also for this invite.", why)
				}
			}
			options.Expires = time.Duration(flags.Expires)
			made, err := c.InviteToGroup(ctx, id, options)
			if err != nil {
				return err
			}
			if err := invite.Print(env.Out, made.Invite, flags.File); err != nil {
				return err
			}
			advisePowers(ctx, env.Out, c, made, flags.File != "")
			if made.Sent == "" {
				return nil
			}
			receipt, err := wait.Wait(ctx, c, made.Sent)
			env.Out.Advise("The invite to %s: %s.", args[1], output.DescribeReceipt(receipt))
			return err
		}))
	flags.AddTo(cmd)
	wait.AddTo(cmd)
	cmd.Flags().IntVar(&options.MaxUses, "uses", 0, fmt.Sprintf("admit at most `N` people (default: any, or %d with --admit or --approve)", client.DefaultLinkUses))
	cmd.Flags().BoolVar(&options.Admit, "admit", false, "also let them open an account on your relay")
	cmd.Flags().BoolVar(&options.Approve, "approve", false, "have any administrator's Godwit approve them by itself")
	return cmd
}

func invitesCommand(env *cli.Env) *cobra.Command {
	return cli.Define("invites CHAT", "List a group's invites that still work.", "godwit group invites crew",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			invites, err := c.GroupInvites(ctx, id)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, i := range invites {
				rows = append(rows, output.Row{
					Record: struct {
						ID        string `json:"id"`
						Link      string `json:"link"`
						ExpiresAt string `json:"expires_at"`
						From      string `json:"from"`
						For       string `json:"for,omitzero"`
						Uses      int    `json:"uses"`
						MaxUses   int    `json:"max_uses,omitzero"`
						Admit     bool   `json:"admit"`
						Approve   bool   `json:"approve"`
					}{i.ID, i.Link, output.Timestamp(i.ExpiresAt), i.From, i.For, i.Uses, i.MaxUses, i.Admit, i.Approve},
					Cells: []string{
						i.ID, "until " + output.LocalTime(i.ExpiresAt),
						fmt.Sprint("used ", i.Uses) + output.When(i.MaxUses > 0, fmt.Sprint(" of ", i.MaxUses)),
						"from " + i.From, output.When(i.For != "", "for "+i.For) + powers(i),
					},
				})
			}
			env.Out.List(rows, "No invites.")
			return nil
		}))
}

func revokeCommand(env *cli.Env) *cobra.Command {
	return cli.Define("revoke CHAT LINK", "End an invite, given by its link or ID, and the applications made with it.",
		"godwit group revoke crew @invite.txt",
		env.WithLink(1, hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, args []string) error {
			if err := c.RevokeGroupInvite(ctx, id, args[1]); err != nil {
				return err
			}
			env.Out.Result(output.IDRecord{ID: id}, "Revoked the invite.")
			return nil
		})))
}
