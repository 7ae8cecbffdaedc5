package chatlist

import (
	"cmp"

	"github.com/godwit-im/godwit/client"
)

// Neighbour returns the chat above (-1) or below (1) the open one, going round at the ends. It
// passes over the archived ones, unless the open one is among them.
func (l *List) Neighbour(id string, step int) string {
	n, at, open := len(l.Chats), l.index(id), cmp.Or(l.Find(id), &client.Chat{})
	for range n {
		at = (at + step + n) % n
		if !l.Chats[at].Archived || open.Archived {
			return l.Chats[at].ID
		}
	}
	return id
}

// Numbered returns the chat at a place, from 1, in the list as it is shown while one is open, or "".
func (l *List) Numbered(open string, number int) string {
	if chats, _ := l.shown(open); number >= 1 && number <= len(chats) {
		return chats[number-1].ID
	}
	return ""
}
