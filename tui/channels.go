package tui

import (
	"cmp"
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (m *model) newChannel(name string) tea.Cmd {
	return m.showCreate("New public channel", "A channel is not encrypted: its host and anyone with the link can read it.", name,
		func(ctx context.Context, name, description, host string) (string, string, error) {
			c, err := m.client.CreateChannel(ctx, client.NewChannel{Name: name, Description: description, Relay: host})
			return c.ID, c.Warning, err
		})
}

func (m *model) unfollowChannel(string) tea.Cmd {
	about := "Its posts are removed from here. Its link brings them back."
	if m.room.channel.Role != client.ChannelReader {
		about += " You keep your role, but you need that link to use it: save it first with " + m.shortcut("share") + "."
	}
	return m.confirm("Unfollow » "+m.room.channel.Name+"?", about, "unfollow", "Unfollowed.", m.onOpenChat(m.client.UnfollowChannel))
}

func (m *model) closeChannel(string) tea.Cmd {
	return m.confirm("Close » "+m.room.channel.Name+"?", "Nobody can post, edit or delete there again. That cannot be undone.",
		"close it for good", "The channel is closed.", m.onOpenChat(m.client.CloseChannel))
}

func (m *model) showChannel(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Channel settings", Width: 68}
	show := func(c client.ChannelInfo) {
		d.Body = append(aboutRoom(c.Name, c.Description, c.Host, c.Warning),
			dialog.Para{Label: "Privacy", Text: "Public: posts are signed, but not encrypted.", Tone: theme.Warn},
			fact("Created", words.Day(c.CreatedAt, m.when())), fact("Your role", words.Capital(string(c.Role))),
		)
		if c.Closed {
			d.Body = append(d.Body, fact("State", "Closed"))
		}
		d.Choices = []dialog.Choice{{Key: "m", Label: "moderators", Run: func() tea.Cmd { return m.showModerators("") }}}
		if c.Role == client.ChannelOwner && !c.Closed {
			d.Choices = append(d.Choices, dialog.Choice{Key: "e", Label: "edit", Run: func() tea.Cmd {
				return m.showProfile(c.Name, c.Description, func(ctx context.Context, name, description *string) error {
					return m.client.UpdateChannel(ctx, c.ID, client.ChannelUpdate{Name: name, Description: description})
				})
			}})
		}
	}
	show(m.room.channel)
	return live(m, d, m.readChannel(m.open), show)
}

func (m *model) showModerators(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Moderators", Body: []dialog.Para{dim("They can post, and edit or delete any post.")}}
	show := func(c client.ChannelInfo) {
		set := func(account string, moderator bool) job {
			return func(ctx context.Context) error { return m.client.SetChannelModerator(ctx, c.ID, account, moderator) }
		}
		owns := c.Role == client.ChannelOwner && !c.Closed
		var items []dialog.Item
		for _, w := range c.Writers {
			item := dialog.Item{ID: w.Account, Label: cmp.Or(w.Name, "Unnamed"), Right: string(w.Role) + "  " + client.ShortID(w.Account)}
			if owns && w.Role == client.ChannelModerator {
				item.Choices = []dialog.Choice{{Key: "x", Label: "remove", Run: func() tea.Cmd { return m.within(d, "Removed.", set(w.Account, false)) }}}
			}
			items = append(items, item)
		}
		d.SetItems(items)
		if d.Choices = nil; owns {
			writes := func(account string) bool {
				return slices.ContainsFunc(c.Writers, func(w client.ChannelWriter) bool { return w.Account == account })
			}
			d.Choices = []dialog.Choice{{Key: "a", Label: "add a contact", Run: func() tea.Cmd {
				return m.pickContact("Add a moderator", writes, func(picker *dialog.Dialog, who client.Contact) tea.Cmd {
					return m.finish(picker, "Added.", set(who.Account, true))
				})
			}}}
		}
	}
	show(m.room.channel)
	return live(m, d, m.readChannel(m.open), show)
}
