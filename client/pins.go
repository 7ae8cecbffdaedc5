package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// MaxPins is how many pinned messages a chat has at most.
const MaxPins = history.MaxPins

// PinMessage pins a message for everyone in its direct chat or group, or unpins it. The chat says who
// did. Where only administrators post, only they may. It returns as [Client.Edit] does.
func (c *Client) PinMessage(ctx context.Context, messageID string, on bool) (sent string, err error) {
	return call(ctx, c, pinOp, pinParams{messageID, on})
}

var pinOp = define("message.pin", func(o *owner, _ context.Context, p pinParams) (string, error) {
	return o.withMessage(p.ID, func(tx *profile.Tx, m history.Message) (string, error) { return o.Edits.Pin(tx, m, p.On) })
})

type pinParams struct {
	ID string
	On bool
}

// Pins returns a chat's pinned messages, the latest pin first.
func (c *Client) Pins(ctx context.Context, chat string) ([]Message, error) {
	return call(ctx, c, pinsOp, chat)
}

var pinsOp = define("pins", func(o *owner, _ context.Context, id string) ([]Message, error) {
	return core.View(o.Store, func(tx *profile.Tx) (list []Message, _ error) {
		chat, ok := history.GetChat(tx, id)
		if !ok {
			return nil, history.ErrNoChat
		}
		for _, m := range history.Pinned(tx, chat) {
			list = append(list, o.show.messageOf(tx, chat, m))
		}
		return list, nil
	})
})

// latestPin returns the message that was pinned last, or nil, and how many are pinned.
func (pr presenter) latestPin(tx *profile.Tx, chat history.Chat) (*Message, int) {
	ids := history.PinnedIDs(tx, chat)
	if len(ids) == 0 {
		return nil, 0
	}
	m, ok := history.Get(tx, ids[0])
	if !ok {
		return nil, 0
	}
	return new(pr.messageOf(tx, chat, m)), len(ids)
}
