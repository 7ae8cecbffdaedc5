package online

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
)

// Sync returns "godwit sync".
func Sync(env *cli.Env) *cobra.Command {
	return cli.Define("sync", "Send what is due and fetch what is waiting, then exit.", "godwit sync && godwit unread",
		env.Remote(func(ctx context.Context, c *client.Client, _ []string) error {
			synced, err := c.Sync(ctx)
			if err != nil {
				return err
			}
			env.Out.Resultf(struct {
				Received int `json:"received"`
				Pending  int `json:"pending"`
			}(synced), "%d received, %d pending", synced.Received, synced.Pending)
			if status, err := c.Status(ctx); err == nil {
				warnOfStatus(env.Out, status, client.Status{})
			}
			return nil
		}))
}
