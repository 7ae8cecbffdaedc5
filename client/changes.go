package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// Cursor is a position in the change log.
type Cursor uint64

// ChangeType says what a [Change] is about.
type ChangeType = history.ChangeType

// The types of change. More may be added.
const (
	MessageAdded   = history.MessageAdded   // "message": a new message or notice, the user's own included
	MessageChanged = history.MessageChanged // "update": its send state, text or order
	MessageDeleted = history.MessageDeleted // "delete"
	ChatChanged    = history.ChatChanged    // "chat": added, removed, read or renamed, or its members changed
	RequestChanged = history.RequestChanged // "request"
	ContactChanged = history.ContactChanged // "contact"
	AccountChanged = history.AccountChanged // "account"
	// Reset means that the cursor is no longer in the log: read everything afresh.
	Reset = history.Reset // "reset"
)

// Change says what changed. A change to a message also changes its chat's summary and the unread
// counts, with no entry of their own.
type Change struct {
	Cursor Cursor
	Type   ChangeType
	// Chat is the chat or the account concerned, if there is one.
	Chat string
	// MessageID is set for the three message types. Message is that message as it is now; it is nil
	// if it has been deleted since.
	MessageID string
	Message   *Message
	// Merged is set on a ChatChanged if the chat has gained messages from a backup or another device.
	// They have no changes of their own, and may stand anywhere in it.
	Merged bool
}

// Cursor returns the position of the latest change. Take it before reading what [Client.Changes]
// is to keep up to date.
func (c *Client) Cursor(ctx context.Context) (Cursor, error) { return call(ctx, c, cursorOp, none{}) }

var cursorOp = define("cursor", func(o *owner, _ context.Context, _ none) (Cursor, error) {
	cursor, err := profile.Read(o.Store, history.Cursor)
	return Cursor(cursor), err
})

// Changes returns the next changes after a cursor, in order, and waits if there are none.
func (c *Client) Changes(ctx context.Context, after Cursor) ([]Change, error) {
	return call(ctx, c, changesOp, after)
}

var changesOp = define("changes", func(o *owner, ctx context.Context, after Cursor) (list []Change, err error) {
	err = o.Committed.Until(ctx, func() (bool, error) {
		list, err = profile.Read(o.Store, func(tx *profile.Tx) []Change { return o.show.changesAfter(tx, after) })
		return len(list) > 0, err
	})
	return list, err
})

func (pr presenter) changesAfter(tx *profile.Tx, after Cursor) []Change {
	logged, ok := history.Changes(tx, uint64(after), 256)
	if !ok {
		return []Change{{Cursor: Cursor(history.Cursor(tx)), Type: Reset}}
	}
	list := make([]Change, len(logged))
	for i, c := range logged {
		list[i] = Change{Cursor: after + Cursor(i) + 1, Type: c.Type, Chat: c.Chat, MessageID: c.Message, Merged: c.Merged}
		if c.Message == "" {
			continue
		}
		if m, err := pr.messageByID(tx, c.Message); err == nil {
			list[i].Message = &m
		}
	}
	return list
}
