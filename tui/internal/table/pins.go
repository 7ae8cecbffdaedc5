package table

import (
	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
)

func (tb *Table) listPins() action.Action {
	return action.Action{
		Name: "pins", Title: "Pinned messages", LineArg: "[show or unpin NUMBER]",
		When: func(t target) bool { return t.Chat.Kind != client.Channel }, Start: tb.Messages.Pins,
	}
}

func (tb *Table) pinMessage() action.Action {
	return action.Action{
		Name: "pin-message", Title: "Pin or unpin", LineTitle: "Pin a message for everyone in the chat, or unpin it", LineArg: "[NUMBER]",
		Keys: keys("p"), On: action.OnMessage, Scope: action.OnSelection, KeyOnly: true, When: messageCan(client.CanPin), Start: tb.Messages.Pin,
	}
}
