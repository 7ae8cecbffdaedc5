package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Limits on what a field takes, in bytes. The engine has the exact ones.
const (
	maxName = 256
	maxNote = 4 << 10
	maxLink = 64 << 10
)

// top returns the dialog in front, or nil.
func (m *model) top() *dialog.Dialog {
	if len(m.dialogs) == 0 {
		return nil
	}
	return m.dialogs[len(m.dialogs)-1]
}

// push opens a dialog over any others, which Esc goes back to.
func (m *model) push(d *dialog.Dialog) tea.Cmd {
	if len(m.dialogs) > 0 && d.Escape == "" {
		d.Escape = "back"
	}
	m.dialogs = append(m.dialogs, d)
	if d.Reload == nil {
		return nil
	}
	return d.Reload()
}

// close closes a dialog and those over it.
func (m *model) close(d *dialog.Dialog) {
	if i := slices.Index(m.dialogs, d); i >= 0 {
		m.dialogs = m.dialogs[:i]
	}
}

func (m *model) reloadDialogs() tea.Cmd {
	var cmds []tea.Cmd
	for _, d := range m.dialogs {
		if d.Reload != nil {
			cmds = append(cmds, d.Reload())
		}
	}
	return tea.Batch(cmds...)
}

// say reports a success where the user is looking.
func (m *model) say(text string) {
	note := dialog.Para{Text: text, Tone: theme.Good}
	if d := m.top(); d != nil {
		d.Note = note
	} else {
		m.toast = note
	}
}

// complain says why something was not done.
func (m *model) complain(text string) { m.toast = dialog.Para{Text: text, Tone: theme.Bad} }

// failIn reports an error in its dialog, or above the composer if that is closed or nil.
func (m *model) failIn(d *dialog.Dialog, err error) {
	if slices.Contains(m.dialogs, d) {
		d.Fail(words.Error(err))
	} else {
		m.complain(words.Error(err))
	}
}

// confirm asks before doing something that is hard to undo. It takes y and not
// Enter, which the user has just pressed and may still be holding.
func (m *model) confirm(question, consequence, verb, done string, work job) tea.Cmd {
	d := &dialog.Dialog{Title: question, Body: text(consequence), Escape: "cancel", Width: 56}
	d.Choices = []dialog.Choice{
		{Key: "y", Label: verb, Run: func() tea.Cmd { return m.finish(d, done, work) }},
	}
	return m.push(d)
}

// prompt asks for one line, which starts as value.
func (m *model) prompt(title, about, value string, limit int, submit func(*dialog.Dialog, string) tea.Cmd) tea.Cmd {
	field := dialog.NewField("", value, limit)
	d := &dialog.Dialog{Title: title, Body: []dialog.Para{dim(about)}, Fields: []*dialog.Field{field}, Escape: "cancel"}
	d.Choices = dialog.Enter("save", func() tea.Cmd { return submit(d, field.Value()) })
	return m.push(d)
}

// setting changes one line of text: to arg if a command gave one, else through a prompt.
func (m *model) setting(title, about, current, arg, done string, set func(value string) job) tea.Cmd {
	if arg != "" {
		return m.do(done, set(arg))
	}
	return m.prompt(title, about, current, maxName, func(d *dialog.Dialog, value string) tea.Cmd {
		return m.finish(d, done, set(value))
	})
}

// copy puts text on the clipboard. A terminal does not say whether it obeyed.
func (m *model) copy(text string) tea.Cmd {
	m.say("Copied, if this terminal lets programs set the clipboard.")
	return term.Copy(text)
}

// text makes a body of paragraphs with a blank line between them.
func text(paragraphs ...string) []dialog.Para {
	var body []dialog.Para
	for i, p := range paragraphs {
		if i > 0 {
			body = append(body, dialog.Para{})
		}
		body = append(body, dialog.Para{Text: p})
	}
	return body
}

func dim(text string) dialog.Para { return dialog.Para{Text: text, Tone: theme.Dim} }

func warning(text string) dialog.Para { return dialog.Para{Text: "! " + text, Tone: theme.Warn} }

func fact(label, text string) dialog.Para { return dialog.Para{Label: label, Text: text} }

func secretField(label string) *dialog.Field {
	f := dialog.NewField(label, "", maxNote)
	f.Secret = true
	return f
}
