package client

import (
	"context"
	"time"
)

// ChatKind tells direct chats, groups and channels apart.
type ChatKind string

// The kinds of chat.
const (
	Direct  ChatKind = "direct"
	Group   ChatKind = "group"
	Channel ChatKind = "channel"
)

// Chat is one conversation.
type Chat struct {
	// ID is the other account's for a direct chat, and the user's own for the notes to self.
	ID   string
	Kind ChatKind
	Name string
	// Tag is as in [Contact].
	Tag string
	// Self marks the notes to self, which every profile has.
	Self bool
	// Unread counts other people's messages not yet read. Mentioned is set if one names the user.
	Unread    int
	Mentioned bool
	// Last is the newest message or notice, or nil.
	Last *Message
	// ActiveAt is when something last arrived here or was written. Chats sort by it.
	ActiveAt time.Time
	// Note is a lasting remark on the chat's state, such as that a request is not accepted yet.
	Note string
	// Verified is as in [Contact].
	Verified bool
	// ReadOnly is set when nothing can be sent; Note says why.
	ReadOnly bool
	Draft    Draft
	// ForwardSecret is set if every device in this direct chat has the ratchet.
	ForwardSecret bool
	// Muted, Pinned and Archived are set by [Client.Organize].
	Muted, Pinned, Archived bool
	// DisappearAfter is how many seconds new messages are kept, or 0 for ever.
	DisappearAfter int64
	// Can says what the user can do with it, whatever their role there.
	Can Abilities
}

// Draft is an unsent message.
type Draft struct {
	Text    string
	ReplyTo string
}

// Unread is the sum of what waits to be read.
type Unread struct {
	Total    int // messages
	Chats    int // chats that have any
	Requests int // incoming requests
}

// Chats lists the conversations, pinned ones first and then newest first: at most limit of them, or
// all if limit is 0. Archived ones are included.
func (c *Client) Chats(ctx context.Context, limit int) ([]Chat, error) {
	return call(ctx, c, chatsOp, limit)
}

// Chat returns one conversation by its ID.
func (c *Client) Chat(ctx context.Context, id string) (Chat, error) { return call(ctx, c, chatOp, id) }

// FindChat returns the ID of the chat that a user means by name: an ID, "self", an alias, or the
// name first seen, in any letter case. A name that its owner took later never matches.
func (c *Client) FindChat(ctx context.Context, name string) (string, error) {
	return call(ctx, c, findChatOp, name)
}

// Unread returns the unread counts.
func (c *Client) Unread(ctx context.Context) (Unread, error) { return call(ctx, c, unreadOp, none{}) }

// MarkRead marks a message, and all before it in its chat, as read. It never goes back.
func (c *Client) MarkRead(ctx context.Context, messageID string) error {
	return do(ctx, c, markReadOp, messageID)
}

// Organizing changes how a chat is shown. A nil field stays as it is.
type Organizing struct {
	// Muted asks for no notifications. Unread counts stay exact.
	Muted *bool
	// Pinned keeps the chat at the top of the list.
	Pinned *bool
	// Archived asks to hide the chat, until a message arrives while it is not muted.
	Archived *bool
}

// Organize mutes, pins or archives a chat, or undoes that. Nobody else is told.
func (c *Client) Organize(ctx context.Context, chat string, change Organizing) error {
	return do(ctx, c, organizeOp, organizeParams{chat, change})
}

type organizeParams struct {
	Chat   string
	Change Organizing
}

// ReadReceipts reports whether [Client.MarkRead] tells the sender, in direct chats. It is off at first.
func (c *Client) ReadReceipts(ctx context.Context) (bool, error) {
	return call(ctx, c, receiptsOp, none{})
}

// SetReadReceipts changes [Client.ReadReceipts] on this device.
func (c *Client) SetReadReceipts(ctx context.Context, on bool) error {
	return do(ctx, c, setReceiptsOp, on)
}

// SaveDraft stores a chat's draft; an empty one removes it. It is no [Change].
func (c *Client) SaveDraft(ctx context.Context, chat string, draft Draft) error {
	return do(ctx, c, draftOp, draftParams{chat, draft})
}

type draftParams struct {
	Chat  string
	Draft Draft
}
