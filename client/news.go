package client

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// News is a batch of changes, with all that has to be read again because of them.
type News struct {
	Changes []Change
	// Reset says that changes were missed. AllChats is then the whole list.
	Reset    bool
	AllChats []Chat
	// Chats are those that changed, and Gone the IDs of those that are no more.
	Chats []Chat
	Gone  []string
	// Account and Requests are nil if they have not changed.
	Account  *Account
	Requests *[]Request
}

// News is [Client.Changes] for a front end: a burst of changes, in however many chats, is one call.
func (c *Client) News(ctx context.Context, after Cursor) (News, error) {
	return call(ctx, c, newsOp, after)
}

var newsOp = define("news", func(o *owner, ctx context.Context, after Cursor) (News, error) {
	changes, err := changesOp.run(o, ctx, after)
	if err != nil {
		return News{}, err
	}
	return o.newsOf(ctx, changes, 0)
})

// FirstNews returns the present state as a [Reset], with at most limit chats, or all if that is 0.
func (c *Client) FirstNews(ctx context.Context, limit int) (News, error) {
	return call(ctx, c, firstNewsOp, limit)
}

var firstNewsOp = define("news.first", func(o *owner, ctx context.Context, limit int) (News, error) {
	cursor, err := cursorOp.run(o, ctx, none{})
	if err != nil {
		return News{}, err
	}
	return o.newsOf(ctx, []Change{{Cursor: cursor, Type: Reset}}, limit)
})

func (o *owner) newsOf(ctx context.Context, changes []Change, limit int) (News, error) {
	has := func(types ...ChangeType) bool {
		return slices.ContainsFunc(changes, func(c Change) bool { return slices.Contains(types, c.Type) })
	}
	n, err := profile.Read(o.Store, func(tx *profile.Tx) News { return o.show.changedChats(tx, changes) })
	n.Reset = has(Reset)
	if err == nil && n.Reset {
		n.AllChats, err = chatsOp.run(o, ctx, limit)
	}
	if err == nil && has(Reset, AccountChanged) {
		n.Account = new(Account)
		*n.Account, err = accountOp.run(o, ctx, none{})
	}
	if err == nil && has(Reset, RequestChanged, ContactChanged) {
		n.Requests = new([]Request)
		*n.Requests, err = requestsOp.run(o, ctx, none{})
	}
	return n, err
}

func (pr presenter) changedChats(tx *profile.Tx, changes []Change) News {
	n, seen := News{Changes: changes}, map[string]bool{"": true}
	for _, change := range changes {
		if seen[change.Chat] {
			continue
		}
		seen[change.Chat] = true
		if chat, ok := history.GetChat(tx, change.Chat); ok {
			n.Chats = append(n.Chats, pr.chatOf(tx, chat))
		} else {
			n.Gone = append(n.Gone, change.Chat)
		}
	}
	return n
}
