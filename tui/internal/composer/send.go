package composer

import (
	"cmp"
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/keymap"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Submit is Enter: it saves an edit, runs a command or sends the draft. It reports whether it sent.
func (m *Model) Submit() (cmd tea.Cmd, sent bool) {
	if m.editing != nil {
		return m.saveEdit(), false
	}
	if name, arg, ok := keymap.ParseCommand(m.Text()); ok && !isAction(m.Text()) {
		return m.runCommand(name, arg), false
	}
	if strings.TrimSpace(m.Text()) == "" && len(m.staged[m.ui.Open]) == 0 {
		return nil, false
	}
	if chat := m.ui.Chat(); !chat.Can.Has(client.CanSend) {
		m.ui.Dialogs.Complain("Nothing can be sent here. " + words.Sentence(chat.Note))
		return nil, false
	}
	return m.send(), true
}

// isAction reports whether text is "/me" and a deed. That is sent like any message, with its reply and files.
func isAction(text string) bool {
	_, ok := prose.CutAction(text)
	return ok
}

func (m *Model) runCommand(name, arg string) tea.Cmd {
	a, problem := m.keys.Resolve(name, arg)
	if a == nil {
		m.ui.Dialogs.Complain(problem)
		return nil
	}
	m.SetText("")
	return tea.Batch(m.Edited(nil), m.keys.Run(a, arg))
}

func (m *Model) send() tea.Cmd {
	id, typed, attached := m.ui.Open, m.Text(), m.staged[m.ui.Open]
	thread, replyTo := m.table.Messages.Thread, m.replyTo
	out := client.Outgoing{Text: keymap.Unescape(strings.TrimRight(typed, " \t\n")), ReplyTo: cmp.Or(replyTo, thread)}
	out.Markdown = m.ui.Env.Settings.Markdown && prose.IsMarkdown(out.Text)
	if !isAction(typed) {
		out.Text = prose.NoAction(out.Text)
	}
	m.SetText("")
	m.replyTo, m.cycle = "", nil
	delete(m.staged, id)
	send := m.ui.Loop.Write(func(ctx context.Context) (err error) {
		var attachments []client.Attachment
		for _, file := range attached {
			attachments = append(attachments, file.Attachment)
		}
		if attachments == nil {
			_, err = m.ui.Env.Client.Send(ctx, id, out)
		} else {
			_, err = m.ui.Env.Client.SendAttachments(ctx, id, out, attachments...)
		}
		return err
	}, nil, func(err error) tea.Cmd {
		m.ui.Dialogs.Complain(words.Error(err) + " Your draft is kept.")
		m.staged[id] = append(attached, m.staged[id]...)
		draft := client.Draft{Text: typed, ReplyTo: replyTo}
		if thread != "" {
			return m.restoreThreadDraft(thread, draft)
		}
		return m.restoreDraft(id, draft)
	})
	return tea.Batch(send, m.SaveDraft())
}

// restoreDraft puts back what could not be sent, ahead of anything typed since.
func (m *Model) restoreDraft(id string, draft client.Draft) tea.Cmd {
	cmds := []tea.Cmd{m.SaveDraft()}
	if chat := m.ui.Chats.Find(id); chat != nil && chat.Draft.Text != "" {
		draft.Text += "\n" + chat.Draft.Text
	}
	cmds = append(cmds, m.storeDraft(id, draft))
	if id == m.ui.Open && m.editing == nil {
		cmds = append(cmds, m.LoadDraft())
	}
	return tea.Batch(cmds...)
}

// saveEdit leaves the new text in the composer until it is stored, which for a channel's post takes its host.
func (m *Model) saveEdit() tea.Cmd {
	message, text, dialogs := m.editing, strings.TrimRight(m.Text(), " \t\n"), &m.ui.Dialogs
	if text == message.Text {
		return m.StopEditing()
	}
	dialogs.Toast = dialog.Para{Text: "◌ Saving…", Tone: theme.Dim}
	save := func(ctx context.Context) (string, error) { return m.ui.Env.Client.Edit(ctx, message.ID, text) }
	return ui.Call(m.ui.Loop.Ctx, ui.Timed(save), func(_ string, err error) tea.Cmd {
		if err != nil {
			dialogs.Complain(words.Error(err))
			return nil
		}
		dialogs.Toast = dialog.Para{}
		if m.editing != message {
			return nil
		}
		return m.StopEditing()
	})
}
