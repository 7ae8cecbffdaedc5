package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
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

func (a *app) outbox() *cobra.Command {
	cmd := define("outbox", "List what has not been delivered yet, or has failed.", "godwit outbox\ngodwit outbox cancel ID",
		a.local(func(ctx context.Context, c *client.Client, _ []string) error {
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
			a.out.List(rows, "The outbox is empty.")
			return nil
		}))
	cmd.AddCommand(a.outboxCancel(), a.outboxRetry())
	return cmd
}

func (a *app) outboxCancel() *cobra.Command {
	return define("cancel ID", "Withdraw a queued message, or take a failed one off the list.", "godwit outbox cancel ID",
		a.local(func(ctx context.Context, c *client.Client, args []string) error {
			p, err := c.Cancel(ctx, args[0])
			if err != nil {
				return output.WithHint(err, client.CodeNotFound, outboxHint)
			}
			a.out.Resultf(newPendingRecord(p), "%s  %s", p.ID, output.DescribeReceipt(p.Receipt))
			return nil
		}))
}

func (a *app) outboxRetry() *cobra.Command {
	var wait waitFlag
	cmd := define("retry ID", `Send a failed or canceled message again, as a new one.

For a message that is still on its way, it only ends the present pause.`, "godwit outbox retry ID --wait delivered",
		a.local(func(ctx context.Context, c *client.Client, args []string) error {
			p, err := c.Retry(ctx, args[0])
			if err != nil {
				return output.WithHint(err, client.CodeNotFound, outboxHint)
			}
			ctx, cancel := a.patience(ctx)
			defer cancel()
			return a.awaitSent(ctx, c, p.Chat, p.ID, wait)
		}))
	wait.addTo(cmd)
	return cmd
}

func (a *app) sync() *cobra.Command {
	return define("sync", "Send what is due and fetch what is waiting, then exit.", "godwit sync && godwit unread",
		a.remote(func(ctx context.Context, c *client.Client, _ []string) error {
			synced, err := c.Sync(ctx)
			if err != nil {
				return err
			}
			a.out.Resultf(struct {
				Received int `json:"received"`
				Pending  int `json:"pending"`
			}(synced), "%d received, %d pending", synced.Received, synced.Pending)
			if status, err := c.Status(ctx); err == nil {
				a.adviseOf(status, client.Status{})
			}
			return nil
		}))
}
