// Package chatlist is the pane that lists the conversations.
//
// Bubbles' list is not used: it turns whole pages, and this one scrolls by the chat.
package chatlist

import (
	"slices"

	"github.com/godwit-im/godwit/client"
)

// Requests stands for the row of requests wherever a chat's ID does.
const Requests = "requests"

// List holds the chats: pinned ones, then the others, then archived ones, each newest first.
// A team's rooms follow it by name, and it is as new as the newest of them.
type List struct {
	Chats  []client.Chat
	Unread int // the sum over those that are not muted

	Incoming, Outgoing int // open requests

	teams map[string]place // where each team stands with its rooms

	found  int            // the last chat that was looked up, which is nearly always the next one too
	top    int            // the first chat in view
	inView []*client.Chat // reused by each view
	ids    []string       // what each line of the last view stands for
	above  Unseen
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
	l.sort()
}

// Unmuted counts the unread messages of a chat that is not muted.
func Unmuted(c client.Chat) int {
	if c.Muted {
		return 0
	}
	return c.Unread
}

// Put adds or replaces a chat.
func (l *List) Put(c client.Chat) {
	l.Unread += Unmuted(c)
	if old := l.Find(c.ID); old != nil {
		c.Draft = old.Draft
		if !inTeam(c) && !inTeam(*old) && l.order(c, *old) == 0 {
			l.Unread -= Unmuted(*old)
			*old = c
			return
		}
		l.take(c.ID)
	}
	i, _ := slices.BinarySearchFunc(l.Chats, c, l.order)
	l.Chats = slices.Insert(l.Chats, i, c)
	if inTeam(c) {
		l.sort()
	}
}

// Remove takes a chat off the list.
func (l *List) Remove(id string) {
	l.take(id)
	l.sort()
}

func (l *List) take(id string) {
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

// At returns what is on a line of the last view, or "". Line -1 is that of [List.Above].
func (l *List) At(y int) string {
	if y == -1 {
		return l.above.first
	}
	if y < 0 || y >= len(l.ids) {
		return ""
	}
	return l.ids[y]
}
