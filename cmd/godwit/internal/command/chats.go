package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func findChat(ctx context.Context, c *client.Client, name string) (string, error) {
	chat, err := c.FindChat(ctx, name)
	return chat, output.WithHint(err, client.CodeNotFound, "`godwit chats` lists the chats, and `godwit contact add LINK` starts one")
}

func (a *app) withChat(do targeted) func(*cobra.Command, []string) error {
	return a.local(func(ctx context.Context, c *client.Client, args []string) error {
		chat, err := findChat(ctx, c, args[0])
		if err != nil {
			return err
		}
		return do(ctx, c, chat, args)
	})
}

type chatRecord struct {
	ID             string          `json:"id"`
	Kind           client.ChatKind `json:"kind"`
	Name           string          `json:"name"`
	Unread         int             `json:"unread"`
	Mentioned      bool            `json:"mentioned,omitzero"`
	Self           bool            `json:"self,omitzero"`
	ReadOnly       bool            `json:"read_only,omitzero"`
	Note           string          `json:"note,omitzero"`
	Muted          bool            `json:"muted,omitzero"`
	Pinned         bool            `json:"pinned,omitzero"`
	Archived       bool            `json:"archived,omitzero"`
	DisappearAfter int64           `json:"disappear_after,omitzero"`
	ForwardSecret  bool            `json:"forward_secret,omitzero"`
}

func newChatRecord(c client.Chat) chatRecord {
	return chatRecord{c.ID, c.Kind, c.Name, c.Unread, c.Mentioned, c.Self, c.ReadOnly, c.Note, c.Muted, c.Pinned, c.Archived, c.DisappearAfter, c.ForwardSecret}
}

func (a *app) chats() *cobra.Command {
	var unread bool
	kind := choice{allowed: []string{string(client.Direct), string(client.Group), string(client.Channel)}}
	cmd := define("chats", "List the chats, newest first.", "godwit chats\ngodwit chats --unread --kind group",
		a.local(func(ctx context.Context, c *client.Client, _ []string) error {
			chats, err := c.Chats(ctx, 0)
			if err != nil {
				return err
			}
			slices.SortStableFunc(chats, func(a, b client.Chat) int { return b.ActiveAt.Compare(a.ActiveAt) }) // pinned or not
			var rows []output.Row
			for _, chat := range chats {
				if unread && chat.Unread == 0 || kind.value != "" && string(chat.Kind) != kind.value {
					continue
				}
				rows = append(rows, output.Row{
					Record: newChatRecord(chat),
					Cells: []string{
						chat.ID, string(chat.Kind),
						when(chat.Unread > 0, fmt.Sprintf("%d unread", chat.Unread)) + when(chat.Mentioned, " @"),
						strings.TrimSpace(when(chat.Pinned, "pinned ") + when(chat.Muted, "muted ") + when(chat.Archived, "archived")),
						chat.Name, chat.Note,
					},
				})
			}
			a.out.List(rows, "No such chats.")
			return nil
		}))
	cmd.Flags().BoolVar(&unread, "unread", false, "only chats with unread messages")
	cmd.Flags().Var(&kind, "kind", "only chats of this kind")
	return cmd
}

func (a *app) unread() *cobra.Command {
	return define("unread", `Print the unread counts on one short line.

It reads what is stored and uses no network, so it suits a status bar.`,
		"godwit unread\ntmux set -g status-right '#(godwit unread)'",
		a.local(func(ctx context.Context, c *client.Client, _ []string) error {
			unread, err := c.Unread(ctx)
			if err != nil {
				return err
			}
			a.out.Resultf(struct {
				Total    int `json:"total"`
				Chats    int `json:"chats"`
				Requests int `json:"requests"`
			}(unread), "%d unread%s%s", unread.Total,
				when(unread.Chats > 0, " in "+output.Count(unread.Chats, "chat")),
				when(unread.Requests > 0, ", "+output.Count(unread.Requests, "request")))
			return nil
		}))
}
