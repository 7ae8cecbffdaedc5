package tui

import (
	"context"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func hasPhrase(m *model) bool { return m.account.HasPhrase }

func notOnline(m *model) bool { return m.status.Connection != client.Online }

func (m *model) phraseUnsaved() bool { return m.account.HasPhrase && !m.account.PhraseSaved }

func (m *model) reconnect(string) tea.Cmd { return m.do("", m.client.Reconnect) }

func (m *model) setName(arg string) tea.Cmd {
	return m.setting("Your name", "People who already know you keep the name that they first saw.", m.account.Name, arg, "Your name is changed.", func(name string) job {
		return func(ctx context.Context) error { return m.client.SetName(ctx, name) }
	})
}

var protections = map[client.Protection]string{
	client.ByPassphrase: "Encrypted, under your passphrase",
	client.ByKeyring:    "Encrypted, under a key in the system's keyring",
	client.ByFileMode:   "Encrypted, but its key is in a file beside it that only file permissions protect",
}

func (m *model) showSettings(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Settings", Width: 68}
	d.Reload = func() tea.Cmd {
		a, home := m.account, m.account.Home
		d.Body = []dialog.Para{
			fact("Name", inert.Line(a.Name)), fact("Account", a.ID), fact("Profile", protections[a.Protection]),
		}
		if r := m.status.Reencryption; r != nil {
			d.Body = append(d.Body, fact("Key", inert.Line(r.String())))
		}
		d.Choices = []dialog.Choice{
			{Key: "n", Label: "name", Run: func() tea.Cmd { return m.setName("") }},
			{Key: "m", Label: "move", Run: func() tea.Cmd { return m.showMove("") }},
			{Key: "t", Label: "theme", Run: func() tea.Cmd { return m.showPreferences("") }},
			{Key: "c", Label: "copy account", Run: func() tea.Cmd { return m.copy(a.ID) }},
		}
		if a.HasPhrase {
			saved := fact("Phrase", "Written down")
			if !a.PhraseSaved {
				saved.Text, saved.Tone = "Not written down yet", theme.Warn
			}
			d.Body = append(d.Body, saved)
			d.Choices = append(d.Choices, dialog.Choice{Key: "p", Label: "phrase", Run: func() tea.Cmd { return m.showPhrase("") }})
		}
		d.Body = append(d.Body, dialog.Para{},
			fact("Relay", relayName(home)), fact("Address", inert.Line(home.Endpoint)),
			fact("Reachable", "From "+words.Reach(home.Reach)), fact("Connection", inert.Line(words.Sentence(strings.TrimSuffix(string(m.status.Connection)+": "+m.status.Reason, ": ")))),
		)
		if !m.status.LastSync.IsZero() {
			d.Body = append(d.Body, fact("Last sync", words.Moment(m.status.LastSync, m.when())))
		}
		if choosesReach(m) {
			d.Choices = append(d.Choices, dialog.Choice{Key: "l", Label: "who can reach me", Run: func() tea.Cmd { return m.showReach("") }})
		}
		return nil
	}
	return m.push(d)
}

// showPhrase warns before it shows the words, and asks for the passphrase if there is one.
func (m *model) showPhrase(string) tea.Cmd {
	passphrase := secretField("Passphrase")
	d := &dialog.Dialog{Title: "Recovery phrase", Body: text(
		"These 24 words are the only way back into your account if this computer is lost.",
		"Anyone who sees them can take the account, so check that nobody is watching or recording this screen.",
	)}
	if m.account.Protection == client.ByPassphrase {
		d.Fields = []*dialog.Field{passphrase}
	}
	d.Choices = dialog.Enter("show the words", func() tea.Cmd {
		typed := passphrase.Text()
		passphrase.SetText("")
		read := func(ctx context.Context) (string, error) { return m.client.Phrase(ctx, typed) }
		return ask(m, d, "Unlocking…", read, func(phrase string) tea.Cmd {
			d.Body, d.Fields, d.Art = []dialog.Para{{}, dim("Write them on paper, in this order.")}, nil, phraseArt(strings.Fields(phrase))
			d.Choices = []dialog.Choice{{Key: "y", Label: "I have written them down", Run: func() tea.Cmd {
				return m.finish(d, "Keep the paper somewhere safe.", m.client.ConfirmPhrase)
			}}}
			return nil
		})
	})
	return m.push(d)
}

// phraseArt numbers the words, in as many columns as fit.
func phraseArt(phrase []string) func(*theme.Theme, int, int) []string {
	return func(th *theme.Theme, width, _ int) []string {
		const cell = 13 // a number and the longest word
		columns := min(max(width/cell, 1), 4)
		lines := make([]string, (len(phrase)+columns-1)/columns)
		for i, word := range phrase {
			lines[i%len(lines)] += cells.Fit(th.Dim.Render(fmt.Sprintf("%2d ", i+1))+th.Strong.Render(word), width/columns)
		}
		return lines
	}
}
