package message

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Mentions returns "godwit mentions".
func Mentions(env *cli.Env) *cobra.Command {
	var limit cli.Positive = 50
	cmd := cli.Define("mentions", `Print what mentions or answers you, in all chats, newest first.

It shows what is stored, and marks nothing as read.`, "godwit sync && godwit mentions\ngodwit mentions --limit 5 --json",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			list, err := c.Mentions(ctx, int(limit))
			if err == nil && len(list) == 0 && !env.Out.JSON {
				env.Out.Advise("Nobody has mentioned or answered you.")
			}
			for _, entry := range list {
				lines := output.MessageLines(entry.Message)
				lines[0] = entry.Message.ID + "  " + entry.ChatName + output.When(entry.Message.Unread, " (unread)") + "  " + lines[0]
				env.Out.Result(entry.Message.Record(), lines...)
			}
			return err
		}))
	cmd.Flags().Var(&limit, "limit", "show at most this many")
	return cmd
}

// Files returns "godwit files".
func Files(env *cli.Env) *cobra.Command {
	var limit cli.Positive = 50
	cmd := cli.Define("files CHAT", `Print a chat's messages that have files or links, newest first.

"godwit save ID" downloads a message's files.`, "godwit files crew\ngodwit files Bob --json",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, _ []string) error {
			list, err := c.Shared(ctx, chat, int(limit))
			if err == nil && len(list) == 0 && !env.Out.JSON {
				env.Out.Advise("No files or links.")
			}
			for _, entry := range list {
				m := entry.Message
				lines := []string{m.ID + "  " + output.LocalTime(m.SentAt) + "  " + m.Name}
				for _, file := range m.Files {
					lines = append(lines, "    file "+file.Name+", "+output.Count(int(file.Size), "byte"))
				}
				for _, address := range entry.Links {
					lines = append(lines, "    link "+address)
				}
				env.Out.Result(struct {
					client.MessageRecord
					Links []string `json:"links,omitempty"`
				}{m.Record(), entry.Links}, lines...)
			}
			return err
		}))
	cmd.Flags().Var(&limit, "limit", "show at most this many messages")
	return cmd
}
