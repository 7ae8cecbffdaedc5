package tui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// news is a batch of changes, with all that had to be read again because of them.
type news struct {
	cursor  client.Cursor
	changes []client.Change
	reset   bool

	allChats []client.Chat
	chats    []client.Chat
	gone     []string
	account  *client.Account
	requests *[]client.Request
}

// readNews reads up to limit chats if the changes call for the whole list, or all if that is 0.
func readNews(ctx context.Context, c *client.Client, changes []client.Change, limit int) (n news, err error) {
	n.changes = changes
	var ids []string
	var account, requests bool
	for _, change := range changes {
		n.cursor = change.Cursor
		n.reset = n.reset || change.Type == client.Reset
		account = account || change.Type == client.AccountChanged
		requests = requests || change.Type == client.RequestChanged || change.Type == client.ContactChanged
		if change.Chat != "" && !slices.Contains(ids, change.Chat) {
			ids = append(ids, change.Chat)
		}
	}
	if n.reset {
		if n.allChats, err = c.Chats(ctx, limit); err != nil {
			return n, err
		}
	}
	for _, id := range ids {
		switch chat, err := c.Chat(ctx, id); {
		case err == nil:
			n.chats = append(n.chats, chat)
		case client.ErrorCode(err) == client.CodeNotFound:
			n.gone = append(n.gone, id)
		default:
			return n, err
		}
	}
	if account || n.reset {
		n.account = new(client.Account)
		if *n.account, err = c.Account(ctx); err != nil {
			return n, err
		}
	}
	if requests || n.reset {
		n.requests = new([]client.Request)
		*n.requests, err = c.Requests(ctx)
	}
	return n, err
}

func (m *model) takeNews(n news, err error) tea.Cmd {
	if err != nil {
		m.fatal = err
		return tea.Quit
	}
	cmds := []tea.Cmd{call(m.ctx, func(ctx context.Context) (news, error) {
		changes, err := m.client.Changes(ctx, n.cursor)
		if err != nil || len(changes) == 0 {
			return news{cursor: n.cursor}, err
		}
		return readNews(ctx, m.client, changes, 0)
	}, m.takeNews)}

	if n.reset {
		m.list.Set(n.allChats)
	}
	if n.reset && m.loaded { // one that is there earlier was read after the first cursor
		clear(m.timelines)
	}
	for _, chat := range n.chats {
		if old := m.list.Find(chat.ID); old != nil && (old.Name != chat.Name || old.Tag != chat.Tag) && chat.Kind == client.Direct {
			delete(m.timelines, chat.ID) // its messages carry the old name
		}
		m.list.Put(chat)
	}
	for _, id := range n.gone {
		m.list.Remove(id)
		delete(m.timelines, id)
	}
	if n.account != nil {
		m.account = *n.account
	}
	if n.requests != nil {
		m.takeRequests(*n.requests)
	}
	roomChanged := false
	for _, change := range n.changes {
		m.tagSender(change.Message)
		cmds = append(cmds, m.dropCopies(change))
		if t := m.timelines[change.Chat]; t != nil && (change.MessageID != "" || change.Merged) {
			t.Apply(change, change.Chat == m.open && m.watched())
		}
		m.noteArrival(change)
		roomChanged = roomChanged || change.Type == client.ChatChanged && change.Chat == m.open
	}
	if roomChanged {
		cmds = append(cmds, m.loadRoom())
	}
	if m.list.Find(m.open) == nil && len(m.list.Chats) > 0 {
		cmds = append(cmds, m.show(m.fallbackChat()))
	}
	return tea.Batch(append(cmds, m.reloadDialogs(), m.scheduleAlert())...)
}

// tagSender tells a contact from their namesakes in a chat that they may share.
func (m *model) tagSender(message *client.Message) {
	if message == nil || message.From == message.Chat {
		return
	}
	if own := m.list.Find(message.From); own != nil && own.Tag != "" {
		message.Name = words.Tagged(message.Name, own.Tag)
	}
}

// fallbackChat is the chat to show when none is. If one has vanished under the
// user's fingers it is their own notes, where what they go on typing is safe.
func (m *model) fallbackChat() string {
	i := 0
	if m.loaded || m.firstRun { // a newcomer who came by an invite starts with its sender
		i = slices.IndexFunc(m.list.Chats, func(c client.Chat) bool { return c.Self == m.loaded })
	}
	return m.list.Chats[max(i, 0)].ID
}

func (m *model) takeStatus(status client.Status, err error) tea.Cmd {
	if err != nil {
		m.fatal = err
		return tea.Quit
	}
	if was, now := m.status.Move, status.Move; was != nil && !was.Done() && now != nil && now.Done() && m.top() == nil {
		m.say("Your account now lives on " + relayName(now.To) + ".")
	}
	m.status = status
	next := func(ctx context.Context) (client.Status, error) { return m.client.NextStatus(ctx, status) }
	return tea.Batch(call(m.ctx, next, m.takeStatus), m.countDown(), m.reloadDialogs(), m.scheduleAlert())
}

// countDown redraws each second while the status line counts towards a retry.
func (m *model) countDown() tea.Cmd {
	if m.ticking || m.status.Connection != client.Offline || !m.status.RetryAt.After(m.now()) {
		return nil
	}
	m.ticking = true
	return after(time.Second, func() tea.Cmd {
		m.ticking = false
		return m.countDown()
	})
}
