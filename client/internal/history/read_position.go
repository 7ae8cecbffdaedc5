package history

import "github.com/godwit-im/godwit/storage/profile"

// LastUnread returns the ID of the last message that [MarkRead] would mark, or "" if there is none.
// Unlike a notice or a queued message, that is one which the account's other devices get too.
func LastUnread(tx *profile.Tx, through Message) string {
	if through.Unread {
		return through.ID
	}
	chat, _ := GetChat(tx, through.Chat)
	place, _ := unread.First(tx, profile.Range{Prefix: profile.Number(chat.Number), Beyond: through.Place, Reverse: true})
	if place == nil {
		return ""
	}
	m, _ := messages.Get(tx, place)
	return m.ID
}
