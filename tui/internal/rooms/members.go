package rooms

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/words"
)

var roleHeadings = map[client.GroupRole]string{
	client.GroupOwner: "Owner", client.GroupAdmin: "Administrators", client.GroupOrdinary: "Members",
}

// memberActions is all that can be done to a member. NAME stands for theirs. One with a question asks it first.
var memberActions = []struct {
	can                              client.Ability
	key, question, consequence, done string
}{
	{client.CanRemove, "x", "Remove NAME?", "They keep what they have read, and get nothing further. They can be invited again.", "Removed."},
	{client.CanBan, "b", "Ban NAME?", "They are removed, and no invite lets them back until they are unbanned.", "Banned."},
	{client.CanUnban, "u", "", "", "They may ask to join again."},
	{client.CanPromote, "p", "", "", "Done."},
	{client.CanDemote, "d", "", "", "Done."},
	{client.CanTransfer, "t", "Make NAME the owner?", "You become an ordinary member, and only they can undo it.", "NAME is the owner now."},
}

// Members lists who is in the open group, and who is banned from it.
func (m *Model) Members(action.Target) action.Step {
	p := &action.Page{Empty: "Only members can see who is in this group.", View: true}
	return m.liveGroup(p, func(g client.GroupInfo) {
		p.Title, p.Rows = m.groupName(g)+": "+words.Count(len(g.Members), "member"), nil
		p.Body = nil
		if secrecy := words.GroupSecrecy(g, m.env.Account.ID); secrecy.HeldBack() {
			p.Body = []action.Para{action.Dim(secrecy.Why())}
		}
		for _, who := range g.Members {
			p.Rows = append(p.Rows, m.memberRow(g.ID, roleHeadings[who.Role], who))
		}
		p.Choices = m.moveLinkChoice(g)
		for _, who := range g.Banned {
			p.Rows = append(p.Rows, m.memberRow(g.ID, "Banned", who))
		}
	})
}

func (m *Model) memberRow(group, heading string, who client.GroupMember) action.Row {
	row := people.Row(who.Account, who.Name)
	row.Heading, row.Names = heading, append(row.Names, who.Name, who.Nickname)
	if who.Nickname != "" {
		row.Label += " “" + who.Nickname + "”"
	}
	if who.Absent {
		row.Right, row.Spoken = "yet to follow  "+row.Right, "yet to follow, "+row.Spoken
		row.Detail = "The group has moved. They are let in once they and an administrator are online."
	}
	if who.Me {
		row.Right, row.Spoken = "you", ""
	} else if !who.Can.Has(client.CanUnban) {
		row.Choices = action.Enter("message", func() action.Step { return m.people.Message(who.Account) })
	}
	if who.HoldsBack {
		row.Right, row.Spoken = "holds back  "+row.Right, strings.TrimSuffix("holds back forward secrecy, "+row.Spoken, ", ")
	}
	named := strings.NewReplacer("NAME", cmp.Or(who.Name, client.ShortID(who.Account))).Replace
	for _, a := range memberActions {
		if !who.Can.Has(a.can) {
			continue
		}
		job := func(ctx context.Context) error {
			return m.env.Client.ManageGroup(ctx, group, client.GroupAction(a.can), who.Account)
		}
		row.Choices = append(row.Choices, action.Choice{Key: a.key, Label: string(a.can), Do: func() action.Step {
			if a.question == "" {
				return action.Do(a.done, job)
			}
			return action.Confirm(named(a.question), a.consequence, string(a.can), named(a.done), job)
		}})
	}
	return row
}

// Moderators lists who writes in the open channel.
func (m *Model) Moderators(action.Target) action.Step {
	p := &action.Page{Title: "Moderators", Body: []action.Para{action.Dim("They can post, and edit or delete any post.")}, View: true}
	return m.liveChannel(p, func(c client.ChannelInfo) {
		set := func(done, account string, moderator bool) action.Step {
			return action.Do(done, func(ctx context.Context) error {
				return m.env.Client.SetChannelModerator(ctx, c.ID, account, moderator)
			})
		}
		p.Rows = action.Rows(c.Writers, func(w client.ChannelWriter) action.Row {
			row := people.Row(w.Account, w.Name)
			row.Right, row.Spoken = string(w.Role)+"  "+row.Right, string(w.Role)+", "+row.Spoken
			if w.Can.Has(client.CanDemote) {
				row.Choices = []action.Choice{{Key: "x", Label: "remove", Word: "demote", Do: func() action.Step { return set("Removed.", w.Account, false) }}}
			}
			return row
		})
		p.Choices = nil
		if !c.Can.Has(client.CanAddModerator) {
			return
		}
		writes := func(account string) bool {
			return slices.ContainsFunc(c.Writers, func(w client.ChannelWriter) bool { return w.Account == account })
		}
		p.Choices = []action.Choice{{Key: "a", Label: "add a contact", Word: "promote", Do: func() action.Step {
			return m.people.Pick("Add a moderator", writes, func(who client.Contact) action.Step { return set("Added.", who.Account, true) })
		}}}
	})
}

// RecoverKey asks for a new key to the open group.
func (m *Model) RecoverKey(t action.Target) action.Step {
	ask := func() action.Step {
		request := func(ctx context.Context) (client.GroupInfo, error) { return m.env.Client.RecoverGroup(ctx, t.Chat.ID) }
		return action.Fetch("Working…", request, func(g client.GroupInfo) action.Step {
			if g.Recovering {
				return action.Done{Text: "Asked. An administrator has to approve it."}
			}
			return action.Done{Text: "You have a new key."}
		})
	}
	return &action.Page{
		Title: "Ask for a new key?", Escape: "cancel", Width: 56, Choices: []action.Choice{{Key: "y", Label: "ask", Do: ask}},
		Body: action.Text("A message that waits for its key usually opens once another member is online. Use this if new ones keep waiting. " +
			"Unless you own the group, an administrator has to approve it."),
	}
}
