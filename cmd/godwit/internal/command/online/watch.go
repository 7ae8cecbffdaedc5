package online

import (
	"context"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// The types of line that watch adds to the client's types of change.
const (
	typeReady  client.ChangeType = "ready"
	typeNotice client.ChangeType = "notice"
)

type changeRecord struct {
	Cursor  client.Cursor         `json:"cursor,string"`
	Type    client.ChangeType     `json:"type"`
	Chat    string                `json:"chat,omitzero"`
	ID      string                `json:"id,omitzero"`
	Message *client.MessageRecord `json:"message,omitzero"`
	Notice  string                `json:"notice,omitzero"`
}

// Watch returns "godwit watch".
func Watch(env *cli.Env) *cobra.Command {
	var since string
	cmd := cli.Define("watch", `Stay connected, and print each change as it happens.

The first line has the type "ready". Pass the last cursor seen to --since to go on
with no gap and no repeat. If that is too old, one "reset" says so.`,
		`godwit watch
godwit watch --json | jq -r 'select(.type == "message") | .message.text'
godwit watch --json --since 1042`,
		func(cmd *cobra.Command, _ []string) error {
			from, err := strconv.ParseUint(since, 10, 64)
			if since != "" && err != nil {
				return cli.UsageError(cmd, "--since takes a cursor that watch has printed, not %.40q", since)
			}
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			output.OnHangUp(os.Stdout, cancel)
			return cli.IgnoreStop(ctx, env.WithOptions(ctx, cli.Online, func(options client.Options) (err error) {
				cursor := client.Cursor(from)
				if since == "" {
					cursor, err = cursorNow(ctx, env, options)
					if err != nil {
						return err
					}
				}
				return env.WithOpened(ctx, options, func(c *client.Client) error { return printChanges(ctx, env.Out, c, cursor) })
			}))
		})
	cmd.Flags().StringVar(&since, "since", "", "start after this `CURSOR`, not now")
	return cmd
}

// cursorNow reads the cursor without connecting, so that what waits at the relay comes after it.
func cursorNow(ctx context.Context, env *cli.Env, options client.Options) (cursor client.Cursor, err error) {
	options.Offline = true
	err = env.WithOpened(ctx, options, func(c *client.Client) error {
		cursor, err = c.Cursor(ctx)
		return err
	})
	return cursor, err
}

func printChanges(ctx context.Context, out *output.Printer, c *client.Client, cursor client.Cursor) error {
	printChange(out, client.Change{Cursor: cursor, Type: typeReady})
	for out.Failed() == nil {
		changes, err := c.Changes(ctx, cursor)
		if err != nil {
			return err
		}
		for _, change := range changes {
			printChange(out, change)
			cursor = change.Cursor
		}
	}
	return nil
}

func printChange(out *output.Printer, change client.Change) {
	record := changeRecord{Cursor: change.Cursor, Type: change.Type, Chat: change.Chat, ID: change.MessageID}
	lines := []string{change.MessageID}
	switch m := change.Message; {
	case m == nil && change.Type == client.MessageAdded:
		record.Type = client.MessageDeleted // since then; a "message" line always has its message
	case m == nil:
	case m.Notice != "":
		record.Type, record.Notice, lines = typeNotice, m.Text, output.MessageLines(*m)
	default:
		record.Message, lines = new(m.Record()), output.MessageLines(*m)
	}
	lines[0] = strconv.FormatUint(uint64(change.Cursor), 10) + "  " + string(record.Type) +
		output.When(change.Chat != "", "  "+change.Chat) + output.When(lines[0] != "", "  "+lines[0])
	out.Result(record, lines...)
}
