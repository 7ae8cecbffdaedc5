package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/chats"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// navigator moves between chats, and knows where the user has been.
type navigator struct {
	screen *model
	// current and last are the two chats that the user has stayed in most recently. Those that the
	// list's cursor only passes over do not count.
	current, last string
	// keptUnread is the chat that was marked unread while open. It is not read until the user leaves it or writes.
	keptUnread string
}

func (n *navigator) presenters() map[string]presenter {
	m := n.screen
	step := func(by int) presenter {
		return presenter{run: func(action.Target) tea.Cmd { return m.goTo(m.ui.Chats.Neighbour(m.ui.Open, by)) }}
	}
	return map[string]presenter{
		"previous-chat": step(-1), "next-chat": step(1), "last-chat": {run: n.back}, "chat": {run: n.byNumber},
		"unread": {run: n.markUnread}, "unread-from": {run: n.markUnread},
	}
}

// track follows every update.
func (n *navigator) track() {
	open := n.screen.ui.Open
	if open != n.keptUnread {
		n.keptUnread = ""
	}
	if open != n.current && n.screen.cursor == "" {
		n.last, n.current = n.current, open
	}
}

// reading reports whether what is in view counts as read.
func (n *navigator) reading() bool { return n.screen.watched() && n.keptUnread == "" }

func (n *navigator) back(action.Target) tea.Cmd {
	m, id := n.screen, n.last
	if m.ui.Open != n.current {
		id = n.current
	}
	if m.ui.Chats.Find(id) == nil {
		m.ui.Dialogs.Tell(theme.Dim, "No other chat has been open yet.")
		return nil
	}
	return m.goTo(id)
}

func (n *navigator) byNumber(t action.Target) tea.Cmd {
	c := n.screen.ui
	return n.screen.present.Start(chats.ByNumber(t, func(number int) *client.Chat { return c.Chats.Find(c.Chats.Numbered(c.Open, number)) }))
}

func (n *navigator) markUnread(t action.Target) tea.Cmd {
	m := n.screen
	m.focusComposer()
	n.keptUnread = t.Chat.ID
	return m.present.Start(chats.MarkUnread(m.env, t, func(marked bool) {
		if !marked {
			n.keptUnread = ""
			return
		}
		m.pane.Forget(t.Chat.ID) // so that it opens at the new line
	}))
}
