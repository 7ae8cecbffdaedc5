package tui

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (m *model) showOutbox(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Outbox", Empty: "Nothing is waiting to be sent."}
	return live(m, d, m.client.Outbox, func(pending []client.Pending) {
		var items []dialog.Item
		for _, p := range pending {
			items = append(items, m.outboxItem(d, p))
		}
		d.SetItems(items)
	})
}

func (m *model) outboxItem(d *dialog.Dialog, p client.Pending) dialog.Item {
	state := words.StateOf(p.State)
	item := dialog.Item{
		ID: p.ID, Label: "To " + p.Name + ", " + words.Moment(p.QueuedAt, m.when()), Right: state.Mark, Tone: state.Tone,
		Detail: strings.TrimSpace(cells.Clip(words.Gist(p.Text), 56) + "\n" + words.Why(p.Receipt)),
	}
	cancel := func(label, done string) dialog.Choice {
		return dialog.Choice{Key: "x", Label: label, Run: func() tea.Cmd { return m.within(d, done, m.cancel(p.ID)) }}
	}
	now := dialog.Choice{Key: "t", Label: "try now", Run: func() tea.Cmd { return m.within(d, "Trying.", m.retry(p.ID)) }}
	switch p.State {
	case client.Failed:
		item.Choices = []dialog.Choice{m.retryChoice(d, p.ID), cancel("give up", "Taken off the outbox.")}
	case client.Queued:
		item.Choices = []dialog.Choice{cancel("cancel", "Canceled."), now}
	case client.SubmissionUnknown:
		item.Choices = []dialog.Choice{now}
	case client.RelayAccepted:
		item.Right += " at your relay"
	}
	if m.list.Find(p.Chat) != nil {
		item.Choices = append(item.Choices, dialog.Enter("go to the chat", func() tea.Cmd { return m.goTo(p.Chat) })...)
	}
	return item
}

func (m *model) retryChoice(d *dialog.Dialog, id string) dialog.Choice {
	return dialog.Choice{Key: "t", Label: "retry", Run: func() tea.Cmd { return m.within(d, "Queued again.", m.retry(id)) }}
}

func (m *model) cancel(id string) job {
	return func(ctx context.Context) error {
		_, err := m.client.Cancel(ctx, id)
		return err
	}
}

func (m *model) retry(id string) job {
	return func(ctx context.Context) error {
		_, err := m.client.Retry(ctx, id)
		return err
	}
}
