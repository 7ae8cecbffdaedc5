package message

import (
	"context"
	"slices"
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
accenting. With --in or --from they may be left out. in:CHAT and from:WHO do the same, if the name is known.`,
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
	if strings.TrimSpace(words) == "" && in == "" && from == "" {
		return query, &client.Error{Code: client.CodeBadInput, Message: "there is nothing to search for", Hint: "give at least one word, --in or --from"}
	}
	if in != "" {
		query.Chat, err = lookup.Chat(ctx, c, in)
		if err != nil {
			return query, err
		}
	}
	if from != "" {
		query.From, err = findAuthor(ctx, c, query.Chat, from)
	}
	for word := range strings.FieldsSeq(words) {
		if !takeFilter(ctx, c, &query, word) {
			query.Words += word + " "
		}
	}
	return query, err
}

// takeFilter reports whether a word is in:CHAT or from:WHO, with a name that is known. Any other is searched for.
func takeFilter(ctx context.Context, c *client.Client, query *client.Query, word string) bool {
	var found string
	switch filter, name, _ := strings.Cut(word, ":"); {
	case name == "":
	case strings.EqualFold(filter, "in") && query.Chat == "":
		found, _ = lookup.Chat(ctx, c, name)
		query.Chat = found
	case strings.EqualFold(filter, "from") && query.From == "":
		found, _ = findAuthor(ctx, c, query.Chat, name)
		query.From = found
	}
	return found != ""
}

// findAuthor also knows the members of groups, who need not be contacts. chat may be empty.
func findAuthor(ctx context.Context, c *client.Client, chat, name string) (string, error) {
	account, err := lookup.Account(ctx, c, name)
	if client.ErrorCode(err) != client.CodeNotFound {
		return account, err
	}
	if member, groupErr := c.FindInGroup(ctx, chat, name); groupErr == nil {
		return member, nil
	}
	members, _ := c.Members(ctx) // failing that, the first refusal stands
	members = slices.DeleteFunc(members, func(m client.Member) bool { return !strings.EqualFold(m.Name, name) })
	if len(members) == 1 {
		return members[0].Account, nil
	}
	return "", err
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
