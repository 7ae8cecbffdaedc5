package composer

import (
	"cmp"
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
)

// EnterThread sets the chat's draft aside. What is sent from now on answers a message, unless the user picks another.
func (m *Model) EnterThread(replyTo string) tea.Cmd {
	cmd := tea.Batch(m.StopEditing(), m.SaveDraft())
	m.table.Messages.Thread = replyTo
	return tea.Batch(cmd, m.LoadDraft())
}

// MoveThread names the message to answer, once the thread's first is known or has changed.
func (m *Model) MoveThread(replyTo string) {
	if replyTo == m.table.Messages.Thread {
		return
	}
	if kept := m.threadDrafts[replyTo]; m.Empty() && m.editing == nil {
		m.SetText(kept.Text)
	} else if m.editing != nil {
		m.threadDrafts[replyTo] = m.threadDrafts[m.table.Messages.Thread]
	} else if kept.Text != "" {
		m.SetText(kept.Text + "\n" + m.Text())
	}
	delete(m.threadDrafts, m.table.Messages.Thread)
	m.table.Messages.Thread = replyTo
}

// LeaveThread brings the chat's draft back. The thread's is kept for when it opens again.
func (m *Model) LeaveThread() tea.Cmd {
	m.StopEditing()
	m.SaveDraft()
	m.table.Messages.Thread = ""
	return m.LoadDraft()
}

// draft returns the open thread's, or else the chat's.
func (m *Model) draft() client.Draft {
	if m.table.Messages.Thread != "" {
		return m.threadDrafts[m.table.Messages.Thread]
	}
	return m.ui.Chat().Draft
}

// restoreThreadDraft puts back what could not be sent to a thread, ahead of anything typed there since.
func (m *Model) restoreThreadDraft(thread string, draft client.Draft) tea.Cmd {
	cmd := m.SaveDraft()
	if since := m.threadDrafts[thread].Text; since != "" {
		draft.Text += "\n" + since
	}
	m.threadDrafts[thread] = draft
	if thread != m.table.Messages.Thread || m.editing != nil {
		return cmd
	}
	return tea.Batch(cmd, m.LoadDraft())
}

// KeepThreadDrafts is for quitting. It adds what is unsent in each thread to its chat's draft, which is stored.
// A draft that was empty then answers the thread.
func (m *Model) KeepThreadDrafts() {
	c, open := m.ui.Env.Client, m.ui.Open
	for thread, unsent := range m.threadDrafts {
		if unsent.Text == "" {
			continue
		}
		inOpenChat := thread == m.table.Messages.Thread
		m.ui.Write(func(ctx context.Context) error {
			first, err := c.Message(ctx, thread)
			if err != nil && inOpenChat {
				first.Chat = open
			} else if err != nil {
				return err
			}
			chat, err := c.Chat(ctx, first.Chat)
			if err != nil {
				return err
			}
			draft := client.Draft{Text: unsent.Text, ReplyTo: cmp.Or(unsent.ReplyTo, first.ID)}
			if chat.Draft.Text != "" {
				draft = client.Draft{Text: chat.Draft.Text + "\n" + unsent.Text, ReplyTo: chat.Draft.ReplyTo}
			}
			return c.EditDraft(ctx, chat.ID, chat.Draft, draft)
		})
	}
}
