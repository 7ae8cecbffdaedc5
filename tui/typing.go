package tui

import (
	"slices"
	"strings"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/ui"
)

// wordGap is the longest pause between two letters of a word that is typed fluently.
const wordGap = 300 * time.Millisecond

// typing sees to it that what is meant for the draft gets there, whatever is open at the time.
//
// A terminal sends Alt+A as Esc and a, and tmux joins the two keys if they are pressed within its
// escape-time. So Alt with a character that means nothing is taken apart again, and one that does
// waits for a moment if Esc would have had something to close.
type typing struct {
	screen *model

	doubtful term.Key // waits for what follows it
	doubts   int      // counts those, so that a timer ends only its own

	busy  *dialog.Dialog
	ahead []tea.Msg // typed while that dialog was at work

	// acted is set from an action on a message until the next key. The action has ended the selection,
	// so an Esc that was meant to do that must not open the menu.
	acted bool
}

// take is the first to see each key, paste and click.
func (t *typing) take(msg tea.Msg) tea.Cmd {
	m := t.screen
	k, _ := msg.(term.Key)
	if t.doubtful != "" {
		return tea.Batch(t.decide(k.IsText()), t.take(msg))
	}
	if _, ok := altCharacter(k); !ok || !m.loaded && m.env.Client != nil {
		return t.pass(msg)
	}
	d := m.ui.Dialogs.Top()
	closes := d != nil || t.acted || m.selected() != nil && !m.vim.normal || m.vim.inserting()
	switch bound := m.loaded && (m.keys.Bound(k, action.InPanes) != nil || m.keys.Bound(k, action.Everywhere) != nil); {
	case t.edits(k):
		return t.pass(k)
	case !bound, d != nil && !m.ui.Dialogs.Disposable() && !d.Spills:
		return t.split(k)
	case !closes:
		return t.pass(k)
	}
	t.doubtful = k
	t.doubts++
	mine := t.doubts
	return ui.After(wordGap, func() tea.Cmd {
		if t.doubtful == "" || t.doubts != mine {
			return nil
		}
		return t.decide(false)
	})
}

// altCharacter returns the character that a key has with Alt.
func altCharacter(k term.Key) (term.Key, bool) {
	rest, alt := strings.CutPrefix(string(k), "alt+")
	return term.Key(rest), alt && term.Key(rest).IsText()
}

// edits reports whether a key with Alt does something where the cursor is.
func (t *typing) edits(k term.Key) bool {
	m := t.screen
	byWord := k == "alt+b" || k == "alt+d" || k == "alt+f"
	if d := m.ui.Dialogs.Top(); d != nil {
		return byWord && slices.ContainsFunc(d.Fields, func(f *dialog.Field) bool { return f.Text() != "" })
	}
	if m.selected() != nil {
		return m.keys.Bound(k, action.OnSelection) != nil
	}
	return byWord && m.writing() && !m.composer.Empty() || m.keys.Bound(k, action.InComposer) != nil
}

// decide ends the wait. A letter that text follows was the start of a word.
func (t *typing) decide(textFollows bool) tea.Cmd {
	k := t.doubtful
	t.doubtful = ""
	if textFollows {
		return t.split(k)
	}
	if d := t.screen.ui.Dialogs.Top(); d != nil && d.Spills {
		return tea.Batch(t.pass(term.Key("esc")), t.pass(k))
	}
	return t.pass(k)
}

func (t *typing) split(k term.Key) tea.Cmd {
	character, _ := altCharacter(k)
	return tea.Batch(t.pass(term.Key("esc")), t.pass(character))
}

func (t *typing) pass(msg tea.Msg) tea.Cmd {
	m := t.screen
	k, _ := msg.(term.Key)
	d := m.ui.Dialogs.Top()
	switch {
	case d == nil:
		acted := t.acted
		t.acted = false
		if acted && k == "esc" && m.writing() && !m.vim.on() {
			return t.escapeWithoutMenu()
		}
	case d.Busy == action.Working && m.loaded && t.keepsAhead(d, msg):
		t.busy, t.ahead = d, append(t.ahead, msg)
		return nil
	case d.Unmatched() != "" && (k == "enter" || k == "esc"):
		m.ui.Dialogs.CloseAll()
		m.ui.Dialogs.Say("That is in your draft now.")
		return t.write(d.Unmatched())
	}
	return tea.Batch(m.input(msg), t.catchUp())
}

// escapeWithoutMenu closes the innermost thing that is open, if there is one.
func (t *typing) escapeWithoutMenu() tea.Cmd {
	cmd := t.screen.escape()
	t.screen.ui.Dialogs.CloseAll()
	return cmd
}

// keepsAhead reports whether input for a busy dialog is the start of a message. Enter alone may be
// the one that made the dialog busy, still held, and anything may be a secret typed again.
func (t *typing) keepsAhead(d *dialog.Dialog, msg tea.Msg) bool {
	if slices.ContainsFunc(d.Fields, func(f *dialog.Field) bool { return f.Secret }) {
		return false
	}
	k, _ := msg.(term.Key)
	_, pasted := msg.(term.Paste)
	return pasted || k.IsText() || len(t.ahead) > 0 && (k == "backspace" || k == "enter")
}

// catchUp follows every update. It hands on what was typed ahead once its dialog has closed. If that
// stays, or leads to another, the keys were not meant for the draft.
func (t *typing) catchUp() tea.Cmd {
	dialogs := &t.screen.ui.Dialogs
	if t.busy == nil || dialogs.Top() == t.busy && t.busy.Busy != "" {
		return nil
	}
	ahead := t.ahead
	t.busy, t.ahead = nil, nil
	if dialogs.Top() != nil {
		return nil
	}
	toast := dialogs.Toast
	var cmds []tea.Cmd
	for _, msg := range ahead {
		cmds = append(cmds, t.pass(msg))
	}
	dialogs.Toast = toast
	return tea.Batch(cmds...)
}

// write adds text to the draft, as a word of its own.
func (t *typing) write(text string) tea.Cmd {
	m := t.screen
	m.focusComposer()
	m.vim.normal = false
	if draft := m.composer.Text(); draft != "" && strings.TrimRightFunc(draft, unicode.IsSpace) == draft {
		text = " " + text
	}
	return m.composer.Edited(m.composer.Replace(0, text))
}
