package client

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/sending"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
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
	// Replies counts those in the [Thread] that it starts. A reply to a reply counts at the root.
	Replies int
	// Notice is set for a line from Godwit itself. Text then says what happened.
	Notice Notice
	// Unread and Mention are as counted in [Chat].
	Unread, Mention bool
	Edited          bool
	// PassedOnBy is the account of the member who gave the user this earlier message of a group, if no
	// signature shows that it is From's. PassedOnByName is what that member is called here.
	PassedOnBy, PassedOnByName string
	// Pinned is set if it is among [Client.Pins].
	Pinned bool
	// Waiting marks a group message whose key has not arrived. Text fills in once a member who has it is online.
	Waiting bool
	// Blocked marks what a blocked person has written in a group or a channel. All that it says is
	// left out until they are unblocked.
	Blocked bool
	// Files are what the sender attached.
	Files []File
	// ForwardSecret is set if it travelled inside a ratchet, and PostQuantum if X-Wing had seeded that.
	ForwardSecret, PostQuantum bool
	Reactions                  []Reaction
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

// Quote is the start of the [Message.Preview] of a message that another answers.
type Quote struct {
	Name, Text string
	Mine       bool
}

// Notice is the kind of a line that Godwit adds to a chat.
type Notice = history.Notice

// The kinds of notice. More may be added.
const (
	NoticeEvent     = history.NoticeEvent     // "event": something happened, such as a member joining
	NoticeGap       = history.NoticeGap       // "gap": messages expired on a relay before they were fetched
	NoticeDevice    = history.NoticeDevice    // "device": the contact has a new device
	NoticeReconnect = history.NoticeReconnect // "reconnect": the contact asks to reconnect; [Client.Accept] with the chat's ID answers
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

var messagesOp = define("messages", func(o *owner, _ context.Context, p pageParams) ([]Message, error) {
	if p.Page.Limit < 0 || p.Page.Before != "" && p.Page.After != "" {
		return nil, &Error{Code: CodeBadInput, Message: "a page has a limit of 0 or more, and is before or after a message, not both"}
	}
	return core.View(o.Store, func(tx *profile.Tx) ([]Message, error) {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return nil, history.ErrNoChat
		}
		var edge history.Message
		if id := cmp.Or(p.Page.Before, p.Page.After); id != "" {
			edge, _ = history.Get(tx, id)
			if edge.Chat != chat.ID {
				return nil, history.ErrNoMessage
			}
		}
		page := history.Page(tx, chat, edge.Place, p.Page.After != "", cmp.Or(p.Page.Limit, 50))
		list := make([]Message, len(page))
		for i, m := range page {
			list[i] = o.show.messageOf(tx, chat, m)
		}
		return list, nil
	})
})

type pageParams struct {
	Chat string
	Page Page
}

// Message returns one message by its ID.
func (c *Client) Message(ctx context.Context, id string) (Message, error) {
	return call(ctx, c, messageOp, id)
}

var messageOp = define("message", func(o *owner, _ context.Context, id string) (Message, error) {
	return core.View(o.Store, func(tx *profile.Tx) (Message, error) { return o.show.messageByID(tx, id) })
})

// folds reports whether a chat hides what an account says. A direct chat holds nothing from after a block.
func folds(tx *profile.Tx, chat history.Chat, from protocol.AccountID) bool {
	return chat.Kind != history.Direct && from != "" && contacts.Get(tx, from).Blocked
}

