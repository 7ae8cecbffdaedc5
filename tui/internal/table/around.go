package table

import (
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/chats"
)

func (tb *Table) betweenChats() []action.Action {
	return []action.Action{
		{Name: "previous-chat", Title: "Previous chat in the list", Keys: keys("alt+up", "f5"), Yields: true},
		{Name: "next-chat", Title: "Next chat in the list", Keys: keys("alt+down", "f6"), Yields: true},
		{Name: "last-chat", Title: "Back to the last chat", Keys: keys("alt+/", "ctrl+^")},
		{
			Name: "chat", Title: "Go to a chat by its number", Arg: "[NUMBER]", Numbered: true,
			Keys: keys("alt+1", "alt+2", "alt+3", "alt+4", "alt+5", "alt+6", "alt+7", "alt+8", "alt+9"),
		},
		{Name: "date", Title: "Go to a date", Arg: "[DATE]", Start: tb.with(chats.GoToDate)},
		{Name: "unread", Title: "Mark this chat as unread", When: func(t target) bool { return !t.Chat.Self }},
		{Name: "read", Title: "Mark this chat as read", Start: tb.with(chats.MarkRead)},
		{Name: "read-all", Title: "Mark all chats as read", Start: tb.with(chats.MarkAllRead)},
	}
}

func unreadFrom() action.Action {
	return action.Action{
		Name: "unread-from", Title: "Mark unread", LineTitle: "Mark a message, and those after it, as unread",
		Keys: keys("u"), Yields: true,
		When: func(t target) bool { return !t.Message.Mine && t.Message.Notice == "" },
	}
}
