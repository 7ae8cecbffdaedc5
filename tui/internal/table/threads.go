package table

import (
	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/messages"
)

func (tb *Table) listMentions() action.Action {
	list := &messages.List{Model: tb.Messages}
	return action.Action{Name: "mentions", Title: "My mentions and replies", LineArg: "[show NUMBER, or more]", Start: list.Mentions}
}

func (tb *Table) listFiles() action.Action {
	list := &messages.List{Model: tb.Messages}
	return action.Action{Name: "files", Title: "Files and links", LineArg: "[show, save or open NUMBER, or more]", Start: list.Shared}
}

func openThread() action.Action {
	return action.Action{
		Name: "thread", Title: "Thread", LineTitle: "Read a message's thread and write into it; with no number, leave it", LineArg: "[NUMBER]",
		Keys: keys("T"), On: action.OnMessage, Scope: action.OnSelection, KeyOnly: true,
		When: func(t target) bool {
			return t.Message.Replies > 0 || t.Message.ReplyTo != "" || t.Message.Can.Has(client.CanReply)
		},
	}
}
