// Package alerts gathers what arrives while the user is not looking, and notifies them of it.
package alerts

import (
	"cmp"
	"context"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/notify"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Arrivals are announced together once they pause, or after a while if they do not.
const (
	pause   = 400 * time.Millisecond
	maxWait = 10 * time.Second
)

// Model is what has arrived since the last notification.
type Model struct {
	UI *ui.Context
	batch
}

type batch struct {
	chats         map[string]int // messages in each
	last          client.Message
	request       string
	first, latest time.Time // of the arrivals
	backlog       bool      // they began before the first sync, so all that is unread is news
	waiting       bool      // a timer is running
}

func (m *Model) arrived() {
	m.latest = m.UI.Env.Clock()
	if m.chats == nil {
		m.chats, m.first = map[string]int{}, m.latest
	}
}

// Apply takes a change. watched says whether the user is looking at its chat.
func (m *Model) Apply(change client.Change, watched bool) {
	message := change.Message
	if change.MessageID != "" && change.MessageID == m.last.ID { // so that no text outlives its message
		m.last = *cmp.Or(message, &client.Message{})
	}
	if change.Type != client.MessageAdded || message == nil || !message.Unread || watched {
		return
	}
	if chat := m.UI.Chats.Find(change.Chat); chat != nil && !chat.Muted {
		m.arrived()
		m.chats[chat.ID]++
		m.last = *message
	}
}

// Request takes a new incoming request.
func (m *Model) Request(r client.Request) {
	m.arrived()
	m.request = people.RequestLine(r)
}

// Schedule notifies when it is time. While the engine is still fetching what waited at the relay it
// is not, so that a backlog makes one notification.
func (m *Model) Schedule() tea.Cmd {
	if m.chats == nil || m.waiting {
		return nil
	}
	status := &m.UI.Env.Status
	catchingUp := status.Connection != client.Offline && status.LastSync.IsZero()
	m.backlog = m.backlog || catchingUp
	limit := maxWait
	if catchingUp {
		limit *= 6
	}
	if now := m.UI.Env.Clock(); now.Sub(m.first) < limit && (catchingUp || now.Sub(m.latest) < pause) {
		m.waiting = true
		return ui.After(pause, func() tea.Cmd {
			m.waiting = false
			return m.Schedule()
		})
	}
	text := m.text()
	m.batch = batch{}
	return m.notify(text)
}

// text leaves out what has been read meanwhile, here or on another device.
func (m *Model) text() string {
	var total, chatCount int
	var only client.Chat
	for _, chat := range m.UI.Chats.Chats {
		n := min(m.chats[chat.ID], chat.Unread)
		if m.backlog && !chat.Muted {
			n = chat.Unread
		}
		if n > 0 {
			total, chatCount, only = total+n, chatCount+1, chat
		}
	}
	name := cells.Clip(words.ChatName(only), 40)
	switch {
	case chatCount == 0 && m.UI.Chats.Incoming == 0:
		return ""
	case chatCount == 0:
		return m.request
	case chatCount > 1:
		return fmt.Sprintf("%d new messages in %d chats", total, chatCount)
	case total == 1 && m.UI.Env.Settings.NotificationText && m.last.Chat == only.ID:
		if only.Kind != client.Direct {
			name = cells.Clip(words.Sender(m.last.Name, false), 40) + " in " + name
		}
		return name + ": " + cells.Clip(words.Gist(m.last.Text), 120)
	}
	return name + ": " + words.Count(total, "new message")
}

// notify falls back from the desktop to the terminal, and from that to the bell.
func (m *Model) notify(text string) tea.Cmd {
	how, environ := m.UI.Env.Settings.Notifications, m.UI.Env.Environ
	inTerminal := term.Write(notify.Bell)
	if how == "terminal" || how != "bell" && notify.TerminalKnown(environ) {
		inTerminal = term.Write(notify.Escape(environ, text))
	}
	switch {
	case text == "" || how == "off":
		return nil
	case how == "desktop", how == "auto" && notify.HasDesktop(environ):
		show := func(ctx context.Context) (struct{}, error) { return struct{}{}, notify.Desktop(ctx, environ, text) }
		return ui.Call(m.UI.Loop.Ctx, ui.Timed(show), func(_ struct{}, err error) tea.Cmd {
			if err != nil {
				return inTerminal
			}
			return nil
		})
	}
	return inTerminal
}
