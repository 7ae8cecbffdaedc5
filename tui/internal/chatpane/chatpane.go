// Package chatpane is the open chat above the composer: its header, banners and timeline. It reads
// the pages and pictures that the timeline asks for.
package chatpane

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/picture"
	"github.com/godwit-im/godwit/tui/internal/rooms"
	"github.com/godwit-im/godwit/tui/internal/table"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Model is the pane.
type Model struct {
	// FirstRun adds advice for a newcomer, and Hint is a line that stays above the chat.
	FirstRun bool
	Hint     string

	ui        *ui.Context
	table     *table.Table
	timelines map[string]*timeline.Timeline // the open chat's, and those left scrolled up
	casts     map[string]cast               // by chat
	roomReads int                           // counts those begun, so that only the last is taken
	decoding  bool                          // a picture
	fetching  bool                          // older posts
	offering  bool                          // to stay online
}

// New returns a pane with no messages.
func New(c *ui.Context, t *table.Table) *Model {
	return &Model{ui: c, table: t, timelines: map[string]*timeline.Timeline{}, casts: map[string]cast{}}
}

// Timeline returns the open chat's.
func (m *Model) Timeline() *timeline.Timeline {
	t := m.timelines[m.ui.Open]
	if t == nil {
		t = new(timeline.Timeline)
		m.timelines[m.ui.Open] = t
	}
	return t
}

// Leave is called before another chat opens. It keeps the place in this one if that is scrolled up.
func (m *Model) Leave() {
	if t := m.Timeline(); t.Following() {
		delete(m.timelines, m.ui.Open)
	} else {
		t.Deselect()
	}
}

// JumpTo has the open chat show a message, selected.
func (m *Model) JumpTo(id string) { m.timelines[m.ui.Open] = timeline.At(id) }

// Forget has a chat's messages read again.
func (m *Model) Forget(chat string) { delete(m.timelines, chat) }

// ForgetAll is [Model.Forget] for every chat.
func (m *Model) ForgetAll() { clear(m.timelines) }

// LoadRoom reads the open chat's group or channel. On a failure its actions are simply not on offer.
func (m *Model) LoadRoom() tea.Cmd {
	chat, open := m.ui.Chat(), m.table.Rooms
	if open.ID() != chat.ID {
		open.Room = rooms.Room{}
	}
	m.roomReads++
	mine := m.roomReads
	read := func(ctx context.Context) (rooms.Room, error) { return rooms.Read(ctx, m.ui.Env.Client, chat) }
	return ui.Call(m.ui.Loop.Ctx, read, func(room rooms.Room, err error) tea.Cmd {
		if err == nil && mine == m.roomReads {
			open.Room = room
		}
		return m.offerStaying()
	})
}

// offerStaying puts up the banner about staying online, if this is the one time for it.
func (m *Model) offerStaying() tea.Cmd {
	if !m.table.Staying.OfferIsDue() {
		return nil
	}
	first := func(context.Context) (bool, error) { return m.ui.Env.Service.FirstOffer(), nil }
	return ui.Call(m.ui.Loop.Ctx, first, func(first bool, _ error) tea.Cmd {
		m.offering = first
		return nil
	})
}

// Apply takes a change to any chat's messages. watched says whether the user is looking at that chat.
func (m *Model) Apply(change client.Change, watched bool) tea.Cmd {
	t := m.timelines[change.Chat]
	if t == nil || change.MessageID == "" && !change.Merged {
		return nil
	}
	var cmds []tea.Cmd
	for _, rows := range t.TakeStalePictures(change) {
		cmds = append(cmds, term.Write(picture.KittyDelete(rows)))
	}
	t.Apply(change, watched)
	return tea.Batch(cmds...)
}

// TagSender tells a contact from their namesakes in a chat that they may share.
func (m *Model) TagSender(message *client.Message) {
	if message == nil || message.From == message.Chat {
		return
	}
	if own := m.ui.Chats.Find(message.From); own != nil && own.Tag != "" {
		message.Name = words.Tagged(message.Name, own.Tag)
	}
}

// AfterLayout marks what is in view as read, and reads what the timeline will need next. A picture
// may take width and height.
func (m *Model) AfterLayout(watched bool, width, height int) tea.Cmd {
	t := m.Timeline()
	var cmds []tea.Cmd
	if watched {
		if id := t.Seen(); id != "" {
			cmds = append(cmds, m.ui.Write(action.With(m.ui.Env.Client.MarkRead, id)))
		}
	}
	if want, ok := t.Wants(); ok {
		cmds = append(cmds, m.readPage(t, want))
	}
	return tea.Batch(append(cmds, m.fetchOlder(t), m.DrawPicture(t, width, height))...)
}
