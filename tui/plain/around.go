package plain

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/chats"
	"github.com/godwit-im/godwit/tui/plain/internal/pages"
)

// navigator moves between the chats in the order in which /chats lists them.
type navigator struct {
	*reader
	pages *pages.Presenter
}

func (n navigator) presenters() map[string]presenter {
	return map[string]presenter{
		"previous-chat": {run: n.step(-1)}, "next-chat": {run: n.step(1)}, "last-chat": {run: n.back}, "chat": {run: n.byNumber},
		"unread": {run: n.markUnread}, "unread-from": {run: n.markUnread},
	}
}

// step goes round at the ends, and passes over archived chats unless it starts from one.
func (n navigator) step(by int) func(context.Context, action.Target) error {
	return func(ctx context.Context, t action.Target) error {
		all, err := n.env.Client.Chats(ctx, 0)
		all = slices.DeleteFunc(all, func(c client.Chat) bool { return c.Archived && !t.Chat.Archived })
		if len(all) == 0 {
			return err
		}
		at := slices.IndexFunc(all, func(c client.Chat) bool { return c.ID == t.Chat.ID })
		return n.open(ctx, all[(at+by+len(all))%len(all)].ID)
	}
}

func (n navigator) back(ctx context.Context, _ action.Target) error {
	if n.last == "" {
		return refusal("no other chat has been open yet", "")
	}
	return n.open(ctx, n.last)
}

func (n navigator) byNumber(ctx context.Context, t action.Target) error {
	all, err := n.env.Client.Chats(ctx, 0)
	if err != nil {
		return err
	}
	return n.pages.Start(ctx, "/chat", t.Arg, chats.ByNumber(t, func(number int) *client.Chat {
		if number < 1 || number > len(all) {
			return nil
		}
		return &all[number-1]
	}))
}

func (n navigator) markUnread(ctx context.Context, t action.Target) error {
	return n.pages.Start(ctx, "/unread", "", chats.MarkUnread(n.env, t, func(marked bool) {
		n.keptUnread = n.keptUnread || marked && t.Chat.ID == n.chat.ID
	}))
}
