package messages

import (
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Pin pins a message for everyone in its chat, or unpins one that is pinned.
func (m *Model) Pin(t action.Target) action.Step {
	done := "Pinned."
	if t.Message.Pinned {
		done = "Unpinned."
	}
	return action.Do(done, func(ctx context.Context) error {
		_, err := m.env.Client.PinMessage(ctx, t.Message.ID, !t.Message.Pinned)
		return err
	})
}

// Pins lists a chat's pinned messages, the latest pin first.
func (m *Model) Pins(t action.Target) action.Step {
	p := &action.Page{Title: "Pinned messages", Noun: "pin", Empty: "Nothing is pinned here.", View: true}
	read := func(ctx context.Context) ([]client.Message, error) { return m.env.Client.Pins(ctx, t.Chat.ID) }
	return action.List(p, read, func(pinned client.Message) action.Row {
		row := action.Row{
			ID: pinned.ID, Label: PinSender(pinned), Right: m.env.Moment(pinned.SentAt), Detail: cells.Clip(PinGist(pinned), 120),
			Choices: action.Enter("show it", action.Go(action.Show{Message: pinned})),
		}
		if pinned.Can.Has(client.CanPin) {
			row.Choices = append(row.Choices, action.Choice{Key: "u", Label: "unpin", Do: func() action.Step { return m.Pin(action.Target{Message: &pinned}) }})
		}
		return row
	})
}

// PinSender names a pinned message's author, and on whose word that is, if it could not be checked.
func PinSender(m client.Message) string {
	name := words.Sender(m.Name, m.Mine)
	if m.PassedOnBy != "" {
		name += " (passed on by " + words.Sender(m.PassedOnByName, false) + ")"
	}
	return name
}

// PinGist returns the start of what a pinned message says, on one line.
func PinGist(m client.Message) string {
	switch {
	case m.Blocked:
		return "(blocked)"
	case m.Text == "" && len(m.Files) > 0:
		return words.Gist(m.Files[0].Name)
	}
	return words.Gist(m.Preview())
}
