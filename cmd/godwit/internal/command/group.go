package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func (a *app) group() *cobra.Command {
	return family("group", `Create, join and run private groups.

Messages are end-to-end encrypted. "send", "read" and "chats" treat a group like
any other chat.`,
		"godwit group create crew\ngodwit group invite crew\ngodwit group approve crew Bob",
		a.groupCreate(), a.groupInvite(), a.groupInvites(), a.groupRevoke(),
		a.groupJoin(), a.groupInvitations(), a.groupDecline(),
		a.groupInfo(), a.groupMembers(), a.groupRequests(),
		a.onMember(client.GroupApprove, "Approved", "Admit someone who has applied, or grant a member a new key."),
		a.onMember(client.GroupReject, "Rejected", "Turn down an application, or a request for a new key."),
		a.onMember(client.GroupRemove, "Removed", "Remove a member. The group's secret is then replaced."),
		a.onMember(client.GroupBan, "Banned", "Remove someone, and keep them out."),
		a.onMember(client.GroupUnban, "Unbanned", "Let someone apply again."),
		a.onMember(client.GroupPromote, "Promoted", "Make a member an administrator."),
		a.onMember(client.GroupDemote, "Demoted", "Make an administrator an ordinary member."),
		a.onMember(client.GroupTransfer, "Handed the group to", "Make a member the owner. You become an ordinary member."),
		a.groupSet(), a.groupNickname(),
		a.onHosted(client.Group, "rotate", "Replaced the secret of", "Replace the group's secret, if it may have leaked.", (*client.Client).RotateGroup),
		a.groupRecover(),
		a.onHosted(client.Group, "leave", "Left", "Leave a group. The history stays.", (*client.Client).LeaveGroup),
		a.onHosted(client.Group, "close", "Closed", "End a group for everyone, for good.", (*client.Client).CloseGroup),
		a.onHosted(client.Group, "forget", "Forgot", "Delete the history and keys of a group that you are no longer in.", (*client.Client).ForgetGroup),
	)
}

type groupRecord struct {
	ID          string              `json:"id"`
	Name        string              `json:"name"`
	Description string              `json:"description"`
	State       client.GroupState   `json:"state"`
	Role        client.GroupRole    `json:"role,omitzero"`
	Members     int                 `json:"members"`
	Capacity    int                 `json:"capacity"`
	Invites     client.InvitePolicy `json:"invites"`
	Host        string              `json:"host"`
	Note        string              `json:"note,omitzero"`
}

func newGroupRecord(g client.GroupInfo) groupRecord {
	return groupRecord{g.ID, g.Name, g.Description, g.State, g.Role, len(g.Members), g.Capacity, g.Policy, g.Host, g.Note}
}

func addPolicyFlag(cmd *cobra.Command, policy *choice) {
	policy.allowed = []string{string(client.InviteAdmins), string(client.InviteContacts), string(client.InviteAnyone)}
	cmd.Flags().Var(policy, "invites", "who may invite: administrators, members too but only their contacts, or members by link as well")
}

func (a *app) groupCreate() *cobra.Command {
	var group client.NewGroup
	var policy choice
	cmd := define("create NAME", "Create a private group, and print its ID.",
		"godwit group create crew --description 'Release planning'\ngodwit group create crew --relay @relay-link.txt",
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			group.Name, group.Policy = args[0], client.InvitePolicy(policy.value)
			info, err := c.CreateGroup(ctx, group)
			if err != nil {
				return err
			}
			a.out.Result(newGroupRecord(info), info.ID)
			a.adviseOfHost(client.Group, info.Host, info.Warning)
			return nil
		}))
	addHostFlag(cmd, &group.Relay)
	cmd.Flags().StringVar(&group.Description, "description", "", "a `TEXT` that says what it is for")
	cmd.Flags().IntVar(&group.Capacity, "capacity", 0, "allow at most `N` members (default: the host's limit)")
	addPolicyFlag(cmd, &policy)
	return cmd
}

