package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// Thread is a message with all that answers it, directly or not. To write into one, reply to any of its Messages.
type Thread struct {
	// Root is the ID of the message that started it, which may not be stored here.
	Root string
	// Messages are the root, if it is stored, and then the replies, oldest first.
	Messages []Message
}

// Thread returns the thread that a message starts or belongs to.
func (c *Client) Thread(ctx context.Context, messageID string) (Thread, error) {
	return call(ctx, c, threadOp, messageID)
}

var threadOp = define("thread", func(o *owner, ctx context.Context, id string) (Thread, error) {
	return viewLists(ctx, o, func(tx *profile.Tx) (Thread, error) {
		m, ok := history.Get(tx, id)
		if !ok {
			return Thread{}, history.ErrNoMessage
		}
		chat, _ := history.GetChat(tx, m.Chat)
		root, stored := history.Thread(tx, m)
		thread := Thread{Root: root}
		for _, m := range stored {
			thread.Messages = append(thread.Messages, o.show.messageOf(tx, chat, m))
		}
		return thread, nil
	})
})

// viewLists completes the lists first, as commands may never run long enough for the upkeep to do that.
func viewLists[T any](ctx context.Context, o *owner, read func(*profile.Tx) (T, error)) (answer T, _ error) {
	if err := history.CompleteLists(ctx, o.Store); err != nil {
		return answer, err
	}
	return core.View(o.Store, read)
}
