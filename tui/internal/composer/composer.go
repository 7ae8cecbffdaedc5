// Package composer is the box that the user writes in: the open chat's draft, what it answers or
// replaces, and the files that will go with it.
package composer

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/editor"
	"github.com/godwit-im/godwit/tui/internal/keymap"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/present"
	"github.com/godwit-im/godwit/tui/internal/table"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// draftDelay is the most typing that a crash can lose.
const draftDelay = time.Second

// Model is the composer.
type Model struct {
	editor.Editor
	ui      *ui.Context
	table   *table.Table
	keys    *keymap.Map
	present *present.Presenter

	replyTo string
	quote   string // the start of that message
	saveDue bool
	saves   int  // how often a draft has been stored
	typed   bool // whether the user has written in this draft on this screen

	threadDrafts map[string]client.Draft // by the message that they answer; the chat's is set aside while a thread is open

	editing *client.Message            // the message that the text replaces; the draft is set aside meanwhile
	cycle   *completion                // set while Tab steps through candidates
	staged  map[string][]messages.File // by chat
	scratch string                     // the folder of the file that the user's editor has open
}

// New returns an empty composer.
func New(c *ui.Context, t *table.Table, keys *keymap.Map, p *present.Presenter) *Model {
	return &Model{
		Editor: editor.Editor{Limit: client.MaxTextSize, Multiline: true},
		ui:     c, table: t, keys: keys, present: p, staged: map[string][]messages.File{}, threadDrafts: map[string]client.Draft{},
	}
}

// Empty reports whether nothing is typed.
func (m *Model) Empty() bool { return m.Text() == "" }

// Editing reports whether the text is that of a message which is being changed.
func (m *Model) Editing() bool { return m.editing != nil }

// Edited follows every change to the text, and is given its error.
func (m *Model) Edited(err error) tea.Cmd {
	m.cycle, m.typed = nil, true
	if err != nil {
		m.ui.Dialogs.Complain(words.Sentence(err.Error()) + " Your draft is kept.")
	}
	if m.saveDue {
		return nil
	}
	m.saveDue = true
	return ui.After(draftDelay, func() tea.Cmd {
		m.saveDue = false
		return m.SaveDraft()
	})
}

// SaveDraft stores the open chat's draft.
func (m *Model) SaveDraft() tea.Cmd {
	if m.editing != nil {
		return nil
	}
	draft := client.Draft{Text: m.Text(), ReplyTo: m.replyTo}
	if m.table.Messages.Thread != "" {
		m.threadDrafts[m.table.Messages.Thread] = draft
		return nil
	}
	return m.storeDraft(m.ui.Open, draft)
}

func (m *Model) storeDraft(id string, draft client.Draft) tea.Cmd {
	chat := m.ui.Chats.Find(id)
	if chat == nil || chat.Draft == draft {
		return nil
	}
	known := chat.Draft
	chat.Draft = draft
	m.saves++
	return m.ui.Write(func(ctx context.Context) error { return m.ui.Env.Client.EditDraft(ctx, id, known, draft) })
}

// LoadDraft takes up the open chat's draft.
func (m *Model) LoadDraft() tea.Cmd {
	draft := m.draft()
	m.SetText(draft.Text)
	m.cycle, m.typed = nil, false
	return m.loadReply(draft)
}

func (m *Model) loadReply(draft client.Draft) tea.Cmd {
	m.replyTo, m.quote = draft.ReplyTo, ""
	if draft.ReplyTo == "" {
		return nil
	}
	read := func(ctx context.Context) (client.Message, error) { return m.ui.Env.Client.Message(ctx, draft.ReplyTo) }
	return ui.Call(m.ui.Loop.Ctx, read, func(message client.Message, err error) tea.Cmd {
		switch {
		case m.replyTo != draft.ReplyTo:
		case err == nil:
			m.quote = quote(message)
		case client.ErrorCode(err) == client.CodeNotFound:
			m.replyTo = ""
		}
		return nil
	})
}

func quote(message client.Message) string {
	return words.Sender(message.Name, message.Mine) + ": " + words.Gist(message.Preview())
}

// Reply makes the draft an answer to a message.
func (m *Model) Reply(message client.Message) tea.Cmd {
	cmd := m.StopEditing()
	m.replyTo, m.quote = message.ID, quote(message)
	return tea.Batch(cmd, m.Edited(nil))
}

// Edit sets the draft aside, and takes a message's text to change.
func (m *Model) Edit(message client.Message) tea.Cmd {
	cmd := m.SaveDraft()
	m.editing = &message
	m.SetText(message.Text)
	return cmd
}

// StopEditing gives up changing a message, and brings the draft back.
func (m *Model) StopEditing() tea.Cmd {
	if m.editing == nil {
		return nil
	}
	m.editing = nil
	return m.LoadDraft()
}

// Cancel drops the innermost of an edit, the files and a reply. It reports whether there was one.
func (m *Model) Cancel() (tea.Cmd, bool) {
	switch {
	case m.editing != nil:
		return m.StopEditing(), true
	case len(m.staged[m.ui.Open]) > 0:
		delete(m.staged, m.ui.Open)
		return nil, true
	case m.replyTo != "":
		m.replyTo = ""
		return m.Edited(nil), true
	}
	return nil, false
}

// Apply brings what the composer has copied of a message in step with a change to it.
func (m *Model) Apply(change client.Change) tea.Cmd {
	switch {
	case change.MessageID == "":
		return nil
	case change.Message != nil:
		if m.replyTo == change.MessageID {
			m.quote = quote(*change.Message)
		}
		return nil
	case m.replyTo == change.MessageID:
		m.replyTo, m.quote = "", ""
	}
	var cmds []tea.Cmd
	if chat := m.ui.Chats.Find(change.Chat); chat != nil && chat.Draft.ReplyTo == change.MessageID {
		cmds = append(cmds, m.storeDraft(chat.ID, client.Draft{Text: chat.Draft.Text}))
	}
	// What the user has typed into an edit is theirs, and stays.
	if m.editing != nil && m.editing.ID == change.MessageID && m.Text() == m.editing.Text {
		cmds = append(cmds, m.StopEditing())
	}
	return tea.Batch(cmds...)
}
