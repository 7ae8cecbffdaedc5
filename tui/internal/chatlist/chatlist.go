// Package chatlist is the pane that lists the conversations.
//
// Bubbles' list is not used: it turns whole pages, and this one scrolls by the chat.
package chatlist

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Requests stands for the row of requests wherever a chat's ID does.
const Requests = "requests"

// List holds the chats: pinned ones, then the others, then archived ones, each newest first.
type List struct {
	Chats  []client.Chat
	Unread int // the sum over those that are not muted

	Incoming, Outgoing int // open requests

	found int      // the last chat that was looked up, which is nearly always the next one too
	top   int      // the first chat in view
	ids   []string // what each line of the last view stands for
}

// Find returns the chat with this ID, or nil.
func (l *List) Find(id string) *client.Chat {
	if i := l.index(id); i >= 0 {
		return &l.Chats[i]
	}
	return nil
}

func (l *List) index(id string) int {
	if l.found < len(l.Chats) && l.Chats[l.found].ID == id {
		return l.found
	}
	for i := range l.Chats {
		if l.Chats[i].ID == id {
			l.found = i
			return i
		}
	}
	return -1
}

// Set replaces the chats. Drafts are the screen's to change, so those of chats
// that are already listed are kept, here and in [List.Put].
func (l *List) Set(chats []client.Chat) {
	drafts := make(map[string]client.Draft, len(l.Chats))
	for _, c := range l.Chats {
		drafts[c.ID] = c.Draft
	}
	l.Chats, l.Unread = chats, 0
	for i, c := range chats {
		if draft, ok := drafts[c.ID]; ok {
			chats[i].Draft = draft
		}
		l.Unread += Unmuted(c)
	}
	slices.SortStableFunc(chats, order)
}

// Unmuted counts the unread messages of a chat that is not muted.
func Unmuted(c client.Chat) int {
	if c.Muted {
		return 0
	}
	return c.Unread
}

func order(a, b client.Chat) int {
	rank := func(c client.Chat) int {
		switch {
		case c.Archived:
			return 2
		case c.Pinned:
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), b.ActiveAt.Compare(a.ActiveAt))
}

// shown leaves the archived chats out, unless the one with this ID is among them.
func (l *List) shown(id string) []client.Chat {
	n := len(l.Chats)
	for ; n > 0 && l.Chats[n-1].Archived; n-- {
		if l.Chats[n-1].ID == id {
			return l.Chats
		}
	}
	return l.Chats[:n]
}

// Put adds or replaces a chat.
func (l *List) Put(c client.Chat) {
	l.Unread += Unmuted(c)
	if old := l.Find(c.ID); old != nil {
		c.Draft = old.Draft
		if order(c, *old) == 0 {
			l.Unread -= Unmuted(*old)
			*old = c
			return
		}
		l.Remove(c.ID)
	}
	i, _ := slices.BinarySearchFunc(l.Chats, c, order)
	l.Chats = slices.Insert(l.Chats, i, c)
}

// Remove takes a chat off the list.
func (l *List) Remove(id string) {
	if i := l.index(id); i >= 0 {
		l.Unread -= Unmuted(l.Chats[i])
		l.Chats = slices.Delete(l.Chats, i, i+1)
	}
}

// Step returns the row that is by rows from id's, stopping at either end.
func (l *List) Step(id string, by int) string {
	i := l.index(id) + by
	if i < 0 && l.Incoming+l.Outgoing > 0 || len(l.Chats) == 0 {
		return Requests
	}
	return l.Chats[max(min(i, len(l.Chats)-1), 0)].ID
}

// NextUnread returns the chat, other than this one, that most wants reading: one
// with a mention, else the one that has waited longest. It is "" if there is none.
func (l *List) NextUnread(id string) (next string) {
	for _, c := range slices.Backward(l.Chats) {
		switch {
		case Unmuted(c) == 0 || c.ID == id:
		case c.Mentioned:
			return c.ID
		case next == "":
			next = c.ID
		}
	}
	return next
}

// Scroll moves the view by chats.
func (l *List) Scroll(by int) { l.top += by }

