package tui

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/statusline"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/ui"
)

// vim is the normal mode of keymap = "vim", in which no key changes the draft.
type vim struct {
	screen *model
	normal bool
	afterG bool // the last key was the first of gg
}

// normalActions are the keys of the normal mode that start an action of the table.
var normalActions = map[term.Key]string{"J": "next-chat", "K": "previous-chat", "/": "search", "?": "help", "n": "next"}

// listKeys are what keys of the normal mode mean while the chat list has the focus.
var listKeys = map[term.Key]term.Key{"j": "down", "k": "up", "l": "enter", "g": "home", "G": "end"}

// startWriting are the actions after which the user goes on in the composer.
var startWriting = []string{"reply", "edit", "attach", "editor"}

func (v *vim) on() bool { return v.screen.env.Settings.Keymap == "vim" }

func (v *vim) inserting() bool { return v.on() && !v.normal }

// key takes a key that no dialog is open for, and reports whether it has dealt with it.
func (v *vim) key(k term.Key) (cmd tea.Cmd, handled bool) {
	m := v.screen
	if !v.on() || !v.normal {
		v.normal = v.on() && k == "esc"
		if v.normal {
			m.cursor = ""
		}
		return nil, v.normal
	}
	if m.cursor != "" {
		if meant, ok := listKeys[k]; ok {
			return m.listKey(meant)
		}
		if cmd, ok := m.listKey(k); ok {
			return cmd, true
		}
	}
	return v.normalKey(k), true
}

func (v *vim) normalKey(k term.Key) tea.Cmd {
	m, t, afterG := v.screen, v.screen.pane.Timeline(), v.afterG
	v.afterG = k == "g" && !afterG
	switch k {
	case "i", "a":
		v.normal = false
		m.focusComposer()
	case "k", "up":
		t.Select(-1)
	case "j", "down":
		t.Select(1)
		t.Select(0) // passing the newest has ended the selection
	case "ctrl+u":
		v.scroll(-m.height / 2)
	case "ctrl+d":
		v.scroll(m.height / 2)
	case "g":
		if afterG {
			return v.oldest()
		}
	case "G", "end":
		v.newest()
	case "h", "tab":
		t.Deselect()
		m.cursor, m.reveal = m.ui.Open, true
	case ":":
		return m.keys.ShowCommandLine()
	case " ":
		return m.keys.ShowMenu()
	case "esc":
		return v.escape()
	default:
		return v.action(k)
	}
	return nil
}

func (v *vim) action(k term.Key) tea.Cmd {
	m := v.screen
	if name, ok := normalActions[k]; ok {
		return m.runNamed(name, "")
	}
	if k == "I" || k == "A" { // stand in for the message keys that writing has taken
		k = term.Key(strings.ToLower(string(k)))
	}
	if m.selected() != nil {
		if cmd, ok := m.messageKey(k); ok {
			return cmd
		}
	}
	m.ui.Dialogs.Tell(theme.Dim, "This is normal mode: i writes, and k selects a message.")
	return nil
}

func (v *vim) escape() tea.Cmd {
	m := v.screen
	if m.selected() != nil {
		m.focusComposer()
		return nil
	}
	return m.typing.escapeWithoutMenu() // which is on Space, as Esc is often pressed twice to be sure
}

// scroll moves the view, and keeps the selection in it.
func (v *vim) scroll(rows int) {
	t := v.screen.pane.Timeline()
	t.Scroll(rows)
	t.Select(0)
}

func (v *vim) oldest() tea.Cmd {
	m, chat := v.screen, v.screen.ui.Open
	if m.pane.InThread() {
		v.scroll(-math.MaxInt32)
		return nil
	}
	first := func(ctx context.Context) (client.Message, error) {
		return m.env.Client.FirstSince(ctx, chat, time.Time{})
	}
	return ui.Call(m.ui.Loop.Ctx, first, func(message client.Message, err error) tea.Cmd {
		if err == nil && m.ui.Open == chat && v.normal { // an empty chat has nowhere to go
			m.pane.JumpTo(message.ID)
		}
		return nil
	})
}

func (v *vim) newest() {
	m, t := v.screen, v.screen.pane.Timeline()
	if last := m.ui.Chat().Last; last != nil && !m.pane.InThread() && !slices.Contains(t.IDs(), last.ID) {
		m.pane.JumpTo(last.ID)
		return
	}
	t.Follow()
	t.Select(0)
}

// started is told of each action that runs.
func (v *vim) started(a *action.Action) {
	v.normal = v.normal && !slices.Contains(startWriting, a.Name)
}

// describe puts the mode on the status line, and in normal mode its keys.
func (v *vim) describe(line *statusline.Line) {
	m := v.screen
	if !v.on() {
		return
	}
	hint := func(key, label string) string { return dialog.Hint(m.ui.Theme, key, label) }
	line.Mode = m.ui.Theme.Dim.Render("INSERT")
	if v.normal {
		line.Mode = m.ui.Theme.Badge.Render(" NORMAL ")
	}
	switch {
	case m.ui.Dialogs.Top() != nil, m.cursor != "":
	case !v.normal && m.selected() == nil:
		line.Hints[0] = hint("Esc", "normal mode")
	case v.normal && m.selected() == nil:
		line.Hints = []string{hint("i", "write"), hint("j k", "messages"), hint("J K", "chats"), hint(":", "command"), hint("/", "search"), hint("?", "help")}
	case v.normal:
		line.Hints = []string{hint("i", "write"), hint("Enter", "actions")}
		for _, e := range m.keys.OnSelection() {
			key := e.Key()
			if key == "i" || key == "a" {
				key = strings.ToUpper(key)
			}
			line.Hints = append(line.Hints, hint(key, strings.ToLower(e.Title)))
		}
	}
}
