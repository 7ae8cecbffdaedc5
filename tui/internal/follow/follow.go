// Package follow keeps a front end up to date with the engine's change log and status.
package follow

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// News is a batch of changes, with all that had to be read again because of them.
type News struct {
	Changes []client.Change
	// Reset says that changes were missed. AllChats is then the whole list.
	Reset    bool
	AllChats []client.Chat
	// Chats are those that changed, and Gone the IDs of those that are no more.
	Chats []client.Chat
	Gone  []string
	// Account and Requests are nil if they have not changed.
	Account  *client.Account
	Requests *[]client.Request
}

// Follower remembers what has been reported. [Follower.Changes] and [Follower.Status] may run at
// the same time, but neither beside itself.
type Follower struct {
	client *client.Client
	cursor client.Cursor
	status client.Status
}

// New returns a follower that must be started.
func New(c *client.Client) *Follower { return &Follower{client: c} }

// Start returns the present state, with at most limit chats, or all if that is 0.
func (f *Follower) Start(ctx context.Context, limit int) (News, client.Status, error) {
	cursor, err := f.client.Cursor(ctx)
	if err != nil {
		return News{}, client.Status{}, err
	}
	f.status, err = f.client.Status(ctx)
	if err != nil {
		return News{}, client.Status{}, err
	}
	news, err := f.read(ctx, []client.Change{{Cursor: cursor, Type: client.Reset}}, limit)
	return news, f.status, err
}

// Changes waits for the next batch.
func (f *Follower) Changes(ctx context.Context) (News, error) {
	changes, err := f.client.Changes(ctx, f.cursor)
	if err != nil {
		return News{}, err
	}
	return f.read(ctx, changes, 0)
}

// Status waits until the status differs from the last one.
func (f *Follower) Status(ctx context.Context) (client.Status, error) {
	status, err := f.client.NextStatus(ctx, f.status)
	if err == nil {
		f.status = status
	}
	return status, err
}

func (f *Follower) read(ctx context.Context, changes []client.Change, limit int) (n News, err error) {
	n.Changes = changes
	var ids []string
	var accountChanged, requestsChanged bool
	for _, change := range changes {
		f.cursor = change.Cursor
		n.Reset = n.Reset || change.Type == client.Reset
		accountChanged = accountChanged || change.Type == client.AccountChanged
		requestsChanged = requestsChanged || change.Type == client.RequestChanged || change.Type == client.ContactChanged
		if change.Chat != "" && !slices.Contains(ids, change.Chat) {
			ids = append(ids, change.Chat)
		}
	}
	if n.Reset {
		n.AllChats, err = f.client.Chats(ctx, limit)
		if err != nil {
			return n, err
		}
	}
	for _, id := range ids {
		switch chat, err := f.client.Chat(ctx, id); {
		case err == nil:
			n.Chats = append(n.Chats, chat)
		case client.ErrorCode(err) == client.CodeNotFound:
			n.Gone = append(n.Gone, id)
		default:
			return n, err
		}
	}
	if accountChanged || n.Reset {
		n.Account = new(client.Account)
		*n.Account, err = f.client.Account(ctx)
		if err != nil {
			return n, err
		}
	}
	if requestsChanged || n.Reset {
		n.Requests = new([]client.Request)
		*n.Requests, err = f.client.Requests(ctx)
	}
	return n, err
}

// Farewell says what is left unsent on quitting, or is empty.
func Farewell(ctx context.Context, c *client.Client) string {
	status, err := c.Status(context.WithoutCancel(ctx))
	if err != nil || status.Queued == 0 {
		return ""
	}
	return words.Count(status.Queued, "message") + " still queued. Sending goes on whenever Godwit is running."
}