// At returns what is on a line of the last view, or "".
func (l *List) At(y int) string {
	if y < 0 || y >= len(l.ids) {
		return ""
	}
	return l.ids[y]
}

// Look says how to draw the list.
type Look struct {
	Theme         *theme.Theme
	Width, Height int
	Now           words.Now
	Open          string // the chat beside the list
	Cursor        string // the row that is marked
	Focused       bool
	Reveal        bool // scroll to the cursor
}

// Lines draws exactly look.Height lines of look.Width.
func (l *List) Lines(look Look) []string {
	th := look.Theme
	lines := make([]string, 0, look.Height)
	l.ids = l.ids[:0]
	add := func(id, left, right string) {
		line := cells.Spread(left, right, look.Width-2) + " "
		switch {
		case id == look.Cursor && look.Focused:
			line = th.Selected.Under(th.Title.Render("▶") + line)
		case id == look.Cursor:
			line = th.Selected.Under(th.Accent.Render("▌") + line)
		default:
			line = " " + line
		}
		lines, l.ids = append(lines, line), append(l.ids, id)
	}
	if l.Incoming > 0 {
		add(Requests, th.Strong.Render("Requests"), badge(th, l.Incoming))
	} else if l.Outgoing > 0 {
		add(Requests, th.Text.Render("Requests"), th.Dim.Render(strconv.Itoa(l.Outgoing)+" sent"))
	}
	if len(lines) > 0 && look.Height > 8 {
		add("", "", "")
	}

	chats := l.shown(look.Open)
	room := max((look.Height-len(lines))/2, 1)
	if i := l.index(look.Cursor); look.Reveal && i >= 0 {
		l.top = cells.Window(l.top, i, i, len(chats), room)
	}
	l.top = max(min(l.top, len(chats)-room), 0)
	for _, c := range chats[l.top:min(l.top+room+1, len(chats))] {
		name, right := th.Text, ""
		switch {
		case c.Mentioned && c.Unread > 0:
			name, right = th.Strong, th.Warn.Render("@ ")+badge(th, c.Unread)
		case c.Muted && c.Unread > 0:
			right = th.Dim.Render(strconv.Itoa(c.Unread) + " ")
		case c.Unread > 0:
			name, right = th.Strong, badge(th, c.Unread)
		case c.Last != nil:
			right = th.Dim.Render(words.Brief(c.ActiveAt, look.Now))
		}
		add(c.ID, name.Render(words.ChatName(c)), right)
		look.Focused = look.Focused && c.ID != look.Cursor // the arrow marks only the first line
		add(c.ID, " "+preview(th, c, c.ID == look.Open), th.Dim.Render(words.Flag(c)))
	}
	if hidden := len(l.Chats) - len(chats); hidden > 0 {
		add("", "", "")
		add(l.Chats[len(chats)].ID, th.Dim.Render(strconv.Itoa(hidden)+" archived"), "")
	}
	for len(lines) < look.Height {
		lines = append(lines, cells.Blank(look.Width))
	}
	return lines[:look.Height]
}

func badge(th *theme.Theme, n int) string { return th.Badge.Render(" " + strconv.Itoa(n) + " ") }

func preview(th *theme.Theme, c client.Chat, open bool) string {
	m := c.Last
	switch {
	case c.Draft.Text != "" && !open:
		return th.Warn.Render("Draft: ") + th.Dim.Render(words.Gist(c.Draft.Text))
	case m == nil:
		return th.Dim.Render("No messages yet")
	case m.Text == "" && len(m.Files) > 0:
		return th.Dim.Render("▤ " + words.Gist(m.Files[0].Name))
	case m.Blocked:
		return th.Dim.Render("Blocked message")
	case m.Waiting:
		return th.Dim.Render("Waiting for a key")
	case m.State == client.Failed:
		return th.Bad.Render("✗ ") + th.Dim.Render(words.Gist(m.Text))
	case m.Notice == "" && !c.Self && (m.Mine || c.Kind == client.Group):
		return th.Dim.Render(words.Sender(m.Name, m.Mine) + ": " + words.Gist(m.Text))
	}
	return th.Dim.Render(words.Gist(m.Text))
}
