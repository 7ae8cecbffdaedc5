package history

import (
	"bytes"
	"slices"

	"github.com/godwit-im/godwit/client/internal/audit"
	"github.com/godwit-im/godwit/client/internal/search"
	"github.com/godwit-im/godwit/storage/profile"
)

// Derived reports whether the records of a table can be done without, or made again by the rules here.
func Derived(table string) bool {
	return search.Owns(table) || holdsLists(table) || slices.Contains([]string{
		string(places), string(docs), string(expiries), string(sequences), string(unread),
		string(activity), string(pinned), string(pins), string(totals), string(changes),
	}, table)
}

// HoldsMessages reports whether a table is that of the messages.
func HoldsMessages(table string) bool { return table == string(messages) }

// Discard removes a record that does not decrypt. The rules then mend what pointed to it.
func Discard(tx *profile.Tx, bad profile.Unreadable) {
	switch {
	case search.Owns(bad.Table):
		search.Reset(tx)
	case holdsLists(bad.Table):
		resetLists(tx)
	case bad.Table == string(changes): // whose cursors have no gaps
		changes.Put(tx, bad.Key, Change{Type: AccountChanged})
	default:
		profile.Table[struct{}](bad.Table).Delete(tx, bad.Key)
	}
}

// IndexRules check that every message and chat is found where it is looked for, and nothing else is.
func IndexRules() []audit.Rule {
	return []audit.Rule{
		audit.Only(places, func(tx *profile.Tx, key, place profile.Key) bool {
			m, ok := messages.Get(tx, place)
			return ok && bytes.Equal(tx.Blind(m.ID), key)
		}),
		audit.Each(docs, func(tx *profile.Tx, key, place profile.Key) func() {
			if m, ok := messages.Get(tx, place); ok && m.Doc == key.Last() {
				return nil
			}
			return func() {
				docs.Delete(tx, key)
				search.Drop(tx, key.Last())
			}
		}),
		audit.Only(expiries, func(tx *profile.Tx, key profile.Key, id string) bool {
			m, ok := Get(tx, id)
			return ok && bytes.Equal(m.expiryKey(tx), key)
		}),
		audit.Only(pins, func(tx *profile.Tx, key profile.Key, id string) bool {
			m, _ := Get(tx, id)
			return m.Pin.On && bytes.Equal(m.pinKey(tx, m.Place), key)
		}),
		audit.Each(messages, checkMessage),
		audit.Only(activity, func(tx *profile.Tx, key profile.Key, id string) bool {
			chat, ok := GetChat(tx, id)
			return ok && chat.Activity == key.Last()
		}),
		audit.Only(pinned, func(tx *profile.Tx, key profile.Key, id string) bool {
			chat, _ := GetChat(tx, id)
			return chat.Prefs.Pinned && chat.Number == key.Last()
		}),
		audit.Each(chats, checkListed),
	}
}

func checkMessage(tx *profile.Tx, place profile.Key, m Message) func() {
	if places.Has(tx, tx.Blind(m.ID)) && (m.Doc == 0 || docs.Has(tx, profile.Number(m.Doc))) &&
		(m.ExpiresAt.IsZero() || expiries.Has(tx, m.expiryKey(tx))) && (!m.Pin.On || pins.Has(tx, m.pinKey(tx, place))) {
		return nil
	}
	return func() {
		places.Put(tx, tx.Blind(m.ID), place)
		indexPin(tx, m, place)
		if m.Doc > 0 {
			docs.Put(tx, profile.Number(m.Doc), place)
			search.Drop(tx, m.Doc)
		}
		if !m.ExpiresAt.IsZero() {
			expiries.Put(tx, m.expiryKey(tx), m.ID)
		}
	}
}

func checkListed(tx *profile.Tx, _ profile.Key, chat Chat) func() {
	if activity.Has(tx, profile.Number(chat.Activity)) && (!chat.Prefs.Pinned || pinned.Has(tx, profile.Number(chat.Number))) {
		return nil
	}
	return func() {
		activity.Put(tx, profile.Number(chat.Activity), chat.ID)
		if chat.Prefs.Pinned {
			pinned.Put(tx, profile.Number(chat.Number), chat.ID)
		}
		Log(tx, Change{Type: ChatChanged, Chat: chat.ID})
	}
}

// UnreadRules check the marks against the messages, each chat's counts against its marks, and the
// totals against the chats.
func UnreadRules() []audit.Rule {
	return []audit.Rule{
		audit.Only(unread, func(tx *profile.Tx, place profile.Key, _ bool) bool {
			m, ok := messages.Get(tx, place)
			m.Unread = true
			return ok && m.counts()
		}),
		audit.Each(chats, checkCounts),
		audit.Sum(totals, func(tx *profile.Tx) (t Totals) {
			for _, chat := range chats.Scan(tx, profile.Range{}) {
				t.Unread, t.UnreadChats = t.Unread+chat.Unread, t.UnreadChats+one(chat.Unread > 0)
			}
			for _, request := range requests.Scan(tx, profile.Range{}) {
				t.Requests += one(request.Incoming)
			}
			return t
		}),
	}
}

func checkCounts(tx *profile.Tx, _ profile.Key, chat Chat) func() {
	var marks, mentions int
	for _, mention := range unread.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number)}) {
		marks, mentions = marks+1, mentions+one(mention)
	}
	if chat.Unread == marks && chat.Mentions == mentions {
		return nil
	}
	return func() {
		chat.Unread, chat.Mentions = marks, mentions
		chat.save(tx)
		Log(tx, Change{Type: ChatChanged, Chat: chat.ID})
	}
}
