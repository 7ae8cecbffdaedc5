// Package chat has the commands that list chats and change their settings.
package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

type chatRecord struct {
	ID             string             `json:"id"`
	Kind           client.ChatKind    `json:"kind"`
	Name           string             `json:"name"`
	Unread         int                `json:"unread"`
	Mentioned      bool               `json:"mentioned,omitzero"`
	Self           bool               `json:"self,omitzero"`
	ReadOnly       bool               `json:"read_only,omitzero"`
	Note           string             `json:"note,omitzero"`
	Muted          bool               `json:"muted,omitzero"`
	Pinned         bool               `json:"pinned,omitzero"`
	Archived       bool               `json:"archived,omitzero"`
	DisappearAfter int64              `json:"disappear_after,omitzero"`
	ForwardSecret  bool               `json:"forward_secret,omitzero"`
	PostQuantum    bool               `json:"post_quantum,omitzero"`
	HeldBackBy     []string           `json:"held_back_by,omitempty"`
	Notify         client.NotifyLevel `json:"notify"`
	Team           string             `json:"team,omitzero"`
	IsTeam         bool               `json:"is_team,omitzero"`
}

func newChatRecord(c client.Chat) chatRecord {
	return chatRecord{
		c.ID, c.Kind, c.Name, c.Unread, c.Mentioned, c.Self, c.ReadOnly, c.Note, c.Muted, c.Pinned, c.Archived, c.DisappearAfter,
		c.ForwardSecret, c.PostQuantum, c.HeldBackBy, c.Notify, c.Team, c.IsTeam,
	}
}

// List returns "godwit chats".
func List(env *cli.Env) *cobra.Command {
	var unread bool
	kind := cli.Choice{Allowed: []string{string(client.Direct), string(client.Group), string(client.Channel)}}
	cmd := cli.Define("chats", "List the chats, newest first.", "godwit chats\ngodwit chats --unread --kind group",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			chats, err := c.Chats(ctx, 0)
			if err != nil {
				return err
			}
			slices.SortStableFunc(chats, func(x, y client.Chat) int { return y.ActiveAt.Compare(x.ActiveAt) }) // pinned or not
			var rows []output.Row
			for _, chat := range chats {
				if unread && chat.Unread == 0 || kind.Value != "" && string(chat.Kind) != kind.Value {
					continue
				}
				rows = append(rows, output.Row{
					Record: newChatRecord(chat),
					Cells: []string{
						chat.ID, string(chat.Kind),
						output.When(chat.Unread > 0, fmt.Sprintf("%d unread", chat.Unread)) + output.When(chat.Mentioned, " @"),
						strings.TrimSpace(output.When(chat.Pinned, "pinned ") + output.When(chat.Muted, "muted ") +
							output.When(chat.Notify == client.NotifyMentions, "mentions ") + output.When(chat.Archived, "archived")),
						chat.Name, chat.Note,
					},
				})
			}
			env.Out.List(rows, "No such chats.")
			return nil
		}))
	cmd.Flags().BoolVar(&unread, "unread", false, "only chats with unread messages")
	cmd.Flags().Var(&kind, "kind", "only chats of this kind")
	return cmd
}

// Unread returns "godwit unread".
func Unread(env *cli.Env) *cobra.Command {
	return cli.Define("unread", `Print the unread counts on one short line.

It reads what is stored and uses no network, so it suits a status bar.`,
		"godwit unread\ntmux set -g status-right '#(godwit unread)'",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			unread, err := c.Unread(ctx)
			if err != nil {
				return err
			}
			env.Out.Resultf(struct {
				Total    int `json:"total"`
				Chats    int `json:"chats"`
				Requests int `json:"requests"`
			}(unread), "%d unread%s%s", unread.Total,
				output.When(unread.Chats > 0, " in "+output.Count(unread.Chats, "chat")),
				output.When(unread.Requests > 0, ", "+output.Count(unread.Requests, "request")))
			return nil
		}))
}
