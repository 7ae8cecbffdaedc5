package chats

import (
	"context"
	"strconv"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/date"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// MarkUnread marks the target's chat as unread, from its message on if it has one, and tells ended
// whether that worked. The front end must stop counting the open chat as read.
func MarkUnread(env *action.Env, t action.Target, ended func(marked bool)) action.Step {
	job := action.With(env.Client.MarkChatUnread, t.Chat.ID)
	if t.Message != nil {
		job = action.With(env.Client.MarkUnread, t.Message.ID)
	}
	return &action.Call{
		Ordered: true, // behind what has just been marked read
		Work:    func(ctx context.Context, _ func(action.Progress)) error { return job(ctx) },
		Then: func(err error) action.Step {
			ended(err == nil)
			if err != nil {
				return action.Fail{Err: err}
			}
			return action.Done{Text: "Marked as unread, until you come back to this chat."}
		},
	}
}

// MarkRead marks the target's chat as read.
func MarkRead(env *action.Env, t action.Target) action.Step {
	return action.Do("Marked as read.", action.With(env.Client.MarkChatRead, t.Chat.ID))
}

// MarkAllRead marks every chat as read.
func MarkAllRead(env *action.Env, _ action.Target) action.Step {
	return action.Fetch(action.Working, env.Client.MarkAllRead, func(chats []string) action.Step {
		if len(chats) == 0 {
			return action.Done{Text: "Nothing is unread."}
		}
		return action.Done{Text: "Marked " + words.Count(len(chats), "chat") + " as read."}
	})
}

// GoToDate shows the chat's first message from a day on.
func GoToDate(env *action.Env, t action.Target) action.Step {
	find := func(typed string) action.Step {
		day, err := date.Parse(typed, env.Clock())
		if err != nil {
			return action.Refuse(err.Error(), "")
		}
		first := func(ctx context.Context) (client.Message, error) { return env.Client.FirstSince(ctx, t.Chat.ID, day) }
		return action.Fetch(action.Working, first, func(m client.Message) action.Step { return action.Show{Message: m} })
	}
	if t.Arg != "" {
		return find(t.Arg)
	}
	return ask("Go to a date", "Such as "+date.Examples+".", find)
}

// ByNumber opens the chat that numbered finds for the place that was typed, or asks for one.
func ByNumber(t action.Target, numbered func(int) *client.Chat) action.Step {
	open := func(typed string) action.Step {
		number, err := strconv.Atoi(typed)
		if err != nil {
			return action.Refuse("that is not a number", "/go takes a name")
		}
		chat := numbered(number)
		if chat == nil {
			return action.Refuse("the list has no chat number "+strconv.Itoa(number), "")
		}
		return action.Open{Chat: *chat}
	}
	if t.Arg != "" {
		return open(t.Arg)
	}
	return ask("Go to a chat by its number", "The first in the list is 1.", open)
}

func ask(title, about string, submit func(string) action.Step) action.Step {
	page := action.Prompt(title, about, action.Field{}, submit)
	page.Choices[0].Label = "go"
	return page
}
