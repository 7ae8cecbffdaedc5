package client

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var errNothingToMark = fault.New(fault.NotAllowed, "only other people's messages can be unread, and there are none to mark")

func blockedIn(tx *profile.Tx) func(protocol.AccountID) bool {
	return func(who protocol.AccountID) bool { return contacts.Get(tx, who).Blocked }
}

// MarkUnread marks other people's messages in a chat as unread, from this one on. It is a reminder on
// this device: nobody is told, nothing notifies, and reading on in the chat on any device ends it.
func (c *Client) MarkUnread(ctx context.Context, messageID string) error {
	return do(ctx, c, markUnreadOp, messageID)
}

var markUnreadOp = defineDo("unread.from", func(o *owner, _ context.Context, id string) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		m, ok := history.Get(tx, id)
		if !ok {
			return history.ErrNoMessage
		}
		if !history.MarkUnread(tx, m, blockedIn(tx)) {
			return errNothingToMark
		}
		return nil
	})
})

// MarkChatUnread is [Client.MarkUnread] from the last message that somebody else wrote in a chat.
func (c *Client) MarkChatUnread(ctx context.Context, chat string) error {
	return do(ctx, c, markChatUnreadOp, chat)
}

var markChatUnreadOp = defineDo("chat.unread", func(o *owner, _ context.Context, id string) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		chat, ok := history.GetChat(tx, id)
		if !ok {
			return history.ErrNoChat
		}
		m, ok := history.LastReceived(tx, chat, blockedIn(tx))
		if !ok {
			return errNothingToMark
		}
		history.MarkUnread(tx, m, blockedIn(tx))
		return nil
	})
})

// MarkChatRead marks all of a chat as read, on every device. It sends no receipt, as nothing was seen.
func (c *Client) MarkChatRead(ctx context.Context, chat string) error {
	return do(ctx, c, markChatReadOp, chat)
}

var markChatReadOp = defineDo("chat.read", func(o *owner, _ context.Context, id string) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		chat, ok := history.GetChat(tx, id)
		if !ok {
			return history.ErrNoChat
		}
		if m, ok := history.LastUnread(tx, chat); ok {
			o.Settings.MarkRead(tx, m)
		}
		return nil
	})
})

// MarkAllRead is [Client.MarkChatRead] for every chat. It returns the IDs of those that were unread.
func (c *Client) MarkAllRead(ctx context.Context) ([]string, error) {
	return call(ctx, c, markAllReadOp, none{})
}

var markAllReadOp = define("read.all", func(o *owner, _ context.Context, _ none) (chats []string, err error) {
	err = o.Store.Update(func(tx *profile.Tx) error {
		chats = nil
		for m := range history.LastUnreadOfEach(tx) {
			o.Settings.MarkRead(tx, m)
			chats = append(chats, m.Chat)
		}
		return nil
	})
	return chats, err
})

// FirstSince returns a chat's first message or notice from a time on, or [CodeNotFound]. The zero
// time gives the first that is stored. Its cost does not grow with the chat.
func (c *Client) FirstSince(ctx context.Context, chat string, since time.Time) (Message, error) {
	return call(ctx, c, firstSinceOp, sinceParams{chat, since})
}

var firstSinceOp = define("messages.since", func(o *owner, _ context.Context, p sinceParams) (Message, error) {
	return core.View(o.Store, func(tx *profile.Tx) (Message, error) {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return Message{}, history.ErrNoChat
		}
		m, ok := history.FirstSince(tx, chat, p.Since)
		if !ok {
			return Message{}, fault.New(fault.NotFound, "this chat has nothing from that date on")
		}
		return o.show.messageOf(tx, chat, m), nil
	})
})

type sinceParams struct {
	Chat  string
	Since time.Time
}
