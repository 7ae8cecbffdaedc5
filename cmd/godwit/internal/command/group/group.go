// Package group has the commands for private groups.
package group

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Command returns "godwit group" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	return cli.Parent("group", `Create, join and run private groups.

Messages are end-to-end encrypted. "send", "read" and "chats" treat a group like
any other chat.`,
		"godwit group create crew\ngodwit group invite crew\ngodwit group approve crew Bob",
		createCommand(env), inviteCommand(env), invitesCommand(env), revokeCommand(env),
		joinCommand(env), invitationsCommand(env), declineCommand(env),
		infoCommand(env), roomsCommand(env), membersCommand(env), requestsCommand(env),
		approveCommand(env),
		memberCommand(env, client.GroupReject, "Rejected", "Turn down an application, or a request for a new key."),
		memberCommand(env, client.GroupRemove, "Removed", "Remove a member. The group's secret is then replaced."),
		memberCommand(env, client.GroupBan, "Banned", "Remove someone, and keep them out."),
		memberCommand(env, client.GroupUnban, "Unbanned", "Let someone apply again."),
		memberCommand(env, client.GroupPromote, "Promoted", "Make a member an administrator."),
		memberCommand(env, client.GroupDemote, "Demoted", "Make an administrator an ordinary member."),
		memberCommand(env, client.GroupTransfer, "Handed the group to", "Make a member the owner. You become an ordinary member."),
		setCommand(env), nicknameCommand(env),
		hosted.Command(env, client.Group, "rotate", "Replaced the secret of", "Replace the group's secret, if it may have leaked.", (*client.Client).RotateGroup),
		recoverCommand(env), moveCommand(env), moveLinkCommand(env), followCommand(env),
		hosted.Command(env, client.Group, "leave", "Left", "Leave a group. The history stays.", (*client.Client).LeaveGroup),
		hosted.Command(env, client.Group, "close", "Closed", "End a group for everyone, for good.", (*client.Client).CloseGroup),
		hosted.Command(env, client.Group, "forget", "Forgot", "Delete the history and keys of a group that you are no longer in.", (*client.Client).ForgetGroup),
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
	History     int64               `json:"history"`
	Posting     client.Posting      `json:"posting"`
	Team        bool                `json:"team"`
	In          string              `json:"in,omitzero"`
	Private     bool                `json:"private,omitzero"`
	MovingTo    string              `json:"moving_to,omitzero"`
	Absent      []string            `json:"absent,omitzero"`
}

func newGroupRecord(g client.GroupInfo) groupRecord {
	record := groupRecord{
		g.ID, g.Name, g.Description, g.State, g.Role, len(g.Members), g.Capacity, g.Policy, g.Host, g.Note, g.History, g.Posting, g.Team, g.In, g.Private,
		hosted.MovingTo(g.Move), nil,
	}
	for _, m := range hosted.Absent(g) {
		record.Absent = append(record.Absent, m.Account)
	}
	return record
}

func infoCommand(env *cli.Env) *cobra.Command {
	return cli.Define("info CHAT", "Show a group's settings, its host and your place in it.", "godwit group info crew",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			return printGroup(ctx, env.Out, c, id)
		}))
}

func printGroup(ctx context.Context, out *output.Printer, c *client.Client, id string) error {
	g, err := c.Group(ctx, id)
	if err != nil {
		return err
	}
	absent := hosted.Absent(g)
	out.Result(newGroupRecord(g),
		"name         "+g.Name,
		"id           "+g.ID,
		"description  "+g.Description,
		"state        "+string(g.State)+output.When(g.Note != "", ": "+g.Note),
		"your role    "+string(g.Role),
		fmt.Sprintf("members      %d of %d", len(g.Members), g.Capacity)+output.When(absent != nil, "; yet to follow: "+hosted.Names(absent)),
		"invites      "+string(g.Policy),
		"posting      "+string(g.Posting),
		"history      "+historyText(g.History),
		"privacy      "+privacyText(g),
		hosted.HostLine(g.Host, g.Move),
	)
	return nil
}

func privacyText(g client.GroupInfo) string {
	text := "end-to-end encrypted" + output.When(g.ForwardSecret, ", forward secret") + output.When(g.PostQuantum, ", post-quantum")
	if holders := slices.DeleteFunc(slices.Clone(g.Members), func(m client.GroupMember) bool { return !m.HoldsBack }); len(holders) > 0 {
		text += "; held back from forward secrecy by " + hosted.Names(holders)
	}
	return text
}

func recoverCommand(env *cli.Env) *cobra.Command {
	return cli.Define("recover CHAT", `Ask for a new key, when this device can no longer read the group.

An administrator approves it with "godwit group approve". The owner needs nobody.`, "godwit group recover crew",
		hosted.WithChat(env, client.Group, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			g, err := c.RecoverGroup(ctx, id)
			if err != nil {
				return err
			}
			outcome := "This device has a new key."
			if g.Recovering {
				outcome = "Asked for a new key. An administrator has to approve."
			}
			env.Out.Result(struct {
				groupRecord
				Recovering bool `json:"recovering"`
			}{newGroupRecord(g), g.Recovering}, outcome)
			return nil
		}))
}
