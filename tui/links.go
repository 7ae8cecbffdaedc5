package tui

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func holdsLink(text string) bool {
	_, err := client.LinkKind(text)
	return err == nil
}

// linkField starts with a link, which may be wrapped or quoted: its line breaks
// are kept, because they tell quoting from content.
func linkField(link string) *dialog.Field {
	f := dialog.NewField("Link", "", maxLink)
	f.Placeholder, f.Multiline = "godwit://…", true
	f.SetText(strings.TrimSpace(link))
	return f
}

// openLink opens the dialog that suits a link. Each of them asks before it acts.
func (m *model) openLink(link string) tea.Cmd {
	switch kind, err := client.LinkKind(link); {
	case err != nil:
		m.complain(words.Error(err))
		return nil
	case kind == "device":
		m.complain("That link adds a new device to an account. Use it on a device that has no account yet.")
		return nil
	case kind == "relay":
		return m.showMove(link)
	case kind == "group" || kind == "channel":
		return m.showJoin(link)
	}
	return m.showAdd(link)
}

// redirect hands a link that was given to the wrong dialog to the right one.
func (m *model) redirect(d *dialog.Dialog, link string, kinds ...string) (tea.Cmd, bool) {
	kind, _ := client.LinkKind(link)
	for _, other := range kinds {
		if kind == other {
			m.close(d)
			return m.openLink(link), true
		}
	}
	return nil, false
}

func (m *model) showAdd(text string) tea.Cmd {
	if cmd, ok := m.redirect(nil, text, "group", "channel", "relay"); ok {
		return cmd
	}
	link, note := linkField(text), dialog.NewField("Note (optional)", "", maxNote)
	note.Placeholder = "So that they know it is you"
	d := &dialog.Dialog{Title: "Add a contact", Fields: []*dialog.Field{link, note}, Escape: "cancel"}
	if text == "" {
		d.Body = []dialog.Para{dim("Paste the invite that they gave you.")}
	} else {
		d.Focus(1)
	}
	d.Choices = dialog.Enter("send the request", func() tea.Cmd {
		invite, greeting := link.Value(), note.Value()
		if cmd, ok := m.redirect(d, invite, "group", "channel", "relay"); ok {
			return cmd
		}
		d.Focus(0) // where any mistake is
		var done string
		if client.LinkReach(invite) == client.OverTor && client.TorInstalled() == nil {
			done = words.NeedsTor
		}
		return m.enter(d, "Adding…", done, func(ctx context.Context) (string, error) {
			added, err := m.client.AddContact(ctx, invite, greeting)
			return added.Account, err
		})
	})
	return m.push(d)
}

func (m *model) showJoin(text string) tea.Cmd {
	if cmd, ok := m.redirect(nil, text, "invite", "relay"); ok {
		return cmd
	}
	link := linkField(text)
	d := &dialog.Dialog{Title: "Join a group or follow a channel", Fields: []*dialog.Field{link}, Escape: "cancel"}
	d.Body = []dialog.Para{dim("A group is private, and one of its administrators lets you in. A channel is public.")}
	d.Choices = dialog.Enter("join", func() tea.Cmd {
		text := link.Value()
		if cmd, ok := m.redirect(d, text, "invite", "relay"); ok {
			return cmd
		}
		busy := "Asking its host…"
		if client.LinkReach(text) == client.OverTor {
			busy = words.NeedsTor
		}
		return m.enter(d, busy, "", func(ctx context.Context) (string, error) {
			if kind, _ := client.LinkKind(text); kind == "channel" {
				channel, err := m.client.FollowChannel(ctx, text)
				return channel.ID, err
			}
			group, err := m.client.JoinGroup(ctx, text)
			return group.ID, err
		})
	})
	return m.push(d)
}

// enter does a dialog's work, which returns the ID of a chat, and opens that chat.
func (m *model) enter(d *dialog.Dialog, busy, done string, work func(context.Context) (string, error)) tea.Cmd {
	return ask(m, d, busy, func(ctx context.Context) (client.Chat, error) {
		id, err := work(ctx)
		if err != nil {
			return client.Chat{}, err
		}
		return m.client.Chat(ctx, id)
	}, func(chat client.Chat) tea.Cmd {
		cmd := m.arriveAt(chat)
		m.say(done)
		return cmd
	})
}
