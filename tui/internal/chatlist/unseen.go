package chatlist

import (
	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Unseen sums up unread chats that lie out of sight. The open chat and muted ones do not count.
type Unseen struct {
	Chats     int
	Mentioned bool

	first string // where a click leads: to a mention, if there is one
}

func (u *Unseen) add(c *client.Chat, open string) {
	if c.Unread == 0 || c.Muted || c.ID == open {
		return
	}
	if u.Chats == 0 || c.Mentioned && !u.Mentioned {
		u.first, u.Mentioned = c.ID, c.Mentioned
	}
	u.Chats++
}

func unseenAmong(chats []*client.Chat, open string) (u Unseen) {
	for _, c := range chats {
		u.add(c, open)
	}
	return u
}

// Elsewhere returns what is unread outside the open chat.
func (l *List) Elsewhere(open string) (u Unseen) {
	for i := range l.Chats {
		u.add(&l.Chats[i], open)
	}
	return u
}

// Above returns what lies above the last view. Its place is the line over the list.
func (l *List) Above() Unseen { return l.above }

// Label draws the count after a sign for the direction, or nothing if there is nothing to count.
func (u Unseen) Label(th *theme.Theme, sign string) string {
	if u.Chats == 0 {
		return ""
	}
	label := th.Title.Render(sign + words.Count(u.Chats, "unread chat"))
	if u.Mentioned {
		label = th.Mention.Render("@") + " " + label
	}
	return label
}
