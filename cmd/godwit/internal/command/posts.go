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
				chatRecord
				More bool `json:"more"`
			}{chatRecord{id}, more}, outcome)
			return nil
		}))
	cmd.Flags().BoolVar(&all, "all", false, "fetch every page")
	return cmd
}

// onPost runs an action on the post whose ID is the first argument.
func (a *app) onPost(done string, do action) func(*cobra.Command, []string) error {
	return a.remote(func(ctx context.Context, c *client.Client, args []string) error {
		if err := do(ctx, c, args); err != nil {
			return noSuchMessage(err)
		}
		a.out.Result(struct {
			ID string `json:"id"`
		}{args[0]}, done)
		return nil
	})
}

func (a *app) postEdit() *cobra.Command {
	return define("edit ID [TEXT]", "Replace the text of a post.\n\nWithout TEXT, standard input is the text. "+publicNote,
		"godwit read news --ids\ngodwit channel edit ID 'Version 2.0.1 is out'",
		func(cmd *cobra.Command, args []string) error {
			text, err := a.text(cmd.Context(), args[1:])
			if err != nil {
				return err
			}
			return a.onPost("Edited the post.", func(ctx context.Context, c *client.Client, args []string) error {
				return c.EditPost(ctx, args[0], text)
			})(cmd, args)
		})
}

func (a *app) postDelete() *cobra.Command {
	return define("delete ID", "Remove a post from the host and from its followers.", "godwit channel delete ID",
		a.onPost("Deleted the post.", func(ctx context.Context, c *client.Client, args []string) error {
			return c.DeletePost(ctx, args[0])
		}))
}

func (a *app) postReport() *cobra.Command {
	return define("report ID REASON", "Report a post to the host's operator, who learns your account.", "godwit channel report ID 'This is spam'",
		a.onPost("Reported the post.", func(ctx context.Context, c *client.Client, args []string) error {
			return c.ReportPost(ctx, args[0], args[1])
		}))
}
