package group

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

type applicant struct{ account, name string }

func approveCommand(env *cli.Env) *cobra.Command {
	var all bool
	cmd := cli.Define("approve CHAT [WHO]...", `Admit those who have applied, or grant members new keys.

One that cannot be approved does not hold up the others.`,
		"godwit group approve crew Bob Carol\ngodwit group approve crew --all",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, args []string) error {
			applicants, err := findApplicants(ctx, c, id, args[1:])
			if all {
				applicants, err = allApplicants(ctx, c, id)
			}
			if err != nil {
				return err
			}
			if len(applicants) == 0 {
				env.Out.Advise("Nobody is waiting.")
			}
			for _, a := range applicants {
				failure := c.ManageGroup(ctx, id, client.GroupApprove, a.account)
				if failure == nil {
					env.Out.Resultf(hosted.MemberChange{ID: id, Account: a.account}, "Approved %s.", a.name)
				} else if len(applicants) > 1 {
					env.Out.Advise("%s is not approved: %s.", a.name, output.Explain(failure).Message)
				}
				err = cmp.Or(err, failure)
			}
			return err
		}))
	cmd.Flags().BoolVar(&all, "all", false, "approve every request that waits at the host")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case all && len(args) > 1:
			return cli.UsageError(cmd, "give names or --all, not both")
		case !all && len(args) == 1:
			return cli.UsageError(cmd, "WHO is missing: give names, or --all")
		}
		return cli.CheckArgs(cmd, args)
	}
	return cmd
}

// findApplicants looks up every name first, so that a mistake in one approves nobody.
func findApplicants(ctx context.Context, c *client.Client, id string, names []string) (found []applicant, _ error) {
	for _, name := range names {
		account, err := c.FindInGroup(ctx, id, name)
		if err != nil {
			return nil, output.WithHint(err, client.CodeNotFound, "see `godwit group members` and `godwit group requests`; `godwit sync` fetches what is new")
		}
		if !slices.ContainsFunc(found, func(a applicant) bool { return a.account == account }) {
			found = append(found, applicant{account, name})
		}
	}
	return found, nil
}

func allApplicants(ctx context.Context, c *client.Client, id string) (found []applicant, _ error) {
	if _, err := c.Sync(ctx); err != nil {
		return nil, err
	}
	g, err := c.Group(ctx, id)
	if err != nil {
		return nil, err
	}
	if g.Role != client.GroupOwner && g.Role != client.GroupAdmin {
		return nil, &client.Error{Code: client.CodeRefused, Message: "only this group's owner and administrators can approve"}
	}
	requests, err := c.GroupRequests(ctx, id)
	for _, r := range requests {
		found = append(found, applicant{r.Account, cmp.Or(r.Name, r.Account)})
	}
	return found, err
}
