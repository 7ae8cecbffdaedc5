package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
)

func (a *app) channelOlder() *cobra.Command {
	var all bool
	cmd := define("older CHAT", "Fetch a page of posts from before the oldest one stored here.",
		"godwit channel older news --all && godwit read news --limit 1000",
		a.withHosted(client.Channel, func(ctx context.Context, c *client.Client, id string, _ []string) error {
			more, err := c.LoadOlderPosts(ctx, id)
			for all && more && err == nil {
				more, err = c.LoadOlderPosts(ctx, id)
			}
			if err != nil {
				return err
			}
			outcome := "All that the host has is stored here."
			if more {
				outcome = "Fetched a page. The host may have more."
			}
			a.out.Result(struct {
				idRecord
				More bool `json:"more"`
			}{idRecord{id}, more}, outcome)
			return nil
		}))
	cmd.Flags().BoolVar(&all, "all", false, "fetch every page")
	return cmd
}

func (a *app) postReport() *cobra.Command {
	return define("report ID REASON", "Report a post to the host's operator, who learns your account.", "godwit channel report ID 'This is spam'",
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			err := c.ReportPost(ctx, args[0], args[1])
			if err == nil {
				a.out.Result(idRecord{args[0]}, "Reported the post.")
			}
			return noSuchMessage(err)
		}))
}
