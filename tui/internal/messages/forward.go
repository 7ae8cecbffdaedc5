package messages

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Forward asks for a chat, and sends a copy of the message there.
func (m *Model) Forward(t action.Target) action.Step {
	all := func(ctx context.Context) ([]client.Chat, error) { return m.env.Client.Chats(ctx, 0) }
	return action.Fetch("Working…", all, func(chats []client.Chat) action.Step {
		chats = slices.DeleteFunc(chats, func(c client.Chat) bool { return !c.Can.Has(client.CanSend) })
		return &action.Page{
			Title: "Forward to", Fields: []*action.Field{{Placeholder: "A chat's name"}}, Filter: true, Empty: "No chat to choose.", Escape: "cancel",
			Rows: action.Rows(chats, func(to client.Chat) action.Row {
				return action.Row{
					ID: to.ID, Label: m.env.ChatName(to), Names: []string{to.Name},
					Choices: action.Enter("forward", func() action.Step { return m.forwardTo(t, to) }),
				}
			}),
		}
	})
}

func (m *Model) forwardTo(t action.Target, to client.Chat) action.Step {
	name, warning := m.env.ChatName(to), client.ForwardWarning(*t.Message, t.Chat.Kind, to.Kind)
	send := func() action.Step {
		call := action.After("Forwarding…", func(ctx context.Context) error {
			_, err := m.env.Client.Forward(ctx, t.Message.ID, to.ID, client.Forwarding{Anyway: warning != ""})
			return err
		}, action.Steps{action.Close{All: true}, action.Done{Text: "Forwarded to " + name + "."}})
		call.Long = true // its files may have to be fetched
		return call
	}
	if warning == "" {
		return send()
	}
	return &action.Page{
		Title: "Forward it to " + name + "?", Body: []action.Para{action.Warning(words.Sentence(warning))}, Escape: "cancel", Width: 56,
		Choices: []action.Choice{{Key: "y", Label: "forward", Do: send}},
	}
}

// Act sends what the user does, as in "/me waves", and asks for it if it was not typed.
func (m *Model) Act(t action.Target) action.Step {
	send := func(deed string) action.Step {
		if deed == "" {
			return action.Refuse("say what you do, as in /me waves", "")
		}
		thread := m.Thread
		return action.Do("", func(ctx context.Context) error {
			_, err := m.env.Client.Send(ctx, t.Chat.ID, client.Outgoing{Text: prose.ActionPrefix + deed, ReplyTo: thread})
			return err
		})
	}
	if t.Arg != "" {
		return send(t.Arg)
	}
	field := &action.Field{Placeholder: "What you do, such as: waves", Kind: action.Sentence}
	return &action.Page{
		Title: "Send an action", Fields: []*action.Field{field}, Escape: "cancel",
		Choices: action.Enter("send", func() action.Step { return send(field.Text) }),
	}
}
