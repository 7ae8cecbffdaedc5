// Package thread adds a thread to the chat pane: beside the chat where there is room, and else in
// its place. While one is open, the keys select in it and the composer writes into it.
package thread

import (
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/chatpane"
	"github.com/godwit-im/godwit/tui/internal/composer"
	"github.com/godwit-im/godwit/tui/internal/picture"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Pane is the chat pane, with the thread that is open in it.
type Pane struct {
	*chatpane.Model
	ui       *ui.Context
	composer *composer.Model
	open     *thread // or nil
	// chatWidth is what the last view left to the chat beside a thread, and chatTop the rows above its timeline.
	chatWidth, chatTop int
}

type thread struct {
	chat, root string
	// messages is all of it as last read. The timeline is given its pages from that.
	messages []client.Message
	timeline *timeline.Timeline
	// stale is set by a change that may concern it, until a read starts.
	stale, reading bool
}

// New returns a pane with no thread open.
func New(c *ui.Context, chat *chatpane.Model, box *composer.Model) *Pane {
	return &Pane{Model: chat, ui: c, composer: box}
}

// Open shows the thread that a message starts or belongs to.
func (p *Pane) Open(message client.Message) tea.Cmd {
	if p.open != nil {
		return nil
	}
	p.open = &thread{chat: message.Chat, root: message.ID, messages: []client.Message{message}, timeline: new(timeline.Timeline), stale: true}
	return p.composer.EnterThread(message.ID)
}

// InThread reports whether a thread is open.
func (p *Pane) InThread() bool { return p.open != nil }

// Close goes back to the chat and its draft.
func (p *Pane) Close() tea.Cmd {
	if p.open == nil {
		return nil
	}
	p.open = nil
	return p.composer.LeaveThread()
}

// Timeline returns the thread's if one is open, and else the chat's.
func (p *Pane) Timeline() *timeline.Timeline {
	if p.open != nil {
		return p.open.timeline
	}
	return p.Model.Timeline()
}

// Apply takes a change to any chat's messages.
func (p *Pane) Apply(change client.Change, watched bool) tea.Cmd {
	var cmds []tea.Cmd
	if t := p.open; t != nil && change.Chat == t.chat {
		for _, rows := range t.timeline.TakeStalePictures(change) {
			cmds = append(cmds, term.Write(picture.KittyDelete(rows)))
		}
		isReply := change.Message != nil && change.Message.ReplyTo != ""
		t.stale = t.stale || change.Merged || isReply || t.index(change.MessageID) >= 0 || change.MessageID == t.root
		watched = watched && p.chatWidth > 0
	}
	return tea.Batch(append(cmds, p.Model.Apply(change, watched))...)
}

// ForgetPictures has them drawn again.
func (p *Pane) ForgetPictures() {
	if p.open != nil {
		p.open.timeline.ForgetPictures()
	}
	p.Model.ForgetPictures()
}

// ForgetAll has everything read again.
func (p *Pane) ForgetAll() {
	p.reread()
	p.Model.ForgetAll()
}

// RereadAbilities asks again what can be done with the messages, and then goes on.
func (p *Pane) RereadAbilities(then func() tea.Cmd) tea.Cmd {
	p.reread()
	return p.Model.RereadAbilities(then)
}

func (p *Pane) reread() {
	if p.open != nil {
		p.open.stale = true
	}
}

// AfterLayout reads what the timelines need next. Only a chat that is in view gets marked as read,
// as that covers all earlier messages too.
func (p *Pane) AfterLayout(watched bool, width, height int) tea.Cmd {
	t := p.open
	if t == nil {
		return p.Model.AfterLayout(watched, width, height)
	}
	cmds := []tea.Cmd{p.read(t)}
	if t.timeline.Loaded() {
		t.turnPage()
	}
	cmds = append(cmds, p.DrawPicture(t.timeline, width-p.chatWidth-min(p.chatWidth, 1), height))
	if p.chatWidth > 0 {
		cmds = append(cmds, p.Model.AfterLayout(watched, min(width, p.chatWidth-4), height))
	}
	return tea.Batch(cmds...)
}

func (p *Pane) read(t *thread) tea.Cmd {
	if !t.stale || t.reading {
		return nil
	}
	t.stale, t.reading = false, true
	known := t.messages
	return ui.Call(p.ui.Loop.Ctx, func(ctx context.Context) (now client.Thread, err error) {
		for _, m := range known { // any that has not been deleted leads to it
			now, err = p.ui.Env.Client.Thread(ctx, m.ID)
			if client.ErrorCode(err) != client.CodeNotFound {
				return now, err
			}
		}
		return client.Thread{}, nil
	}, func(now client.Thread, err error) tea.Cmd {
		t.reading = false
		switch {
		case p.open != t:
		case err != nil:
			p.ui.Dialogs.Complain(words.Error(err))
		case len(now.Messages) == 0: // it stays open, so that what is being typed stays too
			t.take(client.Thread{Root: t.root})
		default:
			for i := range now.Messages {
				p.TagSender(&now.Messages[i])
			}
			t.take(now)
			p.composer.MoveThread(now.Messages[0].ID)
		}
		return nil
	})
}

func (t *thread) index(id string) int {
	return slices.IndexFunc(t.messages, func(m client.Message) bool { return m.ID == id })
}

// take brings the timeline in step with the thread as it is now.
func (t *thread) take(now client.Thread) {
	stays := map[string]bool{}
	for i := range now.Messages {
		m := &now.Messages[i]
		if m.ID == now.Root {
			m.Order = "" // first, wherever it stands in the chat
		} else if m.ReplyTo == now.Root { // a quote of the root would say nothing here
			m.ReplyTo, m.Quote = "", nil
		}
		m.Unread, m.Replies, stays[m.ID] = false, 0, true
	}
	t.root, t.messages = now.Root, now.Messages
	if !t.timeline.Loaded() {
		t.turnPage()
		return
	}
	for _, id := range t.timeline.IDs() {
		if !stays[id] {
			t.timeline.Apply(client.Change{Type: client.MessageDeleted, MessageID: id}, true)
		}
	}
	for _, m := range t.messages {
		t.timeline.Apply(client.Change{Type: client.MessageChanged, MessageID: m.ID, Message: &m}, true)
	}
}

// turnPage gives the timeline the page that it wants, if any.
func (t *thread) turnPage() {
	want, ok := t.timeline.Wants()
	if !ok {
		return
	}
	from, to := max(len(t.messages)-want.Limit, 0), len(t.messages)
	if want.Before != "" {
		to = max(t.index(want.Before), 0)
		from = max(to-want.Limit, 0)
	} else if want.After != "" {
		from = t.index(want.After) + 1
		to = min(from+want.Limit, len(t.messages))
	}
	t.timeline.Add(want, timeline.Page{Messages: t.messages[from:to], Older: from > 0, Newer: to < len(t.messages)})
}
