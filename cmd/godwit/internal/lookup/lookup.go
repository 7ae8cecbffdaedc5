// Package lookup turns the CHAT and WHO arguments into IDs.
package lookup

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/protocol"
)

// Action is an action on the person or chat that its first argument names.
type Action func(ctx context.Context, c *client.Client, id string, args []string) error

// Chat returns the ID of the chat that name stands for.
func Chat(ctx context.Context, c *client.Client, name string) (string, error) {
	chat, err := c.FindChat(ctx, name)
	return chat, output.WithHint(err, client.CodeNotFound, chatHint)
}

const chatHint = "`godwit chats` lists the chats, and `godwit contact add LINK` starts one"

// Recipient is [Chat], but also starts a chat with a member of one of the user's groups.
func Recipient(ctx context.Context, c *client.Client, name string) (string, error) {
	chat, err := c.FindRecipient(ctx, name)
	return chat, output.WithHint(err, client.CodeNotFound, chatHint)
}

// WithChat runs an action on the chat that the first argument names.
func WithChat(env *cli.Env, do Action) cli.RunFunc {
	return env.Local(func(ctx context.Context, c *client.Client, args []string) error {
		chat, err := Chat(ctx, c, args[0])
		if err != nil {
			return err
		}
		return do(ctx, c, chat, args)
	})
}

// WithPerson runs an action on the person that the first argument names.
func WithPerson(env *cli.Env, do Action) cli.RunFunc {
	return env.Local(func(ctx context.Context, c *client.Client, args []string) error {
		account, err := Person(ctx, c, args[0])
		if err != nil {
			return err
		}
		return do(ctx, c, account, args)
	})
}

// Person returns the account that name stands for.
func Person(ctx context.Context, c *client.Client, name string) (string, error) {
	account, err := c.FindPerson(ctx, name)
	return account, output.WithHint(err, client.CodeNotFound, "see `godwit contact list` and `godwit contact requests`; `godwit sync` fetches new requests")
}

// Account is [Person], but also takes "self" and the ID of a stranger.
func Account(ctx context.Context, c *client.Client, name string) (string, error) {
	if strings.EqualFold(name, "self") {
		return c.FindChat(ctx, name)
	}
	if new(protocol.AccountID).UnmarshalText([]byte(name)) == nil {
		return name, nil
	}
	return Person(ctx, c, name)
}

// WithMessageHint tells, in the error for an unknown message, where to find IDs.
func WithMessageHint(err error) error {
	return output.WithHint(err, client.CodeNotFound, "`godwit read CHAT --ids` shows the IDs of messages")
}
