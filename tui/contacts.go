package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

func withPerson(m *model) bool { return m.chat().Kind == client.Direct && !m.chat().Self }

// estranged reports whether the open chat is with someone removed or blocked.
func estranged(m *model) bool { return withPerson(m) && m.chat().ReadOnly }

// personAction is something done to a person, from their chat or from the list of contacts.
type personAction func(m *model, who client.Contact, arg string) tea.Cmd

func onPerson(do personAction) func(*model, string) tea.Cmd {
	return func(m *model, arg string) tea.Cmd {
		chat := m.chat()
		return do(m, client.Contact{Account: chat.ID, Name: chat.Name, Verified: chat.Verified}, arg)
	}
}

func (m *model) showContacts(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Contacts", Empty: "No contacts yet. To get a link to send someone, type " + m.shortcut("invite") + "."}
	return live(m, d, func(ctx context.Context) ([]client.Contact, error) {
		contacts, err := m.client.Contacts(ctx)
		blocked, blockedErr := m.client.Blocked(ctx)
		return append(contacts, blocked...), errors.Join(err, blockedErr)
	}, func(people []client.Contact) {
		var items []dialog.Item
		for _, who := range people {
			items = append(items, m.contactItem(d, who))
		}
		d.SetItems(items)
	})
}

func (m *model) contactItem(d *dialog.Dialog, who client.Contact) dialog.Item {
	item := dialog.Item{ID: who.Account, Label: cmp.Or(who.Name, "Unnamed"), Right: client.ShortID(who.Account)}
	if who.Blocked {
		item.Heading = "Blocked"
		item.Choices = []dialog.Choice{{Key: "u", Label: "unblock", Run: func() tea.Cmd {
			return m.within(d, "Unblocked.", func(ctx context.Context) error { return m.client.Unblock(ctx, who.Account) })
		}}}
		return item
	}
	if who.Verified {
		item.Right, item.Tone = "✔ "+item.Right, theme.Good
	}
	choice := func(key term.Key, label string, do personAction) dialog.Choice {
		return dialog.Choice{Key: key, Label: label, Run: func() tea.Cmd { return do(m, who, "") }}
	}
	item.Choices = []dialog.Choice{
		{Key: "enter", Label: "chat", Run: func() tea.Cmd {
			return m.enter(d, "Opening…", "", func(context.Context) (string, error) { return who.Account, nil })
		}},
		choice("n", "rename", (*model).rename), choice("v", "verify", (*model).verify),
		choice("x", "remove", (*model).remove), choice("b", "block", (*model).block),
	}
	return item
}

func (m *model) rename(who client.Contact, arg string) tea.Cmd {
	return m.setting("Rename "+who.Name, "Only you see this name. Leave it empty to go back to theirs.", who.Name, arg, "Renamed.", func(alias string) job {
		return func(ctx context.Context) error { return m.client.SetAlias(ctx, who.Account, alias) }
	})
}

func (m *model) remove(who client.Contact, _ string) tea.Cmd {
	return m.confirm("Remove "+who.Name+"?", "What they write will fail, and your history stays. To talk again, one of you will need a new invite.",
		"remove", "Removed.", func(ctx context.Context) error { return m.client.RemoveContact(ctx, who.Account) })
}

func (m *model) block(who client.Contact, _ string) tea.Cmd {
	return m.confirm("Block "+who.Name+"?", "Their messages and requests are dropped from now on. They are not told.",
		"block", "Blocked. To undo that, type "+m.shortcut("contacts")+".", func(ctx context.Context) error { return m.client.Block(ctx, who.Account) })
}

func (m *model) verify(who client.Contact, _ string) tea.Cmd {
	d := &dialog.Dialog{Title: "Safety number with " + who.Name}
	read := func(ctx context.Context) (string, error) { return m.client.SafetyNumber(ctx, who.Account) }
	return tea.Batch(m.push(d), ask(m, d, "Working…", read, func(number string) tea.Cmd {
		d.Body = append(text("Compare it in person or on a call. If they see the same digits, nobody has put themselves between you."), dialog.Para{})
		for row := range slices.Chunk(strings.Fields(number), 4) {
			d.Body = append(d.Body, dialog.Para{Text: strings.Join(row, " "), Tone: theme.Strong})
		}
		key, label, done := term.Key("y"), "they match", "Marked as verified."
		if who.Verified {
			key, label, done = "n", "no longer verified", "The mark is removed."
		}
		d.Choices = []dialog.Choice{{Key: key, Label: label, Run: func() tea.Cmd {
			return m.finish(d, done, func(ctx context.Context) error { return m.client.SetVerified(ctx, who.Account, !who.Verified) })
		}}}
		return nil
	}))
}

// pickContact asks for one of the contacts for whom skip is false.
func (m *model) pickContact(title string, skip func(account string) bool, picked func(*dialog.Dialog, client.Contact) tea.Cmd) tea.Cmd {
	field := dialog.NewField("", "", maxName)
	field.Placeholder = "A contact's name"
	d := &dialog.Dialog{Title: title, Fields: []*dialog.Field{field}, Filter: true, Empty: "No contact to choose."}
	return live(m, d, m.client.Contacts, func(contacts []client.Contact) {
		var items []dialog.Item
		for _, who := range contacts {
			if !skip(who.Account) {
				items = append(items, dialog.Item{
					ID: who.Account, Label: who.Name, Right: client.ShortID(who.Account),
					Choices: dialog.Enter("choose", func() tea.Cmd { return picked(d, who) }),
				})
			}
		}
		d.SetItems(items)
	})
}
