package composer

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/ui"
)

// FollowDrafts shows what other screens type, from now on.
func (m *Model) FollowDrafts() tea.Cmd { return m.awaitDrafts(client.WrittenDrafts{}) }

func (m *Model) awaitDrafts(last client.WrittenDrafts) tea.Cmd {
	next := func(ctx context.Context) (client.WrittenDrafts, error) { return m.ui.Env.Client.NextDrafts(ctx, last) }
	return ui.Call(m.ui.Loop.Ctx, next, func(written client.WrittenDrafts, err error) tea.Cmd {
		if err != nil {
			return nil // following the changes fails too, and says why
		}
		return m.readDrafts(written)
	})
}

// readDrafts queues behind this screen's writes, so that it takes no draft that lacks one of them.
func (m *Model) readDrafts(written client.WrittenDrafts) tea.Cmd {
	var stored map[string]client.Draft
	saves := m.saves
	read := func(context.Context) (err error) {
		stored, err = m.ui.Env.Client.Drafts(m.ui.Loop.Ctx, written.Chats)
		return err
	}
	return m.ui.Loop.Write(read, func() tea.Cmd {
		if m.saves != saves {
			return m.readDrafts(written)
		}
		cmds := []tea.Cmd{m.awaitDrafts(written)}
		for id, draft := range stored {
			cmds = append(cmds, m.takeDraft(id, draft))
		}
		return tea.Batch(cmds...)
	}, func(error) tea.Cmd { return m.awaitDrafts(written) })
}

func (m *Model) takeDraft(id string, stored client.Draft) tea.Cmd {
	chat := m.ui.Chats.Find(id)
	switch {
	case chat == nil || chat.Draft == stored:
		return nil
	case id != m.ui.Open || m.editing != nil || m.table.Messages.Thread != "":
		chat.Draft = stored
		return nil
	case m.scratch != "": // what comes back from the user's editor is merged when it is saved
		return nil
	case chat.Draft != client.Draft{Text: m.Text(), ReplyTo: m.replyTo}:
		return m.SaveDraft() // which merges the two, and so leads here again
	}
	chat.Draft = stored
	m.Revise(stored.Text, m.typed)
	m.cycle = nil
	if m.replyTo == stored.ReplyTo {
		return nil
	}
	return m.loadReply(stored)
}
