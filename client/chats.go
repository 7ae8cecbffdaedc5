package client

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/settings"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// ChatKind tells direct chats, groups and channels apart.
type ChatKind = history.Kind

// The kinds of chat.
const (
	Direct  = history.Direct  // "direct"
	Group   = history.Group   // "group"
	Channel = history.Channel // "channel"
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
	// IsTeam marks a team. Team is set for each of its rooms, to the team's ID.
	IsTeam bool
	Team   string
	// Unread counts other people's messages not yet read. Mentioned is set if one names the user.
	Unread    int
	Mentioned bool
	// Last is the newest message or notice, or nil.
	Last *Message
	// ActiveAt is when something last arrived here or was written. Chats sort by it.
	ActiveAt time.Time
	// Note is a lasting remark on the chat's state, such as that a request is not accepted yet.
	Note string
	// HostNote is the part of Note which says that a group's or channel's host is retiring, or has been silent for a day.
	HostNote string
	// Verified is as in [Contact].
	Verified bool
	// ReadOnly is set when nothing can be sent; Note says why.
	ReadOnly bool
	// Listening is set, with ReadOnly, in a group where only administrators post. The user can still react.
	Listening bool
	Draft     Draft
	// ForwardSecret and PostQuantum say how what is written now is protected. Each needs every device
	// in the chat. Neither is set for a channel, or while the chat's devices are not known.
	ForwardSecret, PostQuantum bool
	// HeldBackBy lists the accounts with a device that lacks either, which may include the user's own.
	HeldBackBy []string
	// Muted, Pinned and Archived are set by [Client.Organize].
	Muted, Pinned, Archived bool
	// Notify is set by [Client.SetNotify]. It is [NotifyNone] exactly when the chat is muted.
	Notify NotifyLevel
	// DisappearAfter is how many seconds new messages are kept, or 0 for ever.
	DisappearAfter int64
	// LatestPin is the first of [Client.Pins], or nil, and Pins is their number.
	LatestPin *Message
	Pins      int
	// Can says what the user can do with it.
	Can Abilities
}

// ListeningNote is the Note of a chat that is Listening, while there is nothing else to say.
const ListeningNote = "only administrators post here; you can react"

// Draft is an unsent message: its Text, and in ReplyTo the ID of the message that it answers.
type Draft = history.Draft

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

var chatsOp = define("chats", func(o *owner, _ context.Context, limit int) ([]Chat, error) {
	return profile.Read(o.Store, func(tx *profile.Tx) []Chat {
		var list []Chat
		for c := range history.Listed(tx) {
			list = append(list, o.show.chatOf(tx, c))
			if len(list) == limit {
				break
			}
		}
		return list
	})
})

// Chat returns one conversation by its ID.
func (c *Client) Chat(ctx context.Context, id string) (Chat, error) { return call(ctx, c, chatOp, id) }

var chatOp = define("chat", func(o *owner, _ context.Context, id string) (Chat, error) {
	return core.View(o.Store, func(tx *profile.Tx) (Chat, error) {
		c, ok := history.GetChat(tx, id)
		if !ok {
			return Chat{}, history.ErrNoChat
		}
		return o.show.chatOf(tx, c), nil
	})
})

// FindChat returns the ID of the chat that a user means by name: an ID, "self", an alias, or the
// name first seen, in any letter case. A name that its owner took later never matches.
func (c *Client) FindChat(ctx context.Context, name string) (string, error) {
	return call(ctx, c, findChatOp, name)
}

var findChatOp = define("chat.find", func(o *owner, _ context.Context, name string) (string, error) {
	if history.Fold(name) == "self" {
		return string(o.Account), nil
	}
	return core.View(o.Store, func(tx *profile.Tx) (string, error) {
		if c, ok := history.GetChat(tx, strings.TrimSpace(name)); ok {
			return c.ID, nil
		}
		var candidates []candidate
		for c := range history.Chats(tx) {
			next := candidate{id: c.ID, name: c.Name}
			if c.Alias {
				next.alias = c.Name
			}
			if c.Alias || c.FirstName != "" {
				next.name = c.FirstName
			}
			candidates = append(candidates, next)
		}
		return choose("chat", name, candidates)
	})
})

// Unread returns the unread counts.
func (c *Client) Unread(ctx context.Context) (Unread, error) { return call(ctx, c, unreadOp, none{}) }

