package client

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// folds reports whether a chat hides what an account says. A direct chat holds nothing from after a block.
func folds(tx *profile.Tx, chat history.Chat, from protocol.AccountID) bool {
	return chat.Kind != history.Direct && from != "" && contacts.Get(tx, from).Blocked
}

// folded returns a blocked person's message without anything that it says.
func (o *owner) folded(tx *profile.Tx, chat history.Chat, m history.Message) Message {
	message := o.wholeMessage(tx, chat, history.Message{
		ID: m.ID, Chat: m.Chat, Place: m.Place, From: m.From, Name: m.Name, SentAt: m.SentAt, ExpiresAt: m.ExpiresAt, Unread: m.Unread,
	})
	message.Blocked = true
	message.Can = slices.DeleteFunc(o.messageAbilities(chat, m), func(a Ability) bool { return a == CanReply || a == CanReact || a == CanEdit })
	return message
}

// lastShown returns a chat's last entry that is not folded. Behind a long run of those, it is the very last.
func lastShown(tx *profile.Tx, chat history.Chat) []history.Message {
	const lookBack = 100
	last := history.Page(tx, chat, nil, false, 1)
	if len(last) == 0 || !folds(tx, chat, last[0].From) {
		return last
	}
	for _, m := range slices.Backward(history.Page(tx, chat, last[0].Place, false, lookBack)) {
		if !folds(tx, chat, m.From) {
			return []history.Message{m}
		}
	}
	return last
}
