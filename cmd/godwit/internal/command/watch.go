package command

import (
	"context"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// The types of line that watch adds to the client's types of change.
const (
	typeReady  client.ChangeType = "ready"
	typeNotice client.ChangeType = "notice"
)

type changeRecord struct {
	Cursor  client.Cursor     `json:"cursor,string"`
	Type    client.ChangeType `json:"type"`
	Chat    string            `json:"chat,omitzero"`
	ID      string            `json:"id,omitzero"`
	Message *output.Message   `json:"message,omitzero"`
	Notice  string            `json:"notice,omitzero"`
}

func (a *app) watch() *cobra.Command {
	var since string
	cmd := define("watch", `Stay connected, and print each change as it happens.

The first line has the type "ready". Pass the last cursor seen to --since to go on
with no gap and no repeat. If that is too old, one "reset" says so.`,
		`godwit watch
godwit watch --json | jq -r 'select(.type == "message") | .message.text'
godwit watch --json --since 1042`,
		func(cmd *cobra.Command, _ []string) error {
			from, err := strconv.ParseUint(since, 10, 64)
			if since != "" && err != nil {
				return usage(cmd, "--since takes a cursor that watch has printed, not %.40q", since)
			}
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			output.OnHangUp(os.Stdout, cancel)
			return stopped(ctx, a.withOptions(ctx, online, func(options client.Options) (err error) {
				cursor := client.Cursor(from)
				if since == "" {
					if cursor, err = a.cursorNow(ctx, options); err != nil {
						return err
					}
				}
				return a.using(ctx, options, func(c *client.Client) error { return a.printChanges(ctx, c, cursor) })
			}))
		})
	cmd.Flags().StringVar(&since, "since", "", "start after this `CURSOR`, not now")
	return cmd
}

// cursorNow reads the cursor without connecting, so that what waits at the relay comes after it.
func (a *app) cursorNow(ctx context.Context, options client.Options) (cursor client.Cursor, err error) {
	options.Offline = true
	err = a.using(ctx, options, func(c *client.Client) error {
		cursor, err = c.Cursor(ctx)
		return err
	})
	return cursor, err
}

func (a *app) printChanges(ctx context.Context, c *client.Client, cursor client.Cursor) error {
	a.printChange(client.Change{Cursor: cursor, Type: typeReady})
	for a.out.Failed() == nil {
		changes, err := c.Changes(ctx, cursor)
		if err != nil {
			return err
		}
		for _, change := range changes {
			a.printChange(change)
			cursor = change.Cursor
		}
	}
	return nil
}

func (a *app) printChange(change client.Change) {
	record := changeRecord{Cursor: change.Cursor, Type: change.Type, Chat: change.Chat, ID: change.MessageID}
	lines := []string{change.MessageID}
	switch m := change.Message; {
	case m == nil && change.Type == client.MessageAdded:
		record.Type = client.MessageDeleted // since then; a "message" line always has its message
	case m == nil:
	case m.Notice != "":
		record.Type, record.Notice, lines = typeNotice, m.Text, output.MessageLines(*m)
	default:
		record.Message, lines = output.NewMessage(*m), output.MessageLines(*m)
	}
	lines[0] = strconv.FormatUint(uint64(change.Cursor), 10) + "  " + string(record.Type) +
		when(change.Chat != "", "  "+change.Chat) + when(lines[0] != "", "  "+lines[0])
	a.out.Result(record, lines...)
}