var unreadOp = define("unread", func(o *owner, _ context.Context, _ none) (Unread, error) {
	t, err := profile.Read(o.Store, history.GetTotals)
	return Unread{Total: t.Unread, Chats: t.UnreadChats, Requests: t.Requests}, err
})

// MarkRead marks a message, and all before it in its chat, as read. It never goes back.
func (c *Client) MarkRead(ctx context.Context, messageID string) error {
	return do(ctx, c, markReadOp, messageID)
}

var markReadOp = defineDo("read", func(o *owner, _ context.Context, id string) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		m, ok := history.Get(tx, id)
		if !ok {
			return history.ErrNoMessage
		}
		if o.Settings.MarkRead(tx, m) {
			o.Edits.Read(tx, m)
		}
		return nil
	})
})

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

var organizeOp = defineDo("chat.organize", func(o *owner, _ context.Context, p organizeParams) error {
	return o.Store.Update(func(tx *profile.Tx) error { return o.Settings.Organize(tx, p.Chat, settings.Organizing(p.Change)) })
})

type organizeParams struct {
	Chat   string
	Change Organizing
}

// ReadReceipts reports whether [Client.MarkRead] tells the sender, in direct chats. It is off at first.
func (c *Client) ReadReceipts(ctx context.Context) (bool, error) {
	return call(ctx, c, receiptsOp, none{})
}

var receiptsOp = define("receipts", func(o *owner, _ context.Context, _ none) (bool, error) {
	return profile.Read(o.Store, edits.SendsReceipts)
})

// SetReadReceipts changes [Client.ReadReceipts] on this device.
func (c *Client) SetReadReceipts(ctx context.Context, on bool) error {
	return do(ctx, c, setReceiptsOp, on)
}

var setReceiptsOp = defineDo("receipts.set", func(o *owner, _ context.Context, on bool) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		edits.SetReceipts(tx, on)
		return nil
	})
})

func (pr presenter) chatOf(tx *profile.Tx, c history.Chat) Chat {
	chat := Chat{
		ID: c.ID, Kind: c.Kind, Name: c.Name, Tag: contacts.Tag(tx, protocol.AccountID(c.ID)), Self: c.ID == string(pr.Account),
		Unread: c.Unread, Mentioned: c.Mentions > 0, ActiveAt: c.ActiveAt,
		Note: cmp.Or(pr.Unreached.Note(tx, c.ID), c.Note), Verified: c.Verified, ReadOnly: c.ReadOnly, Draft: history.GetDraft(tx, c.ID),
		Muted: c.Prefs.Muted, Pinned: c.Prefs.Pinned, Archived: c.Prefs.Archived, DisappearAfter: c.Timer.Seconds,
		IsTeam: c.IsTeam, Team: c.Team,
		Notify: c.Prefs.Level(), Can: pr.chatAbilities(tx, c),
	}
	if c.Listener && !c.ReadOnly {
		chat.ReadOnly, chat.Listening, chat.Note = true, true, cmp.Or(chat.Note, ListeningNote)
	}
	if host := pr.Health.Trouble(tx, c.ID); host.Note != "" {
		if chat.Note == "" || host.Silent && !chat.ReadOnly {
			chat.Note = host.Note
		} else {
			chat.Note += "; " + host.Note
		}
		chat.HostNote = host.Note
	}
	chat.LatestPin, chat.Pins = pr.latestPin(tx, c)
	chat.ForwardSecret, chat.PostQuantum, chat.HeldBackBy = pr.secrecyOf(tx, c)
	for _, last := range lastShown(tx, c) {
		chat.Last = new(pr.messageOf(tx, c, last))
	}
	return chat
}

func (pr presenter) secrecyOf(tx *profile.Tx, c history.Chat) (forwardSecret, postQuantum bool, heldBackBy []string) {
	var s history.Secrecy
	switch {
	case c.Kind == history.Direct:
		s = pr.Direct.Ratchet.Secrecy(tx, c.ID)
	case c.Kind == history.Group && !c.ReadOnly:
		s = pr.Groups.Secrecy(tx, c.ID)
	}
	for _, account := range s.HeldBackBy {
		heldBackBy = append(heldBackBy, string(account))
	}
	return s.ForwardSecret, s.PostQuantum, heldBackBy
}
