package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/notify"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Arrivals are announced together once they pause, or after a while if they do not.
const (
	alertPause = 400 * time.Millisecond
	alertWait  = 10 * time.Second
)

// alerts is what has arrived since the last notification.
type alerts struct {
	chats       map[string]int // messages in each
	last        client.Message
	request     string
	first, when time.Time // of the first and the latest arrival
	backlog     bool      // they began before the first sync, so all that is unread is news
	waiting     bool      // a timer is running
}

func (m *model) arrived() *alerts {
	a := &m.alerts
	if a.when = m.now(); a.chats == nil {
		a.chats, a.first = map[string]int{}, a.when
	}
	return a
}

func (m *model) noteArrival(change client.Change) {
	message, chat := change.Message, m.list.Find(change.Chat)
	if change.Type != client.MessageAdded || message == nil || !message.Unread || chat == nil {
		return
	}
	if chat.Muted || chat.ID == m.open && m.watched() {
		return
	}
	a := m.arrived()
	a.chats[chat.ID]++
	a.last = *message
}

// noteRequests is called with the new list while m.requests is still the old one.
func (m *model) noteRequests(requests []client.Request) {
	for _, r := range requests {
		known := slices.ContainsFunc(m.requests, func(old client.Request) bool { return old.ID == r.ID })
		if r.Incoming && !known && m.loaded {
			m.arrived().request = requestLine(r)
		}
	}
}

// scheduleAlert notifies when it is time. While the engine is still fetching
// what waited at the relay it is not, so that a backlog makes one notification.
func (m *model) scheduleAlert() tea.Cmd {
	a := &m.alerts
	if a.chats == nil || a.waiting {
		return nil
	}
	catchingUp := m.status.Connection != client.Offline && m.status.LastSync.IsZero()
	a.backlog = a.backlog || catchingUp
	patience := alertWait
	if catchingUp {
		patience *= 6
	}
	if now := m.now(); now.Sub(a.first) < patience && (catchingUp || now.Sub(a.when) < alertPause) {
		a.waiting = true
		return after(alertPause, func() tea.Cmd {
			a.waiting = false
			return m.scheduleAlert()
		})
	}
	text := m.alertText()
	*a = alerts{}
	return m.notify(text)
}

// alertText leaves out what has been read meanwhile, here or on another device.
func (m *model) alertText() string {
	a := &m.alerts
	var messages, chats int
	var only client.Chat
	for _, chat := range m.list.Chats {
		n := min(a.chats[chat.ID], chat.Unread)
		if a.backlog && !chat.Muted {
			n = chat.Unread
		}
		if n > 0 {
			messages, chats, only = messages+n, chats+1, chat
		}
	}
	name := cells.Clip(words.ChatName(only), 40)
	switch {
	case chats == 0 && m.list.Incoming == 0:
		return ""
	case chats == 0:
		return a.request
	case chats > 1:
		return fmt.Sprintf("%d new messages in %d chats", messages, chats)
	case messages == 1 && m.settings.NotificationText && a.last.Chat == only.ID:
		if only.Kind != client.Direct {
			name = cells.Clip(words.Sender(a.last.Name, false), 40) + " in " + name
		}
		return name + ": " + cells.Clip(words.Gist(a.last.Text), 120)
	}
	return name + ": " + words.Count(messages, "new message")
}

// notify falls back from the desktop to the terminal, and from that to the bell.
func (m *model) notify(text string) tea.Cmd {
	how, environ := m.settings.Notifications, m.environ
	inTerminal := term.Write(notify.Bell)
	if how == "terminal" || how != "bell" && notify.TerminalKnown(environ) {
		inTerminal = term.Write(notify.Escape(environ, text))
	}
	switch {
	case text == "" || how == "off":
		return nil
	case how == "desktop", how == "auto" && notify.HasDesktop(environ):
		show := job(func(ctx context.Context) error { return notify.Desktop(ctx, environ, text) })
		return call(m.ctx, timed(show.valued), func(_ struct{}, err error) tea.Cmd {
			if err != nil {
				return inTerminal
			}
			return nil
		})
	}
	return inTerminal
}
