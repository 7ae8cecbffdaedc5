package chatlist

import (
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Look says how to draw the list.
type Look struct {
	Theme         *theme.Theme
	Width, Height int
	Now           words.Now
	Open          string // the chat beside the list
	Cursor        string // the row that is marked
	Focused       bool
	Reveal        bool // scroll to the cursor
	Compact       bool // one row a chat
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
	if len(lines) > 0 && look.Height > 8 && !look.Compact {
		add("", "", "")
	}

	chats, archived := l.shown(look.Open)
	rows := look.Height - len(lines)
	end, below := l.fit(chats, look, rows, archived)
	if below.Chats > 0 { // which takes a row to say
		end, below = l.fit(chats, look, rows-1, archived)
	}
	l.above = unseenAmong(chats[:l.top], look.Open)
	for _, c := range chats[l.top:end] {
		name, right := heading(look, c)
		if l.underTeam(c) {
			add(c.ID, "  "+name, right)
			continue
		}
		add(c.ID, name, right)
		if look.Compact {
			continue
		}
		look.Focused = look.Focused && c.ID != look.Cursor // the arrow marks only the first line
		add(c.ID, " "+preview(th, *c, c.ID == look.Open), th.Dim.Render(words.Flag(*c)))
	}
	if archived > 0 {
		add("", "", "")
		add(l.Chats[len(l.Chats)-archived].ID, th.Dim.Render(strconv.Itoa(archived)+" archived"), "")
	}
	for len(lines) < look.Height {
		lines = append(lines, cells.Blank(look.Width))
	}
	if below.Chats > 0 && look.Height > 1 {
		last := look.Height - 1
		lines[last] = cells.Fit(" "+below.Label(th, "↓ "), look.Width)
		l.ids = append(l.ids, make([]string, look.Height)...)[:look.Height]
		l.ids[last] = below.first
	}
	return lines[:look.Height]
}

// fit scrolls for a view of so many rows. It returns where that ends, and what is unread beyond it or archived.
func (l *List) fit(chats []*client.Chat, look Look, rows, archived int) (end int, below Unseen) {
	l.scrollTo(chats, look, rows)
	for end = l.top; end < len(chats) && rows > 0; end++ {
		rows -= l.height(chats[end], look)
	}
	below = unseenAmong(chats[end:], look.Open)
	for i := len(l.Chats) - archived; i < len(l.Chats); i++ {
		below.add(&l.Chats[i], look.Open)
	}
	return end, below
}

// scrollTo moves the view no further than it must to show the cursor, and to fill so many rows.
func (l *List) scrollTo(chats []*client.Chat, look Look, rows int) {
	topFor := func(last int) int { // the first chat of a view that ends with this one
		top := last + 1
		for left := rows; top > 0 && left >= l.height(chats[top-1], look); top-- {
			left -= l.height(chats[top-1], look)
		}
		return min(top, last)
	}
	if look.Reveal {
		if i := slices.IndexFunc(chats, func(c *client.Chat) bool { return c.ID == look.Cursor }); i >= 0 {
			l.top = min(max(l.top, topFor(i)), i)
		}
	}
	l.top = max(min(l.top, topFor(len(chats)-1)), 0)
}

func (l *List) height(c *client.Chat, look Look) int {
	if look.Compact || l.underTeam(c) {
		return 1
	}
	return 2
}

// heading returns a chat's name, and what stands at the right of it.
func heading(look Look, c *client.Chat) (name, right string) {
	th := look.Theme
	style := th.Text
	switch {
	case c.Mentioned && c.Unread > 0 && look.Compact:
		style, right = th.Strong, th.Mention.Render("@")+badge(th, c.Unread)
	case c.Mentioned && c.Unread > 0:
		style, right = th.Strong, th.Mention.Render("@")+" "+badge(th, c.Unread)
	case c.Muted && c.Unread > 0:
		right = th.Dim.Render(strconv.Itoa(c.Unread) + " ")
	case c.Unread > 0:
		style, right = th.Strong, badge(th, c.Unread)
	case look.Compact:
		right = note(th, c, c.ID == look.Open)
	case c.Last != nil && c.Team == "":
		right = th.Dim.Render(words.Brief(c.ActiveAt, look.Now))
	}
	return style.Render(words.ChatName(*c)), right
}

// note is what remains of a chat's second row in the compact layout.
func note(th *theme.Theme, c *client.Chat, open bool) string {
	switch {
	case c.Last != nil && c.Last.State == client.Failed:
		return th.Bad.Render("✗")
	case c.Draft.Text != "" && !open:
		return th.Warn.Render("draft")
	}
	flag, _, _ := strings.Cut(words.Flag(*c), " ")
	return th.Dim.Render(flag)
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
		return th.Bad.Render("✗ ") + th.Dim.Render(words.Gist(m.Preview()))
	case m.Notice == "" && !m.IsAction() && !c.Self && (m.Mine || c.Kind == client.Group):
		return th.Dim.Render(words.Sender(m.Name, m.Mine) + ": " + words.Gist(m.Preview()))
	}
	return th.Dim.Render(words.Gist(m.Preview()))
}
