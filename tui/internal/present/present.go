// Package present takes the steps of a flow on the screen, where each page is a dialog.
package present

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/ui"
)

// Presenter takes steps. Its functions do what only the whole screen can.
type Presenter struct {
	UI    *ui.Context
	Run   func(name, arg string) tea.Cmd
	Open  func(client.Chat) tea.Cmd
	Show  func(client.Message) tea.Cmd
	Ready func() tea.Cmd

	windows []*window
}

// Start takes a step that no dialog has led to.
func (p *Presenter) Start(step action.Step) tea.Cmd { return p.Take(nil, step) }

// Take takes a step that follows a choice in a dialog, which may be nil.
func (p *Presenter) Take(from *dialog.Dialog, step action.Step) tea.Cmd {
	dialogs := &p.UI.Dialogs
	switch s := step.(type) {
	case *action.Page:
		return p.show(s)
	case *action.Call:
		return p.call(from, s)
	case action.Steps:
		var cmds []tea.Cmd
		for _, step := range s {
			cmds = append(cmds, p.Take(from, step))
			if !dialogs.IsOpen(from) {
				from = dialogs.Top()
			}
		}
		return tea.Batch(cmds...)
	case action.Done:
		return p.done(from, s.Text)
	case action.Fail:
		dialogs.Fail(cmp.Or(from, dialogs.Top()), s.Err)
	case action.Again:
		dialogs.Tell(theme.Dim, s.Text)
		return dialogs.Reload()
	case action.Close:
		p.close(from, s)
	case action.Open:
		cmd := p.Open(s.Chat)
		dialogs.Tell(s.Note.Tone, s.Note.Text)
		return cmd
	case action.Show:
		return p.Show(s.Message)
	case action.Run:
		return p.Run(s.Name, s.Arg)
	case action.Copy:
		return p.copy(s.Text)
	case action.Ready:
		dialogs.CloseAll()
		dialogs.Say(s.Note)
		return p.Ready()
	}
	return nil
}

// openWindows forgets those that are closed.
func (p *Presenter) openWindows() []*window {
	p.windows = slices.DeleteFunc(p.windows, func(w *window) bool { return !p.UI.Dialogs.IsOpen(&w.Dialog) })
	return p.windows
}

// window returns the open window for which match is true, or nil.
func (p *Presenter) window(match func(*window) bool) *window {
	if i := slices.IndexFunc(p.openWindows(), match); i >= 0 {
		return p.windows[i]
	}
	return nil
}

func (p *Presenter) done(from *dialog.Dialog, text string) tea.Cmd {
	if w := p.window(func(w *window) bool { return &w.Dialog == from }); w != nil && w.page.View {
		w.loaded = false
	} else {
		p.UI.Dialogs.Close(from)
	}
	p.UI.Dialogs.Say(text)
	return p.UI.Dialogs.Reload()
}

func (p *Presenter) close(from *dialog.Dialog, s action.Close) {
	if s.All {
		p.UI.Dialogs.CloseAll()
	} else if w := p.window(func(w *window) bool { return w.page == s.Page }); w != nil {
		p.UI.Dialogs.Close(&w.Dialog)
	} else {
		p.UI.Dialogs.Close(from)
	}
}

// copy puts text on the clipboard. A terminal does not say whether it obeyed.
func (p *Presenter) copy(text string) tea.Cmd {
	p.UI.Dialogs.Say("Copied, if this terminal lets programs set the clipboard.")
	return term.Copy(text)
}
