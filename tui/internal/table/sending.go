package table

import (
	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
)

func (tb *Table) act() action.Action {
	return action.Action{Name: "me", Title: "Say what you do, as in /me waves", Arg: "[TEXT]", When: chatCan(client.CanSend), Start: tb.Messages.Act}
}

func (tb *Table) forward() action.Action {
	return action.Action{
		Name: "forward", Title: "Forward", LineTitle: "Send a copy of a message, with its files, to a chat", LineArg: "[NUMBER] [CHAT]",
		Keys: keys("f"), On: action.OnMessage, Scope: action.OnSelection, KeyOnly: true,
		When: func(t target) bool { return t.Message.Forwardable() }, Start: tb.Messages.Forward,
	}
}
