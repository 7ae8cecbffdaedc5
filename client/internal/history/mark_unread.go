package history

import (
	"iter"
	"slices"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// couldCount reports whether a message would be counted if it were unread.
func (m Message) couldCount(blocked func(protocol.AccountID) bool) bool {
	m.Unread, m.Blocked = true, false
	return m.counts() && !blocked(m.From)
}

// MarkUnread marks other people's messages as unread, from one on, and reports whether there are any.
func MarkUnread(tx *profile.Tx, from Message, blocked func(protocol.AccountID) bool) (found bool) {
	chat, _ := GetChat(tx, from.Chat)
	changed := false
	mark := func(place profile.Key, m Message) {
		if m.couldCount(blocked) {
			found = true
			changed = chat.recount(tx, place, true, m.Mention) || changed
		}
	}
	mark(from.Place, from)
	for place, m := range messages.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number), Beyond: from.Place}) {
		mark(place, m)
	}
	if changed {
		chat.save(tx)
		Log(tx, Change{Type: ChatChanged, Chat: chat.ID})
	}
	return found
}

// LastReceived returns the newest message that can be unread, if that is among a chat's last entries.
func LastReceived(tx *profile.Tx, chat Chat, blocked func(protocol.AccountID) bool) (Message, bool) {
	const pageSize, maxPages = 20, 50
	var before profile.Key
	for range maxPages {
		page := Page(tx, chat, before, false, pageSize)
		for _, m := range slices.Backward(page) {
			if m.couldCount(blocked) {
				return m, true
			}
		}
		if len(page) < pageSize {
			break
		}
		before = page[0].Place
	}
	return Message{}, false
}

// LastUnread returns a chat's newest unread message.
func LastUnread(tx *profile.Tx, chat Chat) (Message, bool) {
	place := unread.FirstKey(tx, profile.Range{Prefix: profile.Number(chat.Number), Reverse: true})
	if place == nil {
		return Message{}, false
	}
	m, ok := messages.Get(tx, place)
	return m.at(tx, place), ok
}

// LastUnreadOfEach yields the newest unread message of each chat that has any. The loop may mark them.
func LastUnreadOfEach(tx *profile.Tx) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for r := (profile.Range{Reverse: true}); ; {
			place := unread.FirstKey(tx, r)
			if place == nil {
				return
			}
			if m, ok := messages.Get(tx, place); ok && !yield(m.at(tx, place)) {
				return
			}
			r.Beyond = place[:8]
		}
	}
}
