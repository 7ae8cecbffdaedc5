package chats

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
)

var levels = map[client.NotifyLevel]struct{ label, done string }{
	client.NotifyAll:      {"All messages", "Every message here notifies."},
	client.NotifyMentions: {"Mentions only", "Only mentions, replies to you and your keywords notify here."},
	client.NotifyNone:     {"None", "Muted. It still counts unread messages, but does not notify."},
}

// Notify sets which of a chat's messages notify.
func Notify(env *action.Env, t action.Target) action.Step {
	set := func(level client.NotifyLevel) action.Step {
		return action.Do(levels[level].done, func(ctx context.Context) error { return env.Client.SetNotify(ctx, t.Chat.ID, level) })
	}
	if t.Arg != "" {
		return set(client.NotifyLevel(strings.ToLower(t.Arg)))
	}
	return &action.Page{
		Title: "Notifications from this chat", Width: 54,
		Body: []action.Para{action.Dim("A mention is your name, a reply to you, @all, or one of your keywords.")},
		Rows: action.Rows([]client.NotifyLevel{client.NotifyAll, client.NotifyMentions, client.NotifyNone}, func(level client.NotifyLevel) action.Row {
			return action.Option(levels[level].label, level == t.Chat.Notify, func() action.Step { return set(level) }, string(level))
		}),
	}
}
