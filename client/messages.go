package client

import (
	"context"
	"time"
)

// Message is one entry in a chat: something said, or a notice. Its texts are other people's, and
// unsafe to print as they are.
type Message struct {
	// ID is unique in the profile, and the same on all of the account's devices.
	ID   string
	Chat string
	// Order sorts a chat's entries, compared as strings. It may change when a host accepts one.
	Order string
	// From is the sender's account, and Name what it is called here. Mine marks the user's own.
	From, Name string
	Mine       bool
	Text       string
	Markdown   bool
	// SentAt is by the sender's clock.
	SentAt time.Time
	// ReplyTo is the ID of the message answered, and Quote that message if it is stored here.
	ReplyTo string
	Quote   *Quote
	// Notice is set for a line from Godwit itself. Text then says what happened.
	Notice Notice
	// Unread and Mention are as counted in [Chat].
	Unread, Mention bool
	Edited          bool
	// Waiting marks a group message whose key has not arrived. Text fills in later.
	Waiting bool
	// Blocked marks what a blocked person has written in a group or a channel. All that it says is
	// left out until they are unblocked.
	Blocked bool
	// Files are what the sender attached.
	Files []File
	// ForwardSecret is set if it travelled inside the ratchet.
	ForwardSecret bool
	Reactions     []Reaction
	// Seen is set on the user's own message once the other person's read receipt has come.
	Seen bool
	// ExpiresAt is when the message disappears from this device. It is zero for one that stays.
	ExpiresAt time.Time
	// Can says what the user can do with it.
	Can Abilities
	// Receipt is set for messages sent from this device.
	Receipt
}

// Reaction is one emoji on a message, with everyone who chose it.
type Reaction struct {
	Emoji string
	Names []string
	// Mine is set if the user is one of them.
	Mine bool
}

// Quote is the start of a message that another answers.
type Quote struct {
	Name, Text string
	Mine       bool
}

// Notice is the kind of a line that Godwit adds to a chat.
type Notice string

// The kinds of notice. More may be added.
const (
	NoticeEvent     Notice = "event"     // something happened, such as a member joining
	NoticeGap       Notice = "gap"       // messages expired on a relay before they were fetched
	NoticeDevice    Notice = "device"    // the contact has a new device
	NoticeReconnect Notice = "reconnect" // the contact asks to reconnect; [Client.Accept] with the chat's ID answers
)

// Page selects part of a chat. With neither Before nor After it is the newest part.
type Page struct {
	// Before and After are message IDs, and are not themselves included.
	Before, After string
	// Limit is the most entries to return; 0 means 50.
	Limit int
}

// Messages returns part of a chat, oldest first. Fewer than the limit means that there are no more.
func (c *Client) Messages(ctx context.Context, chat string, page Page) ([]Message, error) {
	return call(ctx, c, messagesOp, pageParams{chat, page})
}

type pageParams struct {
	Chat string
	Page Page
}

// Message returns one message by its ID.
func (c *Client) Message(ctx context.Context, id string) (Message, error) {
	return call(ctx, c, messageOp, id)
}
