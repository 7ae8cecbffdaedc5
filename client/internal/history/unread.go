package history

import (
	"bytes"

	"github.com/godwit-im/godwit/storage/profile"
)

// unread holds the place of every unread message, and whether it mentions the user.
const unread = profile.Table[bool]("unread")

func (m Message) counts() bool {
	return m.Unread && !m.Mine && m.Notice == "" && !m.Waiting && !m.Blocked
}

// recount makes the counts agree with whether the message at place is unread. It reports whether
// that changed the chat, which the caller then saves.
func (c *Chat) recount(tx *profile.Tx, place profile.Key, isUnread, mention bool) bool {
	mentioned, was := unread.Get(tx, place)
	if was == isUnread && (!was || mentioned == mention) {
		return false
	}
	if isUnread {
		unread.Put(tx, place, mention)
	} else {
		unread.Delete(tx, place)
	}
	c.count(tx, one(isUnread)-one(was), one(isUnread && mention)-one(mentioned))
	return true
}

func (c *Chat) count(tx *profile.Tx, messages, mentions int) {
	had := c.Unread > 0
	c.Unread += messages
	c.Mentions += mentions
	totals.Edit(tx, func(t *Totals) {
		t.Unread += messages
		t.UnreadChats += one(c.Unread > 0) - one(had)
	})
}

func one(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// MarkRead marks a message and all before it as read, and reports whether any was unread.
func MarkRead(tx *profile.Tx, through Message) bool {
	chat, _ := GetChat(tx, through.Chat)
	var read, mentions int
	for place, mention := range unread.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number)}) {
		if bytes.Compare(place, through.Place) > 0 {
			break
		}
		unread.Delete(tx, place)
		read, mentions = read+1, mentions+one(mention)
	}
	if read == 0 {
		return false
	}
	chat.count(tx, -read, -mentions)
	chat.save(tx)
	Log(tx, Change{Type: ChatChanged, Chat: chat.ID})
	return true
}

// GetTotals returns the counts over the whole profile.
func GetTotals(tx *profile.Tx) Totals {
	t, _ := totals.Get(tx)
	return t
}
