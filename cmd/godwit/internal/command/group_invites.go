package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func (a *app) groupInvite() *cobra.Command {
	var flags inviteFlags
	var wait waitFlag
	var options client.GroupInviteOptions
	cmd := define("invite CHAT [WHO]", `Print a link with which people can apply to a group.

With WHO, the invite is for that contact alone, and is sent to them.`,
		"godwit group invite crew --uses 5 --expires 1d\ngodwit group invite crew Bob",
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, args []string) (err error) {
			if len(args) > 1 {
				if options.Contact, err = findPerson(ctx, c, args[1]); err != nil {
					return err
				}
				if why, _ := c.OutOfReach(ctx, id, options.Contact); why != "" { // the invite meets the same error
					a.out.Advise("warning: %s. If it is your own relay, `godwit reach public` mends that, also for this invite.", why)
				}
			}
			options.Expires = time.Duration(flags.expires)
			invite, err := c.InviteToGroup(ctx, id, options)
			if err != nil {
				return err
			}
			if err := a.printInvite(invite.Invite, flags.file); err != nil || invite.Sent == "" {
				return err
			}
			receipt, err := wait.on(ctx, c, invite.Sent)
			a.out.Advise("The invite to %s: %s.", args[1], output.DescribeReceipt(receipt))
			return err
		}))
	flags.addTo(cmd)
	wait.addTo(cmd)
	cmd.Flags().IntVar(&options.MaxUses, "uses", 0, "admit at most `N` people (default: any number)")
	return cmd
}

func (a *app) groupInvites() *cobra.Command {
	return define("invites CHAT", "List a group's invites that still work.", "godwit group invites crew",
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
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
					}{i.ID, i.Link, output.Timestamp(i.ExpiresAt), i.From, i.For, i.Uses, i.MaxUses},
					Cells: []string{
						i.ID, "until " + output.LocalTime(i.ExpiresAt),
						fmt.Sprint("used ", i.Uses) + when(i.MaxUses > 0, fmt.Sprint(" of ", i.MaxUses)),
						"from " + i.From, when(i.For != "", "for "+i.For),
					},
				})
			}
			a.out.List(rows, "No invites.")
			return nil
		}))
}

func (a *app) groupRevoke() *cobra.Command {
	return define("revoke CHAT LINK", "End an invite, given by its link or ID, and the applications made with it.",
		"godwit group revoke crew @invite.txt",
		a.withLink(1, a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, args []string) error {
			if err := c.RevokeGroupInvite(ctx, id, args[1]); err != nil {
				return err
			}
			a.out.Result(idRecord{id}, "Revoked the invite.")
			return nil
		})))
}

func (a *app) groupJoin() *cobra.Command {
	return define("join LINK", `Apply to a group.

LINK may also be the name or ID of a group in "godwit group invitations".
You are a member once an administrator approves.`, "godwit group join godwit://group/...\ngodwit group join crew",
		a.withLink(0, a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			g, err := joinGroup(ctx, c, args[0])
			if err != nil {
				return err
			}
			a.out.Resultf(newGroupRecord(g), "%s  %s  %s", g.ID, g.State, g.Name)
			if g.State == client.GroupPending {
				a.out.Advise("An administrator has to approve; `godwit sync` fetches the answer.")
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
		return c.JoinGroup(ctx, linkOrName) // which says what is wrong with it as a link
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

func (a *app) groupInvitations() *cobra.Command {
	return define("invitations", "List the groups to which contacts have invited you.", "godwit sync && godwit group invitations",
		a.local(func(ctx context.Context, c *client.Client, _ []string) error {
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
			a.out.List(rows, "No invitations. `godwit sync` fetches new ones.")
			return nil
		}))
}

func (a *app) groupDecline() *cobra.Command {
	return define("decline NAME", "Dismiss a contact's invitation to a group.", "godwit group decline crew",
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			invitation, err := findInvitation(ctx, c, args[0])
			if err == nil {
				err = c.Dismiss(ctx, invitation.ID)
			}
			if err == nil {
				a.out.Resultf(idRecord{invitation.Group}, "Declined %s.", invitation.GroupName)
			}
			return err
		}))
}

func (a *app) groupRequests() *cobra.Command {
	return define("requests CHAT", "List who waits to be let into a group, or for a new key.", "godwit sync && godwit group requests crew",
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			requests, err := c.GroupRequests(ctx, id)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, r := range requests {
				kind := strings.TrimPrefix(string(r.Kind), "group_")
				rows = append(rows, output.Row{
					Record: struct {
						Account string `json:"account"`
						Name    string `json:"name"`
						Kind    string `json:"kind"`
					}{r.Account, r.Name, kind},
					Cells: []string{r.Account, kind, r.Name},
				})
			}
			a.out.List(rows, "No requests. `godwit sync` fetches new ones.")
			return nil
		}))
}
