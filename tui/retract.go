package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/picture"
	"github.com/godwit-im/godwit/tui/internal/term"
)

// dropCopies brings what the screen has copied of a message in step with a change to it. It comes
// before the timeline takes the change.
func (m *model) dropCopies(change client.Change) tea.Cmd {
	if change.MessageID == "" {
		return nil
	}
	cmds := []tea.Cmd{m.followReply(change)}
	if last := &m.alerts.last; last.ID == change.MessageID {
		if *last = (client.Message{}); change.Message != nil {
			*last = *change.Message
		}
	}
	// What the user has typed into an edit is theirs, and stays.
	if c := &m.composer; change.Message == nil && c.editing != nil && c.editing.ID == change.MessageID && c.Text() == c.editing.Text {
		cmds = append(cmds, m.stopEditing())
	}
	if t := m.timelines[change.Chat]; t != nil {
		for _, rows := range t.TakeStalePictures(change) {
			cmds = append(cmds, term.Write(picture.KittyDelete(rows)))
		}
	}
	return tea.Batch(cmds...)
}

// followReply has a draft quote the new text of the message that it answers, or answer none once that is gone.
func (m *model) followReply(change client.Change) tea.Cmd {
	if c := &m.composer; c.replyTo == change.MessageID && change.Message != nil {
		c.quote = quote(*change.Message)
	} else if c.replyTo == change.MessageID {
		c.replyTo, c.quote = "", ""
	}
	if chat := m.list.Find(change.Chat); change.Message == nil && chat != nil && chat.Draft.ReplyTo == change.MessageID {
		return m.storeDraft(chat.ID, client.Draft{Text: chat.Draft.Text})
	}
	return nil
}
