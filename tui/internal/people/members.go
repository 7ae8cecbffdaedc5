package people

import (
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
)

// Message opens the direct chat with a member of one of the user's groups, and starts it if need be.
func (m *Model) Message(account string) action.Step {
	return m.env.OpenChat("Opening…", "", func(ctx context.Context) (string, error) { return m.env.Client.StartChat(ctx, account) })
}

// FromMember reports whether the selected message is another member's, in a group.
func FromMember(t action.Target) bool {
	return t.Chat.Kind == client.Group && t.Message.From != "" && !t.Message.Mine && !t.Message.Blocked
}

// MessageAuthor is [Model.Message] for whoever wrote the selected message.
func (m *Model) MessageAuthor(t action.Target) action.Step { return m.Message(t.Message.From) }
