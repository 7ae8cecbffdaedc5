// Package follow keeps a front end up to date with the engine's change log and status.
package follow

import (
	"context"

	"github.com/godwit-im/godwit/client"
)

// News is a batch of changes, with all that had to be read again because of them.
type News = client.News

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
	news, err := f.advance(f.client.FirstNews(ctx, limit))
	if err == nil {
		f.status, err = f.client.Status(ctx)
	}
	return news, f.status, err
}

// Changes waits for the next batch.
func (f *Follower) Changes(ctx context.Context) (News, error) {
	return f.advance(f.client.News(ctx, f.cursor))
}

func (f *Follower) advance(n News, err error) (News, error) {
	if err == nil {
		f.cursor = n.Changes[len(n.Changes)-1].Cursor
	}
	return n, err
}

// Status waits until the status differs from the last one.
func (f *Follower) Status(ctx context.Context) (client.Status, error) {
	status, err := f.client.NextStatus(ctx, f.status)
	if err == nil {
		f.status = status
	}
	return status, err
}
