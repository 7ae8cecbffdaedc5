package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Dialogs is the stack of open dialogs, and the line that stands in for them when there is none.
type Dialogs struct {
	// Toast is shown above the composer until the next key.
	Toast dialog.Para
	stack []*dialog.Dialog
}

// Top returns the dialog in front, or nil.
func (s *Dialogs) Top() *dialog.Dialog {
	if len(s.stack) == 0 {
		return nil
	}
	return s.stack[len(s.stack)-1]
}

// IsOpen reports whether a dialog is on the stack.
func (s *Dialogs) IsOpen(d *dialog.Dialog) bool { return slices.Contains(s.stack, d) }

// Push opens a dialog over any others, which Esc goes back to.
func (s *Dialogs) Push(d *dialog.Dialog) tea.Cmd {
	if len(s.stack) > 0 && d.Escape == "" {
		d.Escape = "back"
	}
	s.stack = append(s.stack, d)
	if d.Reload == nil {
		return nil
	}
	return d.Reload()
}

// Close closes a dialog and those over it.
func (s *Dialogs) Close(d *dialog.Dialog) {
	if i := slices.Index(s.stack, d); i >= 0 {
		s.stack = slices.Delete(s.stack, i, len(s.stack))
	}
}

// CloseAll closes every dialog.
func (s *Dialogs) CloseAll() { s.stack = nil }

// Disposable reports whether nothing would be lost or left hanging if all dialogs just vanished.
func (s *Dialogs) Disposable() bool {
	return !slices.ContainsFunc(s.stack, func(d *dialog.Dialog) bool { return len(d.Fields) > 0 || d.Dismissed != nil })
}

// Reload tells the dialogs that what they show may have changed.
func (s *Dialogs) Reload() tea.Cmd {
	var cmds []tea.Cmd
	for _, d := range s.stack {
		if d.Reload != nil {
			cmds = append(cmds, d.Reload())
		}
	}
	return tea.Batch(cmds...)
}

// Say reports a success where the user is looking.
func (s *Dialogs) Say(text string) { s.Tell(theme.Good, text) }

// Tell puts a line where the user is looking.
func (s *Dialogs) Tell(tone theme.Tone, text string) {
	if d := s.Top(); d != nil {
		d.Note = dialog.Para{Text: text, Tone: tone}
	} else {
		s.Toast = dialog.Para{Text: text, Tone: tone}
	}
}

// Complain says above the composer why something was not done.
func (s *Dialogs) Complain(text string) { s.Toast = dialog.Para{Text: text, Tone: theme.Bad} }

// Fail reports an error in its dialog, or above the composer if that is closed or nil.
func (s *Dialogs) Fail(d *dialog.Dialog, err error) {
	if s.IsOpen(d) {
		d.Fail(words.Error(err))
	} else {
		s.Complain(words.Error(err))
	}
}
