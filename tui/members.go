package tui

import (
	"cmp"
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (m *model) manage(group string, action client.GroupAction, account string) job {
	return func(ctx context.Context) error { return m.client.ManageGroup(ctx, group, action, account) }
}

var roleHeadings = map[client.GroupRole]string{
	client.GroupOwner: "Owner", client.GroupAdmin: "Administrators", client.GroupOrdinary: "Members",
}

func (m *model) showMembers(string) tea.Cmd {
	d := &dialog.Dialog{Empty: "Only members can see who is in this group."}
	show := func(g client.GroupInfo) {
		d.Title = "# " + g.Name + ": " + words.Count(len(g.Members), "member")
		manages := g.State == client.GroupJoined && g.Role != client.GroupOrdinary
		var items []dialog.Item
		for _, who := range g.Members {
			item := memberItem(roleHeadings[who.Role], who)
			if manages && !who.Me && (g.Role == client.GroupOwner || who.Role == client.GroupOrdinary) {
				item.Choices = m.memberChoices(d, g, who)
			}
			items = append(items, item)
		}
		for _, who := range g.Banned {
			item := memberItem("Banned", who)
			if manages {
				item.Choices = []dialog.Choice{{Key: "u", Label: "unban", Run: func() tea.Cmd {
					return m.within(d, "They may ask to join again.", m.manage(g.ID, client.GroupUnban, who.Account))
				}}}
			}
			items = append(items, item)
		}
		d.SetItems(items)
	}
	show(m.room.group)
	return live(m, d, m.readGroup(m.open), show)
}

func memberItem(heading string, who client.GroupMember) dialog.Item {
	item := dialog.Item{ID: who.Account, Heading: heading, Label: cmp.Or(who.Name, "Unnamed"), Right: client.ShortID(who.Account)}
	if who.Nickname != "" {
		item.Label += " “" + who.Nickname + "”"
	}
	if who.Me {
		item.Right = "you"
	}
	return item
}

func (m *model) memberChoices(d *dialog.Dialog, g client.GroupInfo, who client.GroupMember) []dialog.Choice {
	name := cmp.Or(who.Name, client.ShortID(who.Account))
	asking := func(key term.Key, verb string, action client.GroupAction, question, consequence, done string) dialog.Choice {
		return dialog.Choice{Key: key, Label: verb, Run: func() tea.Cmd {
			return m.confirm(question, consequence, verb, done, m.manage(g.ID, action, who.Account))
		}}
	}
	choices := []dialog.Choice{
		asking("x", "remove", client.GroupRemove, "Remove "+name+"?", "They keep what they have read, and get nothing further. They can be invited again.", "Removed."),
		asking("b", "ban", client.GroupBan, "Ban "+name+"?", "They are removed, and no invite lets them back until they are unbanned.", "Banned."),
	}
	if g.Role != client.GroupOwner {
		return choices
	}
	key, label, action := term.Key("p"), "promote", client.GroupPromote
	if who.Role == client.GroupAdmin {
		key, label, action = "d", "demote", client.GroupDemote
	}
	return append(choices,
		dialog.Choice{Key: key, Label: label, Run: func() tea.Cmd { return m.within(d, "Done.", m.manage(g.ID, action, who.Account)) }},
		asking("t", "transfer", client.GroupTransfer, "Make "+name+" the owner?", "You become an ordinary member, and only they can undo it.", name+" is the owner now."),
	)
}