func (a *app) groupSet() *cobra.Command {
	var name, description string
	var capacity int
	var policy choice
	var update client.GroupUpdate
	cmd := define("set CHAT", "Change the settings of a group that you own.", "godwit group set crew --name 'Release crew' --capacity 20",
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			if err := c.UpdateGroup(ctx, id, update); err != nil {
				return err
			}
			return a.printGroup(ctx, c, id, nil)
		}))
	cmd.Flags().StringVar(&name, "name", "", "the new `NAME`")
	cmd.Flags().StringVar(&description, "description", "", "the new description, a `TEXT`")
	cmd.Flags().IntVar(&capacity, "capacity", 0, "allow at most `N` members")
	addPolicyFlag(cmd, &policy)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		update = client.GroupUpdate{
			Name:        ifGiven(cmd, "name", name),
			Description: ifGiven(cmd, "description", description),
			Capacity:    ifGiven(cmd, "capacity", capacity),
			Policy:      ifGiven(cmd, "invites", client.InvitePolicy(policy.value)),
		}
		if update == (client.GroupUpdate{}) {
			return usage(cmd, "set needs --name, --description, --capacity or --invites")
		}
		return nil
	}
	return cmd
}

// ifGiven returns a flag's value, or nil if the flag was not given.
func ifGiven[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

func (a *app) groupInfo() *cobra.Command {
	return define("info CHAT", "Show a group's settings, its host and your place in it.", "godwit group info crew",
		a.withHosted(client.Group, a.printGroup))
}

func (a *app) printGroup(ctx context.Context, c *client.Client, id string, _ []string) error {
	g, err := c.Group(ctx, id)
	if err != nil {
		return err
	}
	a.out.Result(newGroupRecord(g),
		"name         "+g.Name,
		"id           "+g.ID,
		"description  "+g.Description,
		"state        "+string(g.State)+when(g.Note != "", ": "+g.Note),
		"your role    "+string(g.Role),
		fmt.Sprintf("members      %d of %d", len(g.Members), g.Capacity),
		"invites      "+string(g.Policy),
		"host         "+g.Host,
	)
	return nil
}

func (a *app) groupNickname() *cobra.Command {
	return define("nickname CHAT NAME", "Choose what you are called in one group. An empty name clears it.", "godwit group nickname crew Ali",
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, args []string) error {
			if err := c.SetGroupNickname(ctx, id, args[1]); err != nil {
				return err
			}
			a.out.Result(idRecord{id}, "Changed your nickname.")
			return a.flush(context.WithoutCancel(ctx), c)
		}))
}

func (a *app) groupRecover() *cobra.Command {
	return define("recover CHAT", `Ask for a new key, when this device can no longer read the group.

An administrator approves it with "godwit group approve". The owner needs nobody.`, "godwit group recover crew",
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			g, err := c.RecoverGroup(ctx, id)
			if err != nil {
				return err
			}
			outcome := "This device has a new key."
			if g.Recovering {
				outcome = "Asked for a new key. An administrator has to approve."
			}
			a.out.Result(struct {
				groupRecord
				Recovering bool `json:"recovering"`
			}{newGroupRecord(g), g.Recovering}, outcome)
			return nil
		}))
}

func (a *app) groupMembers() *cobra.Command {
	var banned bool
	cmd := define("members CHAT", "List a group's members.", "godwit group members crew\ngodwit group members crew --banned",
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			g, err := c.Group(ctx, id)
			if err != nil {
				return err
			}
			if banned {
				g.Members = g.Banned
			}
			var rows []output.Row
			for _, m := range g.Members {
				rows = append(rows, output.Row{
					Record: memberRecord{m.Account, m.Name, string(m.Role), m.Nickname},
					Cells:  []string{m.Account, string(m.Role), m.Name, when(m.Nickname != "", "("+m.Nickname+")")},
				})
			}
			a.out.List(rows, "Nobody.")
			return nil
		}))
	cmd.Flags().BoolVar(&banned, "banned", false, "list the banned accounts instead")
	return cmd
}

type memberRecord struct {
	Account  string `json:"account"`
	Name     string `json:"name"`
	Role     string `json:"role,omitzero"`
	Nickname string `json:"nickname,omitzero"`
}

// onMember returns the command for one of an administrator's actions.
func (a *app) onMember(action client.GroupAction, done, help string) *cobra.Command {
	return define(string(action)+" CHAT WHO", help, fmt.Sprintf("godwit group %s crew Bob", action),
		a.withHosted(client.Group, func(ctx context.Context, c *client.Client, id string, args []string) error {
			account, err := c.FindInGroup(ctx, id, args[1])
			if err != nil {
				return output.WithHint(err, client.CodeNotFound, "see `godwit group members` and `godwit group requests`; `godwit sync` fetches what is new")
			}
			if err := c.ManageGroup(ctx, id, action, account); err != nil {
				return err
			}
			a.out.Resultf(struct {
				idRecord
				personRecord
			}{idRecord{id}, personRecord{account}}, "%s %s.", done, args[1])
			return nil
		}))
}
