package client

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client/internal/drafts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// SaveDraft stores a chat's draft, in the place of any other; an empty one removes it. It is no [Change].
func (c *Client) SaveDraft(ctx context.Context, chat string, draft Draft) error {
	return do(ctx, c, draftOp, draftParams{chat, validDraft(draft)})
}

var draftOp = defineDo("draft", func(o *owner, _ context.Context, p draftParams) error {
	return o.writeDraft(p.Chat, func(Draft) Draft { return p.Draft })
})

type draftParams struct {
	Chat  string
	Draft Draft
}

// EditDraft changes a chat's draft from what the caller last knew of it. If someone else has changed
// it meanwhile, what both have typed is kept.
func (c *Client) EditDraft(ctx context.Context, chat string, from, to Draft) error {
	return do(ctx, c, editDraftOp, editDraftParams{chat, validDraft(from), validDraft(to)})
}

var editDraftOp = defineDo("draft.edit", func(o *owner, _ context.Context, p editDraftParams) error {
	return o.writeDraft(p.Chat, func(stored Draft) Draft { return drafts.Merge(p.From, stored, p.To) })
})

type editDraftParams struct {
	Chat     string
	From, To Draft
}

func validDraft(d Draft) Draft {
	return Draft{Text: strings.ToValidUTF8(d.Text, "\ufffd"), ReplyTo: d.ReplyTo}
}

func (o *owner) writeDraft(chat string, change func(stored Draft) Draft) error {
	err := o.Store.Update(func(tx *profile.Tx) error {
		if _, ok := history.GetChat(tx, chat); !ok {
			return history.ErrNoChat
		}
		history.PutDraft(tx, chat, change(history.GetDraft(tx, chat)))
		return nil
	})
	if err == nil {
		o.drafts.Note(chat)
	}
	return err
}

// WrittenDrafts names the chats whose drafts have been written. Its other fields are a position.
type WrittenDrafts struct {
	Chats []string
	Owner string
	Count uint64
}

// NextDrafts waits until a draft has been written, by any client, since last was returned. Start with
// the zero value, which may also bring earlier writes.
func (c *Client) NextDrafts(ctx context.Context, last WrittenDrafts) (WrittenDrafts, error) {
	return call(ctx, c, nextDraftsOp, last)
}

var nextDraftsOp = define("drafts.next", func(o *owner, ctx context.Context, last WrittenDrafts) (WrittenDrafts, error) {
	next := WrittenDrafts{Owner: o.greeting.Instance}
	if last.Owner != next.Owner {
		last.Count = 0
	}
	err := o.drafts.Changed.Until(ctx, func() (bool, error) {
		next.Chats, next.Count = o.drafts.Since(last.Count)
		return len(next.Chats) > 0, nil
	})
	return next, err
})

// Drafts returns the drafts of some chats, by their IDs.
func (c *Client) Drafts(ctx context.Context, chats []string) (map[string]Draft, error) {
	return call(ctx, c, draftsOp, chats)
}

var draftsOp = define("drafts", func(o *owner, _ context.Context, chats []string) (map[string]Draft, error) {
	return profile.Read(o.Store, func(tx *profile.Tx) map[string]Draft {
		found := make(map[string]Draft, len(chats))
		for _, chat := range chats {
			found[chat] = history.GetDraft(tx, chat)
		}
		return found
	})
})
