// Package alerts shows the notifications that the engine leaves to this screen.
package alerts

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/notify"
	"github.com/godwit-im/godwit/tui/internal/follow"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/ui"
)

// Model is the screen's link to the engine's notifications.
type Model struct {
	UI        *ui.Context
	NoDesktop bool
	// Suspended is set while the terminal is the shell's, so that nobody is looking.
	Suspended bool

	link *follow.Notifications
}

// Start begins to listen.
func (m *Model) Start() tea.Cmd {
	m.link = follow.NewNotifications(m.UI.Env.Environ, m.UI.Env.SettingsFile, m.NoDesktop)
	return m.showNext()
}

// Update keeps the engine up to date. watched says whether the user is looking at the open chat.
func (m *Model) Update(watched bool) {
	if m.link == nil {
		return
	}
	ctx, env, chat := m.UI.Loop.Ctx, m.UI.Env, ""
	if watched && !m.Suspended {
		chat = m.UI.Open
	}
	m.link.Watch(ctx, env.Client, chat)
	m.link.Listen(ctx, env.Client, env.Settings)
}

func (m *Model) showNext() tea.Cmd {
	link := m.link
	next := func(ctx context.Context) (n client.Notification, _ error) {
		select {
		case n = <-link.C:
		case <-ctx.Done():
		}
		return n, nil
	}
	return ui.Call(m.UI.Loop.Ctx, next, func(n client.Notification, _ error) tea.Cmd {
		return tea.Batch(term.Write(notify.InTerminal(m.UI.Env.Environ, n.Mode, n.Text)), m.showNext())
	})
}
