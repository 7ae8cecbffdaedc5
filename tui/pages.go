package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// readPage answers a timeline's wish for messages.
func (m *model) readPage(t *timeline.Timeline, want client.Page) tea.Cmd {
	chat, first, target := m.chat(), !t.Loaded(), t.Target()
	return call(m.ctx, func(ctx context.Context) (timeline.Page, error) {
		if first && target != "" {
			return readAround(ctx, m.client, chat.ID, target)
		} else if first {
			return readFromUnread(ctx, m.client, chat)
		}
		messages, err := m.client.Messages(ctx, chat.ID, want)
		full := len(messages) == want.Limit
		return timeline.Page{Messages: messages, Older: full && want.After == "", Newer: full && want.After != ""}, err
	}, func(page timeline.Page, err error) tea.Cmd {
		if err != nil {
			m.complain(words.Error(err))
		}
		for i := range page.Messages {
			m.tagSender(&page.Messages[i])
		}
		t.Add(want, page)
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
