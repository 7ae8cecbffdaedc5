package chatpane

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// readPage answers a timeline's wish for messages.
func (m *Model) readPage(t *timeline.Timeline, want client.Page) tea.Cmd {
	c, chat, first, target := m.ui.Env.Client, m.ui.Chat(), !t.Loaded(), t.Target()
	return ui.Call(m.ui.Loop.Ctx, func(ctx context.Context) (timeline.Page, error) {
		if first && target != "" {
			return readAround(ctx, c, chat.ID, target)
		} else if first {
			return readFromUnread(ctx, c, chat)
		}
		list, err := c.Messages(ctx, chat.ID, want)
		full := len(list) == want.Limit
		return timeline.Page{Messages: list, Older: full && want.After == "", Newer: full && want.After != ""}, err
	}, func(page timeline.Page, err error) tea.Cmd {
		if err != nil {
			m.ui.Dialogs.Complain(words.Error(err))
		}
		for i := range page.Messages {
			m.TagSender(&page.Messages[i])
		}
		t.Add(want, page)
		return nil
	})
}

// fetchOlder asks a channel's host for earlier posts when the reader has come to the first one stored.
func (m *Model) fetchOlder(t *timeline.Timeline) tea.Cmd {
	if !m.table.Rooms.Channel.Can.Has(client.CanLoadOlder) || m.fetching || !t.PastStart() {
		return nil
	}
	id, dialogs, waiting := m.ui.Open, &m.ui.Dialogs, dialog.Para{Text: "◌ Fetching older posts…", Tone: theme.Dim}
	m.fetching, dialogs.Toast = true, waiting
	fetch := func(ctx context.Context) (bool, error) { return m.ui.Env.Client.LoadOlderPosts(ctx, id) }
	return ui.Call(m.ui.Loop.Ctx, ui.Timed(fetch), func(_ bool, err error) tea.Cmd {
		m.fetching = false
		if dialogs.Toast == waiting {
			dialogs.Toast = dialog.Para{}
		}
		if err != nil {
			dialogs.Complain("Older posts could not be fetched. " + words.Error(err))
		} else {
			t.Extend()
		}
		return nil
	})
}

// readFromUnread returns the part of a chat where its unread messages start, or
// else its end. Under a very large backlog it settles for a later part.
func readFromUnread(ctx context.Context, c *client.Client, chat client.Chat) (page timeline.Page, err error) {
	const size, maxPages = timeline.PageSize, 20
	want, missing := client.Page{Limit: size}, chat.Unread
	for range maxPages {
		messages, err := c.Messages(ctx, chat.ID, want)
		if err != nil {
			return page, err
		}
		for _, m := range messages {
			if m.Unread {
				missing--
			}
		}
		page.Messages, page.Older = append(messages, page.Messages...), len(messages) == size
		if len(page.Messages) > 5*size {
			page.Messages, page.Newer = page.Messages[:5*size], true
		}
		if missing <= 0 || !page.Older {
			break
		}
		want.Before = messages[0].ID
	}
	return page, nil
}

// readAround returns a message with those on each side of it.
func readAround(ctx context.Context, c *client.Client, chat, id string) (page timeline.Page, err error) {
	const side = timeline.PageSize / 2
	message, err := c.Message(ctx, id)
	if err != nil {
		return timeline.Page{Newer: true}, err // which brings the newest instead
	}
	before, err := c.Messages(ctx, chat, client.Page{Before: id, Limit: side})
	if err != nil {
		return page, err
	}
	after, err := c.Messages(ctx, chat, client.Page{After: id, Limit: side})
	return timeline.Page{Messages: append(append(before, message), after...), Older: len(before) == side, Newer: len(after) == side}, err
}

// RereadAbilities asks again what can be done with the open chat's messages, which no change
// reports, and then goes on. The reader keeps their place.
func (m *Model) RereadAbilities(then func() tea.Cmd) tea.Cmd {
	t := m.Timeline()
	ids := t.IDs()
	return ui.Call(m.ui.Loop.Ctx, func(ctx context.Context) (map[string]client.Abilities, error) {
		can := map[string]client.Abilities{}
		for _, id := range ids {
			if message, err := m.ui.Env.Client.Message(ctx, id); err == nil { // else a change says that it is gone
				can[id] = message.Can
			}
		}
		return can, nil
	}, func(can map[string]client.Abilities, _ error) tea.Cmd {
		t.SetAbilities(can)
		return then()
	})
}
