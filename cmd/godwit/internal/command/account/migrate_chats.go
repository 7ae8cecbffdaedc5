package account

import (
	"context"
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// chatsToMove returns what --with-groups takes along. With no link, that goes to where the account is going, or lives.
func chatsToMove(ctx context.Context, c *client.Client, status client.Status, link string) (to string, ids []string, _ error) {
	switch {
	case link != "":
	case status.Move != nil:
		link = status.Move.To.Link
	default:
		me, err := c.Account(ctx)
		if err != nil {
			return "", nil, err
		}
		link = me.Home.Link
	}
	chats, err := c.LeftBehind(ctx, link)
	for _, chat := range chats {
		ids = append(ids, chat.ID)
	}
	return link, ids, err
}

// showChats lets members follow the groups that have moved with the account, and says what has
// stayed behind. It fails if a chat was refused.
func showChats(ctx context.Context, env *cli.Env, c *client.Client) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	var moved, refused []string
	if status.Move != nil {
		for _, chat := range status.Move.Chats {
			if chat.Refusal == "" {
				moved = append(moved, chat.ID)
			} else {
				refused = append(refused, fmt.Sprintf("the %s %s (%s)", chat.Kind, chat.Name, chat.Refusal))
			}
		}
	}
	if moved != nil {
		hosted.Linger(ctx, env, c, moved...)
	}
	for _, id := range moved {
		if g, err := c.Group(ctx, id); err == nil {
			hosted.ShowAbsent(env.Out, g)
		}
	}
	if refused != nil {
		return &client.Error{
			Code: client.CodeFailed, Message: "the account has moved, but not all of " + strings.Join(refused, ", "),
			Hint: "`godwit migrate --with-groups` tries again, and `godwit group move` or `godwit channel move` takes one elsewhere",
		}
	}
	return showLeftBehind(ctx, env.Out, c)
}

func showLeftBehind(ctx context.Context, out *output.Printer, c *client.Client) error {
	me, err := c.Account(ctx)
	if err != nil {
		return err
	}
	chats, err := c.LeftBehind(ctx, me.Home.Link)
	if len(chats) == 0 {
		return err
	}
	out.Advise("These are yours, and stay on the relay that you left:")
	for _, chat := range chats {
		out.Advise("  the %s %s%s", chat.Kind, chat.Name, output.When(chat.Rooms > 0, ", with "+output.Count(chat.Rooms, "room")))
	}
	out.Advise("`godwit migrate --with-groups` brings them all; `godwit group move CHAT` or `godwit channel move CHAT` brings one.")
	return nil
}
