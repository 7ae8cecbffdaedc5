package tui

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// The welcome is a stack of questions, so Esc goes back one with its answer
// intact. Each passes on the setup so far.

var logo = []string{
	"          ╷       •  ╷ ",
	"╭─╮ ╭─╮ ╭─┤ ╷ ╷ ╷ ╷ ╶┼╴",
	"╰─┤ ╰─╯ ╰─╯ ╰─┴─╯ ╵  ╰╴",
	"╰─╯                    ",
}

func (m *model) drawWelcome(lines []string) *term.Point {
	const roomy = 24
	if m.height >= roomy {
		lines = lines[(m.height-roomy)/2:][:roomy]
		for y, line := range logo {
			lines[1+y] = cells.Center(m.theme.Title.Render(line), m.width)
		}
		lines = lines[1+len(logo):]
	}
	return m.top().Draw(m.theme, lines, m.width)
}

func (m *model) welcome() tea.Cmd {
	name := linkField("") // people paste the link that they came with
	name.Label = "Your name"
	name.Placeholder = "What others see; you can change it later"
	d := &dialog.Dialog{
		Title: "Welcome to Godwit", Fields: []*dialog.Field{name}, Pinned: true,
		Body: text("Private chat in your terminal. Messages are end-to-end encrypted, and you need no phone number or e-mail address.", "Already on Godwit? Type /link there, and paste its link here."),
	}
	d.Choices = []dialog.Choice{
		{Key: "enter", Label: "continue", Run: func() tea.Cmd {
			setup := client.Setup{Name: name.Value()}
			switch kind, err := client.LinkKind(setup.Name); {
			case kind == "device":
				return m.withLink(d, client.Setup{}, setup.Name, m.askPassphrase)
			case err == nil:
				m.options.Link, d.Note = setup.Name, dim("That link will be used. Now type your name.")
				name.SetText("")
				return nil
			case strings.Contains(setup.Name, "://"):
				d.Fail(words.Error(err))
				return nil
			case setup.Name == "":
				d.Fail("Type a name first.")
				return nil
			case m.options.Link != "":
				return m.withLink(d, setup, m.options.Link, m.create)
			}
			return m.askHome(setup)
		}},
		{Key: "ctrl+r", Label: "recover my account", Run: func() tea.Cmd { return m.askPhrase(client.Setup{Name: name.Value()}) }},
		{Key: "ctrl+c", Label: "quit", Run: func() tea.Cmd { return tea.Quit }},
	}
	if m.options.Link != "" {
		if kind, err := client.LinkKind(m.options.Link); kind == "device" {
			link := m.options.Link
			m.options.Link = ""
			return tea.Batch(m.push(d), m.withLink(d, client.Setup{}, link, m.askPassphrase))
		} else if err != nil {
			d.Body = append(d.Body, dialog.Para{}, warning(words.Error(err)+" Going on without it."))
			m.options.Link = ""
		}
	}
	return m.push(d)
}

func (m *model) askPhrase(setup client.Setup) tea.Cmd {
	phrase := dialog.NewField("Recovery phrase", "", maxNote)
	phrase.Placeholder = "The 24 words, in order"
	d := &dialog.Dialog{Title: "Recover your account", Fields: []*dialog.Field{phrase}, Body: []dialog.Para{
		{Text: "The phrase brings back who you are; a backup, the rest."},
		warning("Your other devices lose access. Without a backup, only the contacts that your relay kept come back."),
		dim("If you still have one of them, type /promote there instead."),
	}}
	backup := dialog.NewField("Backup file (optional)", "", maxNote)
	d.Choices = dialog.Enter("continue", func() tea.Cmd {
		setup.Phrase, m.backup = phrase.Value(), backup.Value()
		if err := client.CheckPhrase(setup.Phrase); err != nil {
			d.Focus(0)
			d.Fail(words.Error(err))
			return nil
		}
		return m.askHome(setup)
	})
	if m.options.Recover != nil {
		d.Fields, d.Choices = append(d.Fields, backup), append(d.Choices, m.pathChoice(d, backup))
	}
	return m.push(d)
}

func (m *model) askHome(setup client.Setup) tea.Cmd {
	d := &dialog.Dialog{Title: "Who do you want to talk to?", Width: 68}
	paste := dialog.Item{Label: "Someone whose link I have", Detail: "Paste an invite, or a relay's link.", Choices: dialog.Enter("choose", func() tea.Cmd { return m.askLink(setup) })}
	d.SetItems(append([]dialog.Item{paste}, reachItems(func(reach client.Reach) tea.Cmd {
		if err := client.TorInstalled(); err != nil && reach == client.OverTor {
			d.Fail(words.Error(err))
			return nil
		}
		setup := setup
		setup.Reach = reach
		return m.askPassphrase(nil, setup)
	})...))
	return m.push(d)
}

func (m *model) askLink(setup client.Setup) tea.Cmd {
	link := linkField(m.options.Link)
	d := &dialog.Dialog{Title: "Paste the link", Fields: []*dialog.Field{link}}
	d.Body = []dialog.Para{dim("Line breaks and words around it do no harm.")}
	d.Choices = dialog.Enter("continue", func() tea.Cmd { return m.withLink(d, setup, link.Value(), m.askPassphrase) })
	return m.push(d)
}

// withLink goes on with a link. One to a group or a channel gives the account no
// home, so it is opened afterwards, from the embedded relay.
func (m *model) withLink(d *dialog.Dialog, setup client.Setup, link string, next func(*dialog.Dialog, client.Setup) tea.Cmd) tea.Cmd {
	kind, err := client.LinkKind(link)
	switch {
	case err != nil:
		d.Fail(words.Error(err))
		return nil
	case kind == "device" && m.options.Join == nil:
		d.Fail("This Godwit cannot be linked to another.")
		return nil
	case kind == "group" || kind == "channel":
		m.options.Link = link
	default:
		setup.Link = link
	}
	return next(d, setup)
}

func (m *model) askPassphrase(_ *dialog.Dialog, setup client.Setup) tea.Cmd {
	first := secretField("Passphrase (optional)")
	first.Placeholder = "Leave empty for none"
	d := &dialog.Dialog{Title: "Lock it with a passphrase?", Fields: []*dialog.Field{first}}
	d.Body = text("It protects your messages on this computer, and is asked for at each start. It cannot be reset.")
	d.Choices = dialog.Enter("continue", func() tea.Cmd {
		if setup.Passphrase = first.Text(); setup.Passphrase == "" {
			return m.create(d, setup)
		}
		again := secretField("The same passphrase again")
		check := &dialog.Dialog{Title: d.Title, Fields: []*dialog.Field{again}}
		check.Choices = dialog.Enter("continue", func() tea.Cmd {
			if again.Text() == setup.Passphrase {
				return m.create(check, setup)
			}
			again.SetText("")
			check.Fail("The two differ. Try again, or go back to change the first.")
			return nil
		})
		return m.push(check)
	})
	return m.push(d)
}
