package group

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func joinCommand(env *cli.Env) *cobra.Command {
	return cli.Define("join LINK", `Apply to a group.

LINK may also be the name or ID of a group in "godwit group invitations",
or of a room in "godwit group rooms".
You are a member once an administrator approves.`, "godwit group join godwit://group/...\ngodwit group join crew",
		env.WithLink(0, env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			g, err := joinGroup(ctx, c, args[0])
			link, _ := client.ReadGroupLink(args[0]) // a name approves nobody
			if err == nil && link.Approve {
				g, err = c.AwaitGroupLink(ctx, g.ID)
			}
			if err != nil {
				return err
			}
			env.Out.Resultf(newGroupRecord(g), "%s  %s  %s", g.ID, g.State, g.Name)
			if g.State == client.GroupPending && link.Approve {
				env.Out.Advise("You are %s. `godwit sync` fetches the answer.", g.Note)
			} else if g.State == client.GroupPending {
				env.Out.Advise("An administrator has to approve; `godwit sync` fetches the answer.")
			}
			return nil
		})))
}

func joinGroup(ctx context.Context, c *client.Client, linkOrName string) (client.GroupInfo, error) {
	// An inviter chooses the group's name, which therefore must never win over a link.
	if _, err := client.LinkKind(linkOrName); err == nil {
		return c.JoinGroup(ctx, linkOrName)
	}
	invitation, err := findInvitation(ctx, c, linkOrName)
	if client.ErrorCode(err) == client.CodeNotFound {
		return joinRoom(ctx, c, linkOrName)
	}
	if err == nil {
		_, err = c.Accept(ctx, invitation.ID)
	}
	if err != nil {
		return client.GroupInfo{}, err
	}
	return c.Group(ctx, invitation.Group)
}

func invitations(ctx context.Context, c *client.Client) ([]client.Request, error) {
	requests, err := c.Requests(ctx)
	return slices.DeleteFunc(requests, func(r client.Request) bool { return r.Kind != client.GroupInvitation || !r.Incoming }), err
}

func findInvitation(ctx context.Context, c *client.Client, name string) (client.Request, error) {
	const hint = "`godwit group invitations` lists them, with their IDs"
	all, err := invitations(ctx, c)
	if err != nil {
		return client.Request{}, err
	}
	if i := slices.IndexFunc(all, func(r client.Request) bool { return r.Group == name }); i >= 0 {
		return all[i], nil
	}
	named := slices.DeleteFunc(all, func(r client.Request) bool { return !strings.EqualFold(r.GroupName, name) })
	switch len(named) {
	case 0:
		return client.Request{}, &client.Error{Code: client.CodeNotFound, Message: fmt.Sprintf("you are not invited to a group %.60q", name), Hint: hint}
	case 1:
		return named[0], nil
	}
	return client.Request{}, &client.Error{Code: client.CodeAmbiguous, Message: fmt.Sprintf("you have %d invitations to a group %q", len(named), name), Hint: hint}
}

func invitationsCommand(env *cli.Env) *cobra.Command {
	return cli.Define("invitations", "List the groups to which contacts have invited you.", "godwit sync && godwit group invitations",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			requests, err := invitations(ctx, c)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, r := range requests {
				rows = append(rows, output.Row{
					Record: struct {
						ID      string `json:"id"`
						Name    string `json:"name"`
						Account string `json:"account"`
						From    string `json:"from"`
					}{r.Group, r.GroupName, r.Account, r.Name},
					Cells: []string{r.Group, r.GroupName, "from " + r.Name},
				})
			}
			env.Out.List(rows, "No invitations. `godwit sync` fetches new ones.")
			return nil
		}))
}

func declineCommand(env *cli.Env) *cobra.Command {
	return cli.Define("decline NAME", "Dismiss an invitation to a group, or a request to follow one that was taken over.", "godwit group decline crew",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			invitation, err := findDeclinable(ctx, c, args[0])
			if err == nil {
				err = c.Dismiss(ctx, invitation.ID)
			}
			if err == nil {
				env.Out.Resultf(output.IDRecord{ID: invitation.Group}, "Declined %s.", invitation.GroupName)
			}
			return err
		}))
}
