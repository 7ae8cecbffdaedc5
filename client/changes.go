package client

import "context"

// Cursor is a position in the change log.
type Cursor uint64

// ChangeType says what a [Change] is about.
type ChangeType string

// The types of change. More may be added.
const (
	MessageAdded   ChangeType = "message" // a new message or notice, the user's own included
	MessageChanged ChangeType = "update"  // its send state, text or order
	MessageDeleted ChangeType = "delete"
	ChatChanged    ChangeType = "chat" // added, removed, read or renamed, or its members changed
	RequestChanged ChangeType = "request"
	ContactChanged ChangeType = "contact"
	AccountChanged ChangeType = "account"
	// Reset means that the cursor is no longer in the log: read everything afresh.
	Reset ChangeType = "reset"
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

// Changes returns the next changes after a cursor, in order, and waits if there are none.
func (c *Client) Changes(ctx context.Context, after Cursor) ([]Change, error) {
	return call(ctx, c, changesOp, after)
}
