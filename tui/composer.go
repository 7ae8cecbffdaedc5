package tui

import (
	"context"
	"regexp"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/editor"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// draftDelay is the most typing that a crash can lose.
const draftDelay = time.Second

// markup matches what is plainly meant as Markdown. Anything else goes as plain
// text, so that a*b*c, snake_case and a pasted log arrive as they were typed.
var markup = regexp.MustCompile("(?m)^```|`[^`\\n]+`|" + `\[[^\]\n]+\]\(https?://|(^|\s)(\*\*?|_|~~)[\pL\pN][^*_~\n]*(\*\*?|_|~~)($|[\s.,;:!?])`)

// composer is the open chat's draft.
type composer struct {
	editor.Editor
	replyTo string
	quote   string // the start of that message
	saveDue bool

	editing *client.Message // the post that the text replaces; the draft is set aside meanwhile
	cycle   *completion     // set while Tab steps through candidates
}

// edited follows every change to the composer.
func (m *model) edited(err error) tea.Cmd {
	m.composer.cycle = nil
	if err != nil {
		m.complain(words.Sentence(err.Error()) + " Your draft is kept.")
	}
	if m.composer.saveDue {
		return nil
	}
	m.composer.saveDue = true
	return after(draftDelay, func() tea.Cmd {
		m.composer.saveDue = false
		return m.saveDraft()
	})
}

func (m *model) saveDraft() tea.Cmd {
	if m.composer.editing != nil {
		return nil
	}
	return m.storeDraft(m.open, client.Draft{Text: m.composer.Text(), ReplyTo: m.composer.replyTo})
}

func (m *model) storeDraft(id string, draft client.Draft) tea.Cmd {
	chat := m.list.Find(id)
	if chat == nil || chat.Draft == draft {
		return nil
	}
	chat.Draft = draft
	return m.write(func(ctx context.Context) error { return m.client.SaveDraft(ctx, id, draft) }, nil)
}

func (m *model) loadDraft() tea.Cmd {
	c, draft := &m.composer, m.chat().Draft
	c.SetText(draft.Text)
	c.replyTo, c.quote, c.cycle = draft.ReplyTo, "", nil
	if draft.ReplyTo == "" {
		return nil
	}
	read := func(ctx context.Context) (client.Message, error) { return m.client.Message(ctx, draft.ReplyTo) }
	return call(m.ctx, read, func(message client.Message, err error) tea.Cmd {
		switch {
		case c.replyTo != draft.ReplyTo:
		case err == nil:
			c.quote = quote(message)
		case client.ErrorCode(err) == client.CodeNotFound:
			c.replyTo = ""
		}
		return nil
	})
}

func quote(message client.Message) string {
	return words.Sender(message.Name, message.Mine) + ": " + words.Gist(message.Text)
}

func (m *model) reply(string) tea.Cmd {
	message := *m.selected()
	cmd := m.stopEditing()
	m.composer.replyTo, m.composer.quote = message.ID, quote(message)
	m.focusComposer()
	return tea.Batch(cmd, m.edited(nil))
}

// stopEditing gives up changing a post, and brings the draft back.
func (m *model) stopEditing() tea.Cmd {
	if m.composer.editing == nil {
		return nil
	}
	m.composer.editing = nil
	return m.loadDraft()
}

// escape closes the innermost thing that is open, or else opens the menu.
func (m *model) escape(string) tea.Cmd {
	switch {
	case m.composer.editing != nil:
		return m.stopEditing()
	case len(m.staged[m.open]) > 0:
		delete(m.staged, m.open)
		return nil
	case m.composer.replyTo != "":
		m.composer.replyTo = ""
		return m.edited(nil)
	}
	return m.showMenu("")
}

// submit is Enter: it runs a command or sends the draft.
func (m *model) submit(string) tea.Cmd {
	c := &m.composer
	typed := c.Text()
	if c.editing != nil {
		return m.saveEdit()
	}
	if name, arg, ok := parseCommand(typed); ok {
		return m.runCommand(name, arg)
	}
	attached := m.staged[m.open]
	if strings.TrimSpace(typed) == "" && len(attached) == 0 {
		return nil
	}
	if chat := m.chat(); chat.ReadOnly {
		m.complain("Nothing can be sent here. " + words.Sentence(chat.Note))
		return nil
	}
	id, out := m.open, client.Outgoing{Text: strings.TrimRight(typed, " \t\n"), ReplyTo: c.replyTo}
	if rest, slash := strings.CutPrefix(out.Text, "/"); slash && commandPattern.MatchString(rest) {
		out.Text = rest
	}
	out.Markdown = m.settings.Markdown && markup.MatchString(out.Text)
	c.SetText("")
	c.replyTo, c.cycle = "", nil
	delete(m.staged, id)
	m.timeline().Follow()
	m.timeline().ClearNewLine()
	send := m.write(func(ctx context.Context) (err error) {
		var files []client.Attachment
		for _, file := range attached {
			files = append(files, file.Attachment)
		}
		if files == nil {
			_, err = m.client.Send(ctx, id, out)
		} else {
			_, err = m.client.SendAttachments(ctx, id, out, files...)
		}
		return err
	}, func(err error) tea.Cmd {
		if err == nil {
			return nil
		}
		m.complain(words.Error(err) + " Your draft is kept.")
		m.staged[id] = append(attached, m.staged[id]...)
		return m.restoreDraft(id, client.Draft{Text: typed, ReplyTo: out.ReplyTo})
	})
	return tea.Batch(send, m.saveDraft())
}

// restoreDraft puts back what could not be sent, ahead of anything typed since.
func (m *model) restoreDraft(id string, draft client.Draft) tea.Cmd {
	cmds := []tea.Cmd{m.saveDraft()}
	if chat := m.list.Find(id); chat != nil && chat.Draft.Text != "" {
		draft.Text += "\n" + chat.Draft.Text
	}
	cmds = append(cmds, m.storeDraft(id, draft))
	if id == m.open && m.composer.editing == nil {
		cmds = append(cmds, m.loadDraft())
	}
	return tea.Batch(cmds...)
}
