package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// showShare lists the ways to bring someone into the open group or channel.
func (m *model) showShare(string) tea.Cmd {
	g, c := m.room.group, m.room.channel
	var items []dialog.Item
	add := func(label string, run func() tea.Cmd) {
		items = append(items, dialog.Item{Label: label, Choices: dialog.Enter("choose", run)})
	}
	instead := func(run func() tea.Cmd) func() tea.Cmd {
		return func() tea.Cmd {
			m.dialogs = nil
			return run()
		}
	}
	if inChannel(m) {
		add("A link to this channel", instead(func() tea.Cmd {
			d := &dialog.Dialog{Title: "Link to » " + c.Name, Bare: true}
			caution := words.Sentence(c.Warning)
			if c.OwnHost && m.status.Reach.Chosen == client.Internet {
				caution += " " + words.ShowsIP
			}
			m.present(d, "Anyone with this link can read the channel. They run godwit with it, or paste it after /join.", c.Link, "It never expires.", caution)
			if c.OwnHost {
				m.offerReach(d, client.LinkReach(c.Link), func() tea.Cmd { return m.showShare("") })
			}
			return m.push(d)
		}))
	} else {
		if g.Role != client.GroupOrdinary || g.Policy == client.InviteAnyone {
			add("A link to this group", instead(func() tea.Cmd { return m.groupLink(g, 0) }))
			add("A link to this group, for one person", instead(func() tea.Cmd { return m.groupLink(g, 1) }))
		}
		add("One of my contacts, straight to this group", func() tea.Cmd { return m.inviteToGroup(g) })
		add("See or revoke this group's invites", func() tea.Cmd { return m.showGroupInvites(g) })
	}
	add("Someone to be my contact instead", instead(func() tea.Cmd { return m.inviteContact(client.InviteOptions{}) }))
	d := &dialog.Dialog{Title: "Invite", Width: 50}
	d.SetItems(items)
	return m.push(d)
}

func (m *model) groupLink(g client.GroupInfo, uses int) tea.Cmd {
	d := &dialog.Dialog{Title: "Invite to # " + g.Name, Bare: true}
	return tea.Batch(m.push(d), ask(m, d, "Asking the host…", func(ctx context.Context) (client.GroupInvite, error) {
		return m.client.InviteToGroup(ctx, g.ID, client.GroupInviteOptions{MaxUses: uses})
	}, func(invite client.GroupInvite) tea.Cmd {
		about := "With this link people can ask to join, and an administrator lets them in. They run godwit with it, or paste it after /join."
		if !g.OwnHost {
			m.present(d, about, invite.Link, m.validity(invite.Invite), words.Sentence(g.Warning))
			return nil
		}
		m.present(d, about, invite.Link, m.validity(invite.Invite), strings.TrimSpace(m.caution(invite.Reach)+" The group works while your Godwit runs."))
		m.offerReach(d, invite.Reach, func() tea.Cmd { return m.groupLink(g, uses) })
		return nil
	}))
}

func (m *model) inviteToGroup(g client.GroupInfo) tea.Cmd {
	isIn := func(account string) bool {
		return slices.ContainsFunc(g.Members, func(member client.GroupMember) bool { return member.Account == account })
	}
	return m.pickContact("Invite to # "+g.Name, isIn, func(d *dialog.Dialog, who client.Contact) tea.Cmd {
		invite := func() tea.Cmd {
			return ask(m, m.top(), "Asking the host…", func(ctx context.Context) (client.GroupInvite, error) {
				return m.client.InviteToGroup(ctx, g.ID, client.GroupInviteOptions{Contact: who.Account})
			}, func(client.GroupInvite) tea.Cmd {
				m.dialogs = nil
				m.say("Invited " + who.Name + ". They will find it in their requests.")
				return nil
			})
		}
		return ask(m, d, "Working…", func(ctx context.Context) (string, error) { return m.client.OutOfReach(ctx, g.ID, who.Account) }, func(why string) tea.Cmd {
			if why == "" {
				return invite()
			}
			doubt := &dialog.Dialog{Title: "Invite " + inert.Line(who.Name) + "?", Body: []dialog.Para{warning(words.Sentence(why))}, Escape: "cancel"}
			if g.OwnHost {
				doubt.Choices = []dialog.Choice{{Key: "w", Label: "widen my reach", Run: func() tea.Cmd { return m.chooseReach(why, invite) }}}
			}
			doubt.Choices = append(doubt.Choices, dialog.Choice{Key: "y", Label: "invite anyway", Run: invite})
			return m.push(doubt)
		})
	})
}

// showGroupInvites asks the host, so it reads again only after a change of its own.
func (m *model) showGroupInvites(g client.GroupInfo) tea.Cmd {
	d := &dialog.Dialog{Title: "Invites to # " + g.Name}
	var refresh func(first job) tea.Cmd
	refresh = func(first job) tea.Cmd {
		return ask(m, d, "Asking the host…", func(ctx context.Context) ([]client.GroupInvite, error) {
			if err := first(ctx); err != nil {
				return nil, err
			}
			return m.client.GroupInvites(ctx, g.ID)
		}, func(invites []client.GroupInvite) tea.Cmd {
			var items []dialog.Item
			for _, invite := range invites {
				item := dialog.Item{ID: invite.ID, Label: "Link", Right: "used " + words.Count(invite.Uses, "time")}
				item.Detail = "Made by " + invite.From + ". " + m.validity(invite.Invite)
				if invite.For != "" {
					item.Label = "For " + invite.For
				}
				if invite.MaxUses > 0 {
					item.Right = fmt.Sprintf("used %d of %d", invite.Uses, invite.MaxUses)
				}
				item.Choices = []dialog.Choice{{Key: "x", Label: "revoke", Run: func() tea.Cmd {
					return refresh(func(ctx context.Context) error { return m.client.RevokeGroupInvite(ctx, g.ID, invite.ID) })
				}}}
				items = append(items, item)
			}
			d.Empty = "No invite is open."
			d.SetItems(items)
			return nil
		})
	}
	return tea.Batch(m.push(d), refresh(func(context.Context) error { return nil }))
}
