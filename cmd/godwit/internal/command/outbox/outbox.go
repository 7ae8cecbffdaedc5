// Package outbox has the commands for what has not been delivered.
package outbox

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

const outboxHint = "`godwit outbox` lists the IDs"

type pendingRecord struct {
	ID   string `json:"id"`
	Chat string `json:"chat"`
	output.Receipt
	Name     string `json:"name"`
	Text     string `json:"text"`
	QueuedAt string `json:"queued_at"`
}

func newPendingRecord(p client.Pending) pendingRecord {
	return pendingRecord{p.ID, p.Chat, output.Receipt(p.Receipt), p.Name, p.Text, output.Timestamp(p.QueuedAt)}
}

// Command returns "godwit outbox" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	cmd := cli.Define("outbox", "List what has not been delivered yet, or has failed.", "godwit outbox\ngodwit outbox cancel ID",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			pending, err := c.Outbox(ctx)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, p := range pending {
				rows = append(rows, output.Row{
					Record: newPendingRecord(p),
					Cells:  []string{p.ID, output.LocalTime(p.QueuedAt), p.Name, output.Excerpt(p.Text), output.DescribeReceipt(p.Receipt)},
				})
			}
			env.Out.List(rows, "The outbox is empty.")
			return nil
		}))
	cmd.AddCommand(cancelCommand(env), retryCommand(env))
	return cmd
}

func cancelCommand(env *cli.Env) *cobra.Command {
	return cli.Define("cancel ID", "Withdraw a queued message, or take a failed one off the list.", "godwit outbox cancel ID",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			p, err := c.Cancel(ctx, args[0])
			if err != nil {
				return output.WithHint(err, client.CodeNotFound, outboxHint)
			}
			env.Out.Resultf(newPendingRecord(p), "%s  %s", p.ID, output.DescribeReceipt(p.Receipt))
			return nil
		}))
}

func retryCommand(env *cli.Env) *cobra.Command {
	var wait delivery.WaitFlag
	cmd := cli.Define("retry ID", `Send a failed or canceled message again, as a new one.

For a message that is still on its way, it only ends the present pause.`, "godwit outbox retry ID --wait delivered",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			p, err := c.Retry(ctx, args[0])
			if err != nil {
				return output.WithHint(err, client.CodeNotFound, outboxHint)
			}
			ctx, cancel := env.WithTimeout(ctx)
			defer cancel()
			return delivery.Await(ctx, env.Out, c, p.Chat, p.ID, wait)
		}))
	wait.AddTo(cmd)
	return cmd
}
