package tui

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/files"
)

// askPath asks for the name of a file to make.
func (m *model) askPath(title, name string, submit func(*dialog.Dialog, string) tea.Cmd) tea.Cmd {
	cmd := m.prompt(title, "The name of a new file.", name, maxNote, submit)
	d := m.top()
	d.Choices = append(d.Choices, m.pathChoice(d, d.Fields[0]))
	return cmd
}

// pathChoice makes Tab complete the path in a field.
func (m *model) pathChoice(d *dialog.Dialog, field *dialog.Field) dialog.Choice {
	return dialog.Choice{Key: "tab", Label: "complete the path", Run: func() tea.Cmd {
		typed := field.Text()
		return m.completePath(typed, func(longer string, others dialog.Para) tea.Cmd {
			if field.Text() == typed {
				field.SetText(longer)
				if d.Edited != nil { // its list shows the others
					return d.Edited()
				}
				d.Note = others
			}
			return nil
		})
	}}
}

// completePath lengthens a path as far as is certain, and lists how it could go on.
func (m *model) completePath(typed string, then func(longer string, others dialog.Para) tea.Cmd) tea.Cmd {
	environ := m.environ
	list := func(context.Context) ([]files.Entry, error) { return files.Starting(environ, typed, 200), nil }
	return call(m.ctx, list, func(entries []files.Entry, _ error) tea.Cmd {
		var names []string
		for _, e := range entries[:min(len(entries), 8)] {
			names = append(names, e.Name)
		}
		if len(entries) > len(names) {
			names = append(names, "…")
		} else if len(entries) == 1 {
			names = nil
		}
		return then(files.Common(typed, entries), dim(strings.Join(names, "   ")))
	})
}

// completeDraftPath completes the word at the composer's cursor, if it is a path.
func (m *model) completeDraftPath() tea.Cmd {
	c := &m.composer
	typed := c.Word()
	if !files.LooksLikePath(typed) {
		return nil
	}
	return m.completePath(typed, func(longer string, others dialog.Para) tea.Cmd {
		if c.Word() != typed {
			return nil
		}
		m.toast = others
		return m.edited(c.Replace(len(typed), longer))
	})
}
