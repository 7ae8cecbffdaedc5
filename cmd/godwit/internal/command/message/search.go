package message

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/internal/prose"
)

// Search returns "godwit search".
func Search(env *cli.Env) *cobra.Command {
	var in, from string
	var limit cli.Positive = 50
	cmd := cli.Define("search [WORDS]...", `Find messages in all stored history, newest first.

Each of WORDS must start a word of the message or of a file's name, in any letter case and
accenting. With --in or --from they may be left out.`,
		"godwit search invoice march\ngodwit search deploy --in crew --from Bob",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			query, err := resolveQuery(ctx, c, strings.Join(args, " "), in, from)
			if err != nil {
				return err
			}
			for left := int(limit); left > 0 && env.Out.Failed() == nil; left -= query.Limit {
				query.Limit = min(left, pageSize)
				hits, err := c.Search(ctx, query)
				if err != nil {
					return err
				}
				if len(hits) == 0 && left == int(limit) && !env.Out.JSON {
					env.Out.Advise("Nothing matches.")
				}
				for _, hit := range hits {
					lines := output.MessageLines(withoutMarkdown(hit.Message))
					lines[0] = hit.Message.ID + "  " + hit.ChatName + "  " + lines[0]
					env.Out.Result(hit.Message.Record(), lines...)
					query.After = hit.Cursor
				}
				if len(hits) < query.Limit {
					break
				}
			}
			return nil
		}))
	cmd.Flags().StringVar(&in, "in", "", "only in this `CHAT`")
	cmd.Flags().StringVar(&from, "from", "", "only from `WHO`, or from \"self\"")
	cmd.Flags().Var(&limit, "limit", "show at most this many")
	return cmd
}

func resolveQuery(ctx context.Context, c *client.Client, words, in, from string) (query client.Query, err error) {
	query.Words = words
	if strings.TrimSpace(words) == "" && in == "" && from == "" {
		return query, &client.Error{Code: client.CodeBadInput, Message: "there is nothing to search for", Hint: "give at least one word, --in or --from"}
	}
	if in != "" {
		query.Chat, err = lookup.Chat(ctx, c, in)
		if err != nil {
			return query, err
		}
	}
	if from == "" {
		return query, nil
	}
	query.From, err = lookup.Account(ctx, c, from)
	if client.ErrorCode(err) == client.CodeNotFound && query.Chat != "" {
		// A group's members need not be contacts.
		if member, groupErr := c.FindInGroup(ctx, query.Chat, from); groupErr == nil {
			query.From, err = member, nil
		}
	}
	return query, err
}

// withoutMarkdown returns m with its text as it reads.
func withoutMarkdown(m client.Message) client.Message {
	if !m.Markdown {
		return m
	}
	author, text, forwarded := prose.CutForward(m.Text)
	m.Text = prose.Parse(text).Plain()
	if forwarded {
		m.Text = prose.Forward(author, m.Text)
	}
	return m
}
