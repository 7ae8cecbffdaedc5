package message

import (
	"context"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/internal/date"
)

// pageSize is the most messages to ask the engine for at once.
const pageSize = 200

// Read returns "godwit read".
func Read(env *cli.Env) *cobra.Command {
	var limit cli.Positive = 50
	var mark, ids bool
	var since dateFlag
	var thread threadFlag
	cmd := cli.Define("read CHAT", `Print the last messages of a chat, oldest first.

It shows what is stored; "godwit sync" fetches. Lines that start with "--" after
the time are notices from Godwit. They do not count, and are not in the JSON.`,
		"godwit sync && godwit read Bob --mark\ngodwit read self --limit 5 --json\ngodwit read crew --since yesterday",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, _ []string) error {
			if since.typed != "" && thread.id != "" {
				return &client.Error{Code: client.CodeBadInput, Message: "--since and --thread do not go together", Hint: "leave one out"}
			}
			read := lastMessages
			if since.typed != "" {
				read = since.messages
			}
			if thread.id != "" {
				read = thread.messages
			}
			entries, err := read(ctx, c, chat, int(limit))
			if err != nil {
				return err
			}
			if len(entries) == 0 && !env.Out.JSON {
				env.Out.Advise("No messages. `godwit sync` fetches new ones.")
			}
			for _, m := range entries {
				if env.Out.JSON && m.Notice != "" {
					continue
				}
				lines := output.MessageLines(m)
				lines[0] = output.When(ids, m.ID+"  ") + lines[0]
				env.Out.Result(m.Record(), lines...)
			}
			if !mark || len(entries) == 0 || env.Out.Failed() != nil {
				return nil
			}
			return c.MarkRead(ctx, entries[len(entries)-1].ID)
		}))
	cmd.Flags().Var(&limit, "limit", "show this many messages")
	cmd.Flags().Var(&since, "since", "show all from this day on, or the first --limit: "+date.Examples)
	cmd.Flags().Var(&thread, "thread", "show the thread of this message: its first, and all replies or the last --limit")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		if (since.typed != "" || thread.id != "") && !cmd.Flags().Changed("limit") {
			limit = math.MaxInt32
		}
	}
	cmd.Flags().BoolVar(&mark, "mark", false, "mark the chat as read, up to the last message shown")
	cmd.Flags().BoolVar(&ids, "ids", false, "start each message with its ID, as --reply takes it")
	return cmd
}

// lastMessages returns a chat's last n messages and the notices among them, oldest first.
func lastMessages(ctx context.Context, c *client.Client, chat string, n int) ([]client.Message, error) {
	var entries []client.Message
	for before := ""; n > 0; {
		want := min(n, pageSize)
		page, err := c.Messages(ctx, chat, client.Page{Before: before, Limit: want})
		if err != nil {
			return nil, err
		}
		for _, m := range slices.Backward(page) {
			entries, before = append(entries, m), m.ID
			if m.Notice == "" {
				n--
			}
		}
		if len(page) < want {
			break
		}
	}
	slices.Reverse(entries)
	return entries, nil
}
