package channel

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/hosted"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func olderCommand(env *cli.Env) *cobra.Command {
	var all bool
	cmd := cli.Define("older CHAT", "Fetch a page of posts from before the oldest one stored here.",
		"godwit channel older news --all && godwit read news --limit 1000",
		hosted.WithChat(env, client.Channel, func(ctx context.Context, c *client.Client, id string, _ []string) error {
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
			env.Out.Result(struct {
				ID   string `json:"id"`
				More bool   `json:"more"`
			}{id, more}, outcome)
			return nil
		}))
	cmd.Flags().BoolVar(&all, "all", false, "fetch every page")
	return cmd
}

func reportCommand(env *cli.Env) *cobra.Command {
	return cli.Define("report ID REASON", "Report a post to the host's operator, who learns your account.", "godwit channel report ID 'This is spam'",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			err := c.ReportPost(ctx, args[0], args[1])
			if err == nil {
				env.Out.Result(output.IDRecord{ID: args[0]}, "Reported the post.")
			}
			return lookup.WithMessageHint(err)
		}))
}
