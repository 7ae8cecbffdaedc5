package tui

import (
	"cmp"
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/follow"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// firstChats is more than a screen lists. The first frame does not wait for the others.
const firstChats = 100

// start reads what the screen shows, and routes each change to its parts from then on.
func (m *model) start() tea.Cmd {
	m.follower = follow.New(m.env.Client)
	var status client.Status
	first := func(ctx context.Context) (n follow.News, err error) {
		n, status, err = m.follower.Start(ctx, firstChats)
		return n, err
	}
	all := func(ctx context.Context) ([]client.Chat, error) { return m.env.Client.Chats(ctx, 0) }
	return ui.Call(m.ui.Loop.Ctx, first, func(n follow.News, err error) tea.Cmd {
		if err != nil || len(n.AllChats) < firstChats {
			return m.finishLoading(status, n, err)
		}
		return tea.Batch(m.preview(status, n), ui.Call(m.ui.Loop.Ctx, all, func(list []client.Chat, err error) tea.Cmd {
			n.AllChats = list
			return m.finishLoading(status, n, err)
		}))
	})
}

// preview opens the first chat while the rest of the list is being read, unless the rest may change what opens.
func (m *model) preview(status client.Status, n follow.News) tea.Cmd {
	if m.welcome.Link != "" || status.Move != nil || n.AllChats[0].Archived {
		return nil
	}
	m.env.Status = status
	m.takeLists(n)
	return m.show(m.fallbackChat())
}

// finishLoading acts on the link that the screen was opened with, and on what has been typed so far.
func (m *model) finishLoading(status client.Status, n follow.News, err error) tea.Cmd {
	cmds := []tea.Cmd{m.takeStatus(status, err), m.takeNews(n, err)}
	if err != nil {
		return tea.Quit
	}
	m.loaded = true
	cmds = append(cmds, m.composer.FollowDrafts())
	cmds = append(cmds, m.alerts.Start())
	if m.welcome.Link != "" {
		cmds = append(cmds, m.present.Start(action.UseLink(m.welcome.Link)))
	} else if m.table.Account.Moving() && len(m.early) == 0 {
		cmds = append(cmds, m.runNamed("move", ""))
	}
	for _, msg := range m.early {
		cmds = append(cmds, m.typing.take(msg))
	}
	m.early = nil
	return tea.Batch(cmds...)
}

func (m *model) takeNews(n follow.News, err error) tea.Cmd {
	if err != nil {
		m.fatal = err
		return tea.Quit
	}
	open := m.ui.Chat()
	if slices.ContainsFunc(n.Chats, func(c client.Chat) bool { return c.ID == open.ID && !slices.Equal(c.Can, open.Can) }) {
		return m.pane.RereadAbilities(func() tea.Cmd { return m.applyNews(n) })
	}
	return m.applyNews(n)
}

func (m *model) applyNews(n follow.News) tea.Cmd {
	cmds := []tea.Cmd{ui.Call(m.ui.Loop.Ctx, m.follower.Changes, m.takeNews)}
	m.takeLists(n)
	roomChanged := false
	for _, change := range n.Changes {
		open := change.Chat == m.ui.Open
		m.pane.TagSender(change.Message)
		cmds = append(cmds, m.composer.Apply(change), m.pane.Apply(change, open && m.watched()))
		roomChanged = roomChanged || open && change.Type == client.ChatChanged
	}
	if roomChanged {
		cmds = append(cmds, m.pane.LoadRoom())
	}
	if m.ui.Chats.Find(m.ui.Open) == nil && len(m.ui.Chats.Chats) > 0 {
		cmds = append(cmds, m.show(m.fallbackChat()))
	}
	return tea.Batch(append(cmds, m.ui.Dialogs.Reload())...)
}

// takeLists updates the chats, the account and the requests.
func (m *model) takeLists(n follow.News) {
	list := &m.ui.Chats
	if n.Reset {
		list.Set(n.AllChats)
	}
	if n.Reset && m.loaded { // a timeline that is there earlier was read after the first cursor
		m.pane.ForgetAll()
	}
	for _, chat := range n.Chats {
		// A message carries its sender's name, and what can be done with it.
		old := cmp.Or(list.Find(chat.ID), &chat)
		renamed := (old.Name != chat.Name || old.Tag != chat.Tag) && chat.Kind == client.Direct
		if renamed || chat.ID != m.ui.Open && !slices.Equal(old.Can, chat.Can) {
			m.pane.Forget(chat.ID)
		}
		list.Put(chat)
	}
	for _, id := range n.Gone {
		list.Remove(id)
		m.pane.Forget(id)
	}
	if n.Account != nil {
		m.env.Account = *n.Account
	}
	if n.Requests == nil {
		return
	}
	m.table.People.SetRequests(*n.Requests)
	list.Incoming = m.table.People.Incoming
	list.Outgoing = len(*n.Requests) - list.Incoming
}

// fallbackChat is the chat to show when none is. If one has vanished under the
// user's fingers it is their own notes, where what they go on typing is safe.
func (m *model) fallbackChat() string {
	i := 0
	if m.loaded || m.pane.FirstRun { // a newcomer who came by an invite starts with its sender
		i = slices.IndexFunc(m.ui.Chats.Chats, func(c client.Chat) bool { return c.Self == m.loaded })
	}
	return m.ui.Chats.Chats[max(i, 0)].ID
}

func (m *model) takeStatus(status client.Status, err error) tea.Cmd {
	if err != nil {
		m.fatal = err
		return tea.Quit
	}
	if move := status.Move; m.table.Account.Moving() && move != nil && move.Done() && m.ui.Dialogs.Top() == nil {
		m.ui.Dialogs.Say(words.Moved(*move))
	}
	m.env.Status = status
	return tea.Batch(ui.Call(m.ui.Loop.Ctx, m.follower.Status, m.takeStatus), m.countDown(), m.ui.Dialogs.Reload())
}

// countDown redraws each second while the status line counts towards a retry.
func (m *model) countDown() tea.Cmd {
	if s := &m.env.Status; m.ticking || s.Connection != client.Offline || !s.RetryAt.After(m.env.Clock()) {
		return nil
	}
	m.ticking = true
	return ui.After(time.Second, func() tea.Cmd {
		m.ticking = false
		return m.countDown()
	})
}
