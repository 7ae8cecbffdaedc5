package tui

import (
	"context"
	"fmt"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (m *model) newGroup(name string) tea.Cmd {
	return m.showCreate("New private group", "Only members can read a group.", name,
		func(ctx context.Context, name, description, host string) (string, string, error) {
			g, err := m.client.CreateGroup(ctx, client.NewGroup{Name: name, Description: description, Relay: host})
			return g.ID, g.Warning, err
		})
}

// onOpenChat makes a job of a call that takes only the chat's ID.
func (m *model) onOpenChat(do func(context.Context, string) error) job {
	id := m.open
	return func(ctx context.Context) error { return do(ctx, id) }
}

func (m *model) setNickname(arg string) tea.Cmd {
	g := m.room.group
	return m.setting("Your nickname in # "+g.Name, "Every member sees it. Leave it empty for none.", g.Nickname, arg, "Your nickname is changed.", func(nickname string) job {
		return func(ctx context.Context) error { return m.client.SetGroupNickname(ctx, g.ID, nickname) }
	})
}

func (m *model) recoverGroup(string) tea.Cmd {
	about, done := "Use this if new messages here keep waiting for their key. An administrator has to approve it.", "Asked. An administrator has to approve it."
	if ownsGroup(m) {
		about, done = "Use this if new messages here keep waiting for their key.", "You have a new key."
	}
	return m.confirm("Ask for a new key?", about, "ask", done, m.onOpenChat(func(ctx context.Context, id string) error {
		_, err := m.client.RecoverGroup(ctx, id)
		return err
	}))
}

func (m *model) rotateGroup(string) tea.Cmd {
	return m.confirm("Replace the group's secret?", "Do this if it may have leaked. Members need do nothing, and it happens by itself when someone is removed.",
		"replace it", "The secret is replaced.", m.onOpenChat(m.client.RotateGroup))
}

func (m *model) leaveGroup(string) tea.Cmd {
	return m.confirm("Leave # "+m.room.group.Name+"?", "Your history stays. To come back you will need a new invite.",
		"leave", "You have left.", m.onOpenChat(m.client.LeaveGroup))
}

func (m *model) closeGroup(string) tea.Cmd {
	return m.confirm("Close # "+m.room.group.Name+"?", "This ends the group for everyone, and cannot be undone. Each member keeps their history.",
		"close it for good", "The group is closed.", m.onOpenChat(m.client.CloseGroup))
}

func (m *model) forgetGroup(string) tea.Cmd {
	return m.confirm("Delete # "+m.room.group.Name+" from here?", "Its history and keys are erased from this profile. That cannot be undone.",
		"delete", "Deleted.", m.onOpenChat(m.client.ForgetGroup))
}

var (
	policyOrder = []client.InvitePolicy{client.InviteAdmins, client.InviteContacts, client.InviteAnyone}
	policies    = map[client.InvitePolicy]string{
		client.InviteAdmins:   "Only administrators",
		client.InviteContacts: "Members too, straight to their contacts",
		client.InviteAnyone:   "Members too, also by link",
	}
)

func (m *model) showGroup(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Group settings", Width: 68}
	show := func(g client.GroupInfo) {
		d.Body = append(aboutRoom(g.Name, g.Description, g.Host, g.Warning),
			fact("Members", fmt.Sprintf("%d, of at most %d", len(g.Members), g.Capacity)),
			fact("Who invites", policies[g.Policy]),
			fact("Privacy", "Messages are end-to-end encrypted. The host sees the name, the description and who is a member."),
		)
		if g.Role != "" {
			d.Body = append(d.Body, fact("Your role", words.Capital(string(g.Role))))
		}
		if g.Note != "" {
			d.Body = append(d.Body, dialog.Para{Label: "State", Text: words.Sentence(g.Note), Tone: theme.Warn})
		}
		if g.RotationDue {
			d.Body = append(d.Body, fact("Secret", "A member has gone. The owner's Godwit replaces the secret as soon as it is online."))
		}
		d.Choices = []dialog.Choice{{Key: "m", Label: "members", Run: func() tea.Cmd { return m.showMembers("") }}}
		if g.Role == client.GroupOwner && g.State == client.GroupJoined {
			d.Choices = append(d.Choices, m.groupChoices(g)...)
		}
	}
	show(m.room.group)
	return live(m, d, m.readGroup(m.open), show)
}

// groupChoices are the settings that only the owner changes.
func (m *model) groupChoices(g client.GroupInfo) []dialog.Choice {
	update := func(change client.GroupUpdate) job {
		return func(ctx context.Context) error { return m.client.UpdateGroup(ctx, g.ID, change) }
	}
	return []dialog.Choice{
		{Key: "e", Label: "edit", Run: func() tea.Cmd {
			return m.showProfile(g.Name, g.Description, func(ctx context.Context, name, description *string) error {
				return update(client.GroupUpdate{Name: name, Description: description})(ctx)
			})
		}},
		{Key: "w", Label: "who invites", Run: func() tea.Cmd {
			d := &dialog.Dialog{Title: "Who may invite?", Body: []dialog.Para{dim("Whoever invites, an administrator approves.")}, Width: 54}
			var items []dialog.Item
			for _, policy := range policyOrder {
				item := dialog.Item{Label: policies[policy], Choices: dialog.Enter("choose", func() tea.Cmd {
					return m.finish(d, "Saved.", update(client.GroupUpdate{Policy: &policy}))
				})}
				if policy == g.Policy {
					item.Right = "now"
				}
				items = append(items, item)
			}
			d.SetItems(items)
			return m.push(d)
		}},
		{Key: "s", Label: "size", Run: func() tea.Cmd {
			return m.prompt("Size of the group", "The most members that it may have.", strconv.Itoa(g.Capacity), maxName, func(d *dialog.Dialog, typed string) tea.Cmd {
				capacity, err := strconv.Atoi(typed)
				if err != nil || capacity < 1 {
					d.Fail("Type a whole number, such as 50.")
					return nil
				}
				return m.finish(d, "Saved.", update(client.GroupUpdate{Capacity: &capacity}))
			})
		}},
	}
}
