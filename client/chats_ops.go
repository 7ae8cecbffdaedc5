package client

import (
	"cmp"
	"context"
	"strings"

	"github.com/godwit-im/godwit/client/internal/amend"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	chatsOp    = define("chats", (*owner).chats)
	chatOp     = define("chat", (*owner).chat)
	findChatOp = define("chat.find", (*owner).findChat)
	unreadOp   = define("unread", (*owner).unread)
	markReadOp = defineDo("read", (*owner).markRead)
	draftOp    = defineDo("draft", (*owner).saveDraft)
	organizeOp = defineDo("chat.organize", (*owner).organize)

	receiptsOp = define("receipts", func(o *owner, _ context.Context, _ none) (bool, error) {
		return profile.Read(o.Store, amend.SendsReceipts)
	})
	setReceiptsOp = defineDo("receipts.set", func(o *owner, _ context.Context, on bool) error {
		return o.Store.Update(func(tx *profile.Tx) error {
			amend.SetReceipts(tx, on)
			return nil
		})
	})
)

func (o *owner) chatOf(tx *profile.Tx, c history.Chat) Chat {
	chat := Chat{
		ID: c.ID, Kind: ChatKind(c.Kind), Name: c.Name, Tag: contacts.Tag(tx, protocol.AccountID(c.ID)), Self: c.ID == string(o.Account),
		Unread: c.Unread, Mentioned: c.Mentions > 0, ActiveAt: c.ActiveAt,
		Note: cmp.Or(o.whyWaiting(tx, c.ID), c.Note), Verified: c.Verified, ReadOnly: c.ReadOnly, Draft: Draft(history.GetDraft(tx, c.ID)),
		Muted: c.Prefs.Muted, Pinned: c.Prefs.Pinned, Archived: c.Prefs.Archived, DisappearAfter: c.Timer.Seconds,
		Can: o.chatAbilities(tx, c),
	}
	chat.ForwardSecret = o.forwardSecret(tx, c)
	for _, last := range lastShown(tx, c) {
		chat.Last = new(o.messageOf(tx, c, last))
	}
	return chat
}

func (o *owner) chats(_ context.Context, limit int) ([]Chat, error) {
	return profile.Read(o.Store, func(tx *profile.Tx) []Chat {
		var list []Chat
		for c := range history.Listed(tx) {
			if list = append(list, o.chatOf(tx, c)); len(list) == limit {
				break
			}
		}
		return list
	})
}

func (o *owner) chat(_ context.Context, id string) (Chat, error) {
	return view(o, func(tx *profile.Tx) (Chat, error) {
		c, ok := history.GetChat(tx, id)
		if !ok {
			return Chat{}, engine.ErrNoChat
		}
		return o.chatOf(tx, c), nil
	})
}

func (o *owner) findChat(_ context.Context, name string) (string, error) {
	if history.Fold(name) == "self" {
		return string(o.Account), nil
	}
	return view(o, func(tx *profile.Tx) (string, error) {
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
}

func (o *owner) unread(context.Context, none) (Unread, error) {
	t, err := profile.Read(o.Store, history.GetTotals)
	return Unread{Total: t.Unread, Chats: t.UnreadChats, Requests: t.Requests}, err
}

func (o *owner) markRead(_ context.Context, id string) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		m, ok := history.Get(tx, id)
		if !ok {
			return errNoMessage
		}
		if o.ShareRead(tx, m); history.MarkRead(tx, m) {
			o.amender().Read(tx, m)
		}
		return nil
	})
}

func (o *owner) organize(_ context.Context, p organizeParams) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return engine.ErrNoChat
		}
		prefs := chat.Prefs
		for field, value := range map[*bool]*bool{&prefs.Muted: p.Change.Muted, &prefs.Pinned: p.Change.Pinned, &prefs.Archived: p.Change.Archived} {
			if value != nil {
				*field = *value
			}
		}
		if prefs != chat.Prefs {
			prefs.Stamp = max(prefs.Stamp+1, o.Now().UnixMilli())
			history.MergePrefs(tx, chat.ID, prefs)
			o.SharePrefs(tx, chat, prefs)
		}
		return nil
	})
}

func (o *owner) saveDraft(_ context.Context, p draftParams) error {
	return o.Store.Update(func(tx *profile.Tx) error {
		if _, ok := history.GetChat(tx, p.Chat); !ok {
			return engine.ErrNoChat
		}
		history.PutDraft(tx, p.Chat, history.Draft{Text: strings.ToValidUTF8(p.Draft.Text, "\ufffd"), ReplyTo: p.Draft.ReplyTo})
		return nil
	})
}
