package client

import (
	"cmp"
	"context"
	"iter"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// Listed is a message in a list that is not its chat.
type Listed struct {
	Message Message
	// ChatName is the name of its chat.
	ChatName string
	// Links are the web addresses in its text.
	Links []string
}

// Mentions returns the newest messages that mention or answer the user, in all chats, newest first.
// A limit of 0 means 50.
func (c *Client) Mentions(ctx context.Context, limit int) ([]Listed, error) {
	return call(ctx, c, mentionsOp, limit)
}

var mentionsOp = define("mentions", func(o *owner, ctx context.Context, limit int) ([]Listed, error) {
	return viewLists(ctx, o, func(tx *profile.Tx) ([]Listed, error) { return o.show.listed(tx, history.Mentions(tx), limit) })
})

// Shared returns a chat's newest messages that have files or links, newest first. A limit of 0 means 50.
func (c *Client) Shared(ctx context.Context, chat string, limit int) ([]Listed, error) {
	return call(ctx, c, sharedOp, sharedParams{chat, limit})
}

var sharedOp = define("shared", func(o *owner, ctx context.Context, p sharedParams) ([]Listed, error) {
	return viewLists(ctx, o, func(tx *profile.Tx) ([]Listed, error) {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return nil, history.ErrNoChat
		}
		return o.show.listed(tx, history.Shared(tx, chat), p.Limit)
	})
})

type sharedParams struct {
	Chat  string
	Limit int
}

// listed leaves out what blocked people have written.
func (pr presenter) listed(tx *profile.Tx, all iter.Seq[history.Message], limit int) (list []Listed, _ error) {
	if limit < 0 {
		return nil, &Error{Code: CodeBadInput, Message: "the limit is negative"}
	}
	for m := range all {
		if chat, _ := history.GetChat(tx, m.Chat); !folds(tx, chat, m.From) {
			list = append(list, Listed{pr.messageOf(tx, chat, m), chat.Name, history.Links(m.Text)})
		}
		if len(list) == cmp.Or(limit, 50) {
			break
		}
	}
	return list, nil
}
