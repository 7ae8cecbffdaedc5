package tui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// organizing returns the actions that mute, pin and archive the open chat, and those that undo them.
func organizing() (list []action) {
	pair := func(verb, done string, is func(client.Chat) bool, change func(on *bool) client.Organizing) {
		for _, on := range []bool{true, false} {
			command, done := verb, done
			if !on {
				command, done = "un"+verb, ""
			}
			list = append(list, action{
				title: words.Capital(command) + " this chat", command: command,
				when: func(m *model) bool { return is(m.chat()) != on },
				run: func(m *model, _ string) tea.Cmd {
					return m.do(done, m.onOpenChat(func(ctx context.Context, id string) error { return m.client.Organize(ctx, id, change(&on)) }))
				},
			})
		}
	}
	pair("mute", "Muted. It still counts unread messages, but does not notify.",
		func(c client.Chat) bool { return c.Muted }, func(on *bool) client.Organizing { return client.Organizing{Muted: on} })
	pair("pin", "Pinned to the top of the list.",
		func(c client.Chat) bool { return c.Pinned }, func(on *bool) client.Organizing { return client.Organizing{Pinned: on} })
	pair("archive", "Archived. It leaves the list until a message arrives, and the palette still finds it.",
		func(c client.Chat) bool { return c.Archived }, func(on *bool) client.Organizing { return client.Organizing{Archived: on} })
	return list
}

// private reports whether the open chat is an encrypted one that can be written to.
func private(m *model) bool { return m.chat().Kind != client.Channel && !m.chat().ReadOnly }

func (m *model) showDisappearing(string) tea.Cmd {
	const day = 24 * time.Hour
	chat := m.chat()
	d := &dialog.Dialog{Title: "Disappearing messages", Width: 54}
	d.Body = []dialog.Para{dim("New messages are erased from everyone's Godwit this long after they arrive. Nothing stops a reader from copying one first.")}
	var items []dialog.Item
	for _, after := range []time.Duration{0, 30 * time.Second, 5 * time.Minute, time.Hour, day, 7 * day, 28 * day} {
		item := dialog.Item{Label: words.Span(after), Choices: dialog.Enter("choose", func() tea.Cmd {
			return m.finish(d, "", func(ctx context.Context) error {
				_, err := m.client.SetDisappearing(ctx, chat.ID, after)
				return err
			})
		})}
		if after == 0 {
			item.Label = "Off"
		}
		if after == time.Duration(chat.DisappearAfter)*time.Second {
			item.Right = "now"
		}
		items = append(items, item)
	}
	d.SetItems(items)
	return m.push(d)
}
