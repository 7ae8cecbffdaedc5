package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/sending"
	"github.com/godwit-im/godwit/storage/profile"
)

// Pending is an unfinished or failed entry of the outbox:
//
//	ID, Chat string
//	Name     string    // the chat's or the person's
//	Text     string    // the message, or what else this is, such as a contact request
//	QueuedAt time.Time
//	Can      Abilities // set only by Client.Outbox
//	Receipt
type Pending = sending.Pending

// Outbox lists what is unfinished or has failed, oldest first.
func (c *Client) Outbox(ctx context.Context) ([]Pending, error) {
	return call(ctx, c, outboxOp, none{})
}

var outboxOp = define("outbox", func(o *owner, _ context.Context, _ none) ([]Pending, error) {
	return profile.Read(o.Store, o.Sending.List)
})

// Cancel withdraws a message that is still [Queued], or takes a [Failed] one off the outbox. An edit, a
// deletion, a reaction or a timer has been made here already, so canceling it is [CodeNotAllowed].
func (c *Client) Cancel(ctx context.Context, id string) (Pending, error) {
	return call(ctx, c, cancelOp, id)
}

var cancelOp = define("cancel", func(o *owner, _ context.Context, id string) (Pending, error) {
	return o.Sending.Cancel(id)
})

// Retry sends a failed or canceled message again as a new one, which it returns. For an unfinished
// one it only ends the present wait.
func (c *Client) Retry(ctx context.Context, id string) (Pending, error) {
	return call(ctx, c, retryOp, retryParams{id, history.NewID()})
}

var retryOp = define("retry", func(o *owner, ctx context.Context, p retryParams) (Pending, error) {
	return o.Sending.Retry(ctx, p.ID, p.NewID)
})

type retryParams struct{ ID, NewID string }
