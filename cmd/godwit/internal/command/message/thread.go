package message

import (
	"context"
	"errors"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
)

// threadFlag is the ID of any message of a thread.
type threadFlag struct{ id string }

func (f *threadFlag) String() string { return f.id }
func (f *threadFlag) Type() string   { return "ID" }

func (f *threadFlag) Set(id string) error {
	if id == "" {
		return errors.New("give the ID of a message")
	}
	f.id = id
	return nil
}

// messages returns the thread's root and its last n replies, oldest first.
func (f *threadFlag) messages(ctx context.Context, c *client.Client, chat string, n int) ([]client.Message, error) {
	thread, err := c.Thread(ctx, f.id)
	if err != nil {
		return nil, lookup.WithMessageHint(err)
	}
	all := thread.Messages
	if all[0].Chat != chat {
		return nil, lookup.WithMessageHint(&client.Error{Code: client.CodeNotFound, Message: "that message is not in this chat"})
	}
	if len(all) <= n {
		return all, nil
	}
	if all[0].ID != thread.Root {
		return all[len(all)-n:], nil
	}
	return append(all[:1], all[len(all)-n:]...), nil
}
