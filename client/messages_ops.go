package client

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	messagesOp = define("messages", (*owner).messages)
	messageOp  = define("message", (*owner).message)
	cursorOp   = define("cursor", (*owner).cursor)
	changesOp  = define("changes", (*owner).changes)
)

var errNoMessage = &Error{Code: CodeNotFound, Message: "there is no message with that ID"}

// quoteRunes is how much of an answered message is quoted.
const quoteRunes = 200

func (o *owner) messageOf(tx *profile.Tx, chat history.Chat, m history.Message) Message {
	if m.Notice == "" && folds(tx, chat, m.From) {
		return o.folded(tx, chat, m)
	}
	return o.wholeMessage(tx, chat, m)
}

func (o *owner) wholeMessage(tx *profile.Tx, chat history.Chat, m history.Message) Message {
	message := Message{
		ID: m.ID, Chat: m.Chat, Order: hex.EncodeToString(m.Place[8:]),
		From: string(m.From), Name: o.senderName(tx, chat, m), Mine: m.Mine,
		Text: m.Text, Markdown: m.Markdown, SentAt: m.SentAt, ReplyTo: m.ReplyTo, Notice: Notice(m.Notice),
		Unread: m.Unread, Mention: m.Mention, Edited: m.Edited, Waiting: m.Waiting, Files: o.filesOf(tx, m),
		Receipt: Receipt{State(m.State), m.Reason, m.MayHaveArrived}, ForwardSecret: m.ForwardSecret,
		Reactions: o.reactionsOf(tx, chat, m), Seen: m.Seen, ExpiresAt: m.ExpiresAt, Can: o.messageAbilities(chat, m),
	}
	if _, unreached := o.Unreached()[protocol.AccountID(m.Chat)]; unreached { // the chat's note has the rest
		message.Receipt = explained(message.Receipt, chat.Name+" cannot be reached")
	}
	if m.ReplyTo == "" {
		return message
	}
	if parent, ok := history.Get(tx, m.ReplyTo); ok && parent.Chat == m.Chat {
		if folds(tx, chat, parent.From) {
			parent = history.Message{From: parent.From, Name: parent.Name, Text: "(blocked)"}
		}
		message.Quote = &Quote{o.senderName(tx, chat, parent), fmt.Sprintf("%.*s", quoteRunes, parent.Text), parent.Mine}
	}
	return message
}

func (o *owner) reactionsOf(tx *profile.Tx, chat history.Chat, m history.Message) []Reaction {
	var list []Reaction
	for _, r := range m.Reactions {
		if folds(tx, chat, r.From) {
			continue
		}
		mine := r.From == o.Account
		name := o.senderName(tx, chat, history.Message{From: r.From, Name: r.Name, Mine: mine})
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

func (o *owner) senderName(tx *profile.Tx, chat history.Chat, m history.Message) string {
	switch {
	case m.From == "":
		return ""
	case m.Mine:
		return cmp.Or(m.Name, o.Standing().Name)
	case chat.Kind == history.Direct:
		return chat.Name
	}
	return cmp.Or(contacts.Get(tx, m.From).Alias, m.Name, contacts.NameOf(tx, m.From, ""))
}

func (o *owner) messages(_ context.Context, p pageParams) ([]Message, error) {
	if p.Page.Limit < 0 || p.Page.Before != "" && p.Page.After != "" {
		return nil, &Error{Code: CodeBadInput, Message: "a page has a limit of 0 or more, and is before or after a message, not both"}
	}
	return view(o, func(tx *profile.Tx) ([]Message, error) {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return nil, engine.ErrNoChat
		}
		var edge history.Message
		if id := cmp.Or(p.Page.Before, p.Page.After); id != "" {
			if edge, _ = history.Get(tx, id); edge.Chat != chat.ID {
				return nil, errNoMessage
			}
		}
		page := history.Page(tx, chat, edge.Place, p.Page.After != "", cmp.Or(p.Page.Limit, 50))
		list := make([]Message, len(page))
		for i, m := range page {
			list[i] = o.messageOf(tx, chat, m)
		}
		return list, nil
	})
}

func (o *owner) messageByID(tx *profile.Tx, id string) (Message, error) {
	m, ok := history.Get(tx, id)
	if !ok {
		return Message{}, errNoMessage
	}
	chat, _ := history.GetChat(tx, m.Chat)
	return o.messageOf(tx, chat, m), nil
}

func (o *owner) message(_ context.Context, id string) (Message, error) {
	return view(o, func(tx *profile.Tx) (Message, error) { return o.messageByID(tx, id) })
}

func (o *owner) cursor(context.Context, none) (Cursor, error) {
	cursor, err := profile.Read(o.Store, history.Cursor)
	return Cursor(cursor), err
}

func (o *owner) changes(ctx context.Context, after Cursor) (list []Change, err error) {
	err = o.Committed.Until(ctx, func() (bool, error) {
		list, err = profile.Read(o.Store, func(tx *profile.Tx) []Change { return o.changesAfter(tx, after) })
		return len(list) > 0, err
	})
	return list, err
}

func (o *owner) changesAfter(tx *profile.Tx, after Cursor) []Change {
	logged, ok := history.Changes(tx, uint64(after), 256)
	if !ok {
		return []Change{{Cursor: Cursor(history.Cursor(tx)), Type: Reset}}
	}
	list := make([]Change, len(logged))
	for i, c := range logged {
		list[i] = Change{Cursor: after + Cursor(i) + 1, Type: ChangeType(c.Type), Chat: c.Chat, MessageID: c.Message, Merged: c.Merged}
		if c.Message == "" {
			continue
		}
		if m, err := o.messageByID(tx, c.Message); err == nil {
			list[i].Message = &m
		}
	}
	return list
}
