package people

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Person returns whom a direct chat is with.
func Person(chat client.Chat) client.Contact {
	return client.Contact{Account: chat.ID, Name: chat.Name, Tag: chat.Tag, Verified: chat.Verified}
}

func name(who client.Contact) string {
	return words.Tagged(cmp.Or(who.Name, client.ShortID(who.Account)), who.Tag)
}

// Contacts lists the contacts, and then the people who are blocked.
func (m *Model) Contacts(action.Target) action.Step {
	p := &action.Page{Title: "Contacts", Noun: "contact", View: true, Empty: "No contacts yet. To get a link to send someone, type " + m.env.Shortcut("invite") + "."}
	return action.List(p, func(ctx context.Context) ([]client.Contact, error) {
		contacts, err := m.env.Client.Contacts(ctx)
		blocked, blockedErr := m.env.Client.Blocked(ctx)
		return append(contacts, blocked...), errors.Join(err, blockedErr)
	}, m.contactRow)
}

// Row starts the row of a person.
func Row(id, name string) action.Row {
	return action.Row{ID: id, Label: cmp.Or(name, "Unnamed"), Right: client.ShortID(id), Spoken: words.Address(client.ShortID(id)), Names: []string{client.ShortID(id)}}
}

func (m *Model) contactRow(who client.Contact) action.Row {
	row := Row(who.Account, who.Name)
	choice := func(key, label string, do func(client.Contact) action.Step) action.Choice {
		return action.Choice{Key: key, Label: label, Do: func() action.Step { return do(who) }}
	}
	if who.Blocked {
		row.Heading, row.Choices = "Blocked", []action.Choice{choice("u", "unblock", m.Unblock)}
		return row
	}
	if who.Verified {
		row.Right, row.Spoken, row.Tone = "✔ "+row.Right, row.Spoken+", verified", theme.Good
	}
	row.Choices = []action.Choice{
		choice("enter", "chat", func(client.Contact) action.Step {
			return m.env.OpenChat("Opening…", "", func(context.Context) (string, error) { return who.Account, nil })
		}),
		choice("n", "rename", func(who client.Contact) action.Step { return m.Alias(who).Ask() }),
		choice("v", "verify", m.Verify), choice("x", "remove", m.Remove), choice("b", "block", m.Block),
	}
	return row
}

// Alias is the name that the user has for a contact.
func (m *Model) Alias(who client.Contact) action.Setting {
	return action.Setting{
		Title: "Rename " + who.Name, About: "Only you see this name. Leave it empty to go back to theirs.", Now: who.Name, Done: "Renamed.", Clearable: true,
		Set: func(ctx context.Context, alias string) error { return m.env.Client.SetAlias(ctx, who.Account, alias) },
	}
}

// Remove ends a contact.
func (m *Model) Remove(who client.Contact) action.Step {
	return action.Confirm("Remove "+name(who)+"?", "What they write will fail, and your history stays. To talk again, one of you will need a new invite.",
		"remove", "Removed.", action.With(m.env.Client.RemoveContact, who.Account))
}

// Block drops all that a person sends.
func (m *Model) Block(who client.Contact) action.Step {
	return action.Confirm("Block "+name(who)+"?", "Their messages and requests are dropped from now on. They are not told.",
		"block", m.blocked(), action.With(m.env.Client.Block, who.Account))
}

func (m *Model) blocked() string {
	return "Blocked. To undo that, type " + m.env.Shortcut("contacts") + "."
}

// Unblock undoes [Model.Block].
func (m *Model) Unblock(who client.Contact) action.Step {
	return action.Do("Unblocked.", action.With(m.env.Client.Unblock, who.Account))
}

// Verify shows the safety number, and marks or unmarks the contact.
func (m *Model) Verify(who client.Contact) action.Step {
	title := "Safety number with " + name(who)
	read := func(ctx context.Context) (string, error) { return m.env.Client.SafetyNumber(ctx, who.Account) }
	return action.Fetch("Working…", read, func(number string) action.Step {
		p := &action.Page{Title: title}
		p.Body = append(action.Text("Compare it in person or on a call. If they see the same digits, nobody has put themselves between you."), action.Para{})
		for row := range slices.Chunk(strings.Fields(number), 4) {
			p.Body = append(p.Body, action.Para{Text: strings.Join(row, " "), Tone: theme.Strong})
		}
		key, label, done := "y", "they match", "Marked as verified."
		if who.Verified {
			key, label, done = "n", "no longer verified", "The mark is removed."
		}
		p.Choices = []action.Choice{{Key: key, Label: label, Do: func() action.Step {
			return action.Do(done, func(ctx context.Context) error { return m.env.Client.SetVerified(ctx, who.Account, !who.Verified) })
		}}}
		return p
	}).Under(title)
}

// Pick asks for one of the contacts for whom skip is false.
func (m *Model) Pick(title string, skip func(account string) bool, picked func(client.Contact) action.Step) action.Step {
	p := &action.Page{Title: title, Fields: []*action.Field{{Placeholder: "A contact's name"}}, Filter: true, Empty: "No contact to choose."}
	return action.Live(p, m.env.Client.Contacts, func(contacts []client.Contact) {
		contacts = slices.DeleteFunc(contacts, func(who client.Contact) bool { return skip(who.Account) })
		p.Rows = action.Rows(contacts, func(who client.Contact) action.Row {
			row := Row(who.Account, who.Name)
			row.Choices = action.Enter("choose", func() action.Step { return picked(who) })
			return row
		})
	})
}