// folded returns a blocked person's message without anything that it says.
func (pr presenter) folded(tx *profile.Tx, chat history.Chat, m history.Message) Message {
	message := pr.wholeMessage(tx, chat, history.Message{
		ID: m.ID, Chat: m.Chat, Place: m.Place, From: m.From, Name: m.Name, SentAt: m.SentAt, ExpiresAt: m.ExpiresAt, Unread: m.Unread,
	})
	message.Blocked, message.Pinned = true, history.IsPinned(tx, chat, m)
	message.Can = slices.DeleteFunc(pr.messageAbilities(chat, m), func(a Ability) bool { return a == CanReply || a == CanReact || a == CanEdit })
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

// quoteRunes is how much of an answered message is quoted.
const quoteRunes = 200

func (pr presenter) messageOf(tx *profile.Tx, chat history.Chat, m history.Message) Message {
	if m.Notice == "" && folds(tx, chat, m.From) {
		return pr.folded(tx, chat, m)
	}
	return pr.wholeMessage(tx, chat, m)
}

func (pr presenter) wholeMessage(tx *profile.Tx, chat history.Chat, m history.Message) Message {
	message := Message{
		ID: m.ID, Chat: m.Chat, Order: hex.EncodeToString(m.Place[8:]),
		From: string(m.From), Name: pr.senderName(tx, chat, m), Mine: m.Mine,
		Text: m.Text, Markdown: m.Markdown, SentAt: m.SentAt, ReplyTo: m.ReplyTo, Notice: m.Notice,
		Unread: m.Unread, Mention: m.Mention, Edited: m.Edited, Waiting: m.Waiting, Files: pr.filesOf(tx, m),
		Receipt: Receipt{State: m.State, Reason: m.Reason, MayHaveArrived: m.MayHaveArrived}, ForwardSecret: m.ForwardSecret, PostQuantum: m.PostQuantum,
		Reactions: pr.reactionsOf(tx, chat, m), Seen: m.Seen, ExpiresAt: m.ExpiresAt, Can: pr.messageAbilities(chat, m),
	}
	if by := m.PassedOnBy; by != nil {
		message.PassedOnBy, message.PassedOnByName = string(by.Account), pr.senderName(tx, chat, history.Message{From: by.Account, Name: by.Name})
	}
	message.Pinned, message.Replies = history.IsPinned(tx, chat, m), history.Replies(tx, m)
	if _, unreached := pr.Unreached.People()[protocol.AccountID(m.Chat)]; unreached { // the chat's note has the rest
		message.Receipt = sending.HeldUp(message.Receipt, chat.Name+" cannot be reached")
	} else if m.State != "" && !m.State.Final() {
		message.Receipt = sending.HeldUp(message.Receipt, pr.Health.Delay(tx, m.Chat))
	}
	if m.ReplyTo == "" {
		return message
	}
	if parent, ok := history.Get(tx, m.ReplyTo); ok && parent.Chat == m.Chat {
		if folds(tx, chat, parent.From) {
			parent = history.Message{From: parent.From, Name: parent.Name, Text: "(blocked)"}
		}
		answered := Message{Name: pr.senderName(tx, chat, parent), Text: parent.Text, Markdown: parent.Markdown}
		message.Quote = &Quote{answered.Name, fmt.Sprintf("%.*s", quoteRunes, answered.Preview()), parent.Mine}
	}
	return message
}

func (pr presenter) reactionsOf(tx *profile.Tx, chat history.Chat, m history.Message) []Reaction {
	var list []Reaction
	for _, r := range m.Reactions {
		if folds(tx, chat, r.From) {
			continue
		}
		mine := r.From == pr.Account
		name := pr.senderName(tx, chat, history.Message{From: r.From, Name: r.Name, Mine: mine})
		for _, emoji := range r.Emoji {
			i := slices.IndexFunc(list, func(other Reaction) bool { return other.Emoji == emoji })
			if i < 0 {
				i, list = len(list), append(list, Reaction{Emoji: emoji})
			}
			list[i].Names, list[i].Mine = append(list[i].Names, name), list[i].Mine || mine
		}
	}
	return list
}

func (pr presenter) senderName(tx *profile.Tx, chat history.Chat, m history.Message) string {
	switch {
	case m.From == "":
		return ""
	case m.Mine:
		return cmp.Or(m.Name, pr.State().Name)
	case chat.Kind == history.Direct:
		return chat.Name
	}
	return cmp.Or(contacts.Get(tx, m.From).Alias, m.Name, contacts.NameOf(tx, m.From, ""))
}

func (pr presenter) messageByID(tx *profile.Tx, id string) (Message, error) {
	m, ok := history.Get(tx, id)
	if !ok {
		return Message{}, history.ErrNoMessage
	}
	chat, _ := history.GetChat(tx, m.Chat)
	return pr.messageOf(tx, chat, m), nil
}
