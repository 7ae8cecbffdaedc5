package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
)

// firstChats is more than a screen lists. The first frame does not wait for the others.
const firstChats = 100

// start reads what the screen shows, and keeps it up to date from then on.
func (m *model) start() tea.Cmd {
	var status client.Status
	first := func(ctx context.Context) (news, error) {
		cursor, err := m.client.Cursor(ctx)
		if err == nil {
			status, err = m.client.Status(ctx)
		}
		if err != nil {
			return news{}, err
		}
		return readNews(ctx, m.client, []client.Change{{Cursor: cursor, Type: client.Reset}}, firstChats)
	}
	all := func(ctx context.Context) ([]client.Chat, error) { return m.client.Chats(ctx, 0) }
	return call(m.ctx, first, func(n news, err error) tea.Cmd {
		if err != nil || len(n.allChats) < firstChats {
			return m.finishLoading(status, n, err)
		}
		return tea.Batch(m.glimpse(status, n), call(m.ctx, all, func(chats []client.Chat, err error) tea.Cmd {
			n.allChats = chats
			return m.finishLoading(status, n, err)
		}))
	})
}

// glimpse opens the first chat while the rest of the list is being read, unless the rest may change what opens.
func (m *model) glimpse(status client.Status, n news) tea.Cmd {
	if m.options.Link != "" || status.Move != nil || n.allChats[0].Archived {
		return nil
	}
	m.list.Set(n.allChats)
	m.account, m.status = *n.account, status
	m.takeRequests(*n.requests)
	return m.show(m.fallbackChat())
}

// finishLoading acts on the link that the screen was opened with, and on what has been typed so far.
func (m *model) finishLoading(status client.Status, n news, err error) tea.Cmd {
	cmds := []tea.Cmd{m.takeStatus(status, err), m.takeNews(n, err)}
	if err != nil {
		return tea.Quit
	}
	m.loaded = true
	if m.options.Link != "" {
		cmds = append(cmds, m.openLink(m.options.Link))
	} else if moving(m) && len(m.early) == 0 {
		cmds = append(cmds, m.showChecklist())
	}
	for _, msg := range m.early {
		cmds = append(cmds, m.input(msg))
	}
	m.early = nil
	return tea.Batch(cmds...)
}
