// Package contact has the commands for invites, requests and contacts.
package contact

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Command returns "godwit contact" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	return cli.Parent("contact", `Add, accept, list and block people.

WHO is an account ID, an alias, or the name that the person had when first seen.`,
		"godwit contact add @invite.txt\ngodwit contact accept Bob\ngodwit contact list",
		addCommand(env), requestsCommand(env), acceptCommand(env),
		personCommand(env, "dismiss", "Dismissed", "Close a request without answering or blocking.", (*client.Client).Dismiss),
		listCommand(env), aliasCommand(env), verifyCommand(env),
		personCommand(env, "remove", "Removed", "End a contact, or withdraw a request. The history stays.\n\nWhat they write from then on fails, with the reason. To keep them unaware, block them.", (*client.Client).RemoveContact),
		personCommand(env, "block", "Blocked", "Drop all that someone sends from now on. They are not told.", withBlockSync(env.Out, (*client.Client).Block)),
		personCommand(env, "unblock", "Unblocked", "Take messages and requests from someone again.", withBlockSync(env.Out, (*client.Client).Unblock)),
	)
}

type personRecord struct {
	Account string `json:"account"`
}

// personAction is a method of the client that takes an account.
type personAction func(*client.Client, context.Context, string) error

// withBlockSync follows a block or an unblock with word to the relay, which would otherwise go on as before.
func withBlockSync(out *output.Printer, do personAction) personAction {
	return func(c *client.Client, ctx context.Context, account string) error {
		if err := do(c, ctx, account); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if c.SyncBlocks(ctx) != nil {
			out.Advise("warning: your relay has not heard of that yet. It will at the next `godwit sync`.")
		}
		return nil
	}
}

// personCommand returns a command that does one thing to WHO.
func personCommand(env *cli.Env, verb, done, help string, do personAction) *cobra.Command {
	return cli.Define(verb+" WHO", help, "godwit contact "+verb+" Bob",
		lookup.WithPerson(env, func(ctx context.Context, c *client.Client, account string, args []string) error {
			if err := do(c, ctx, account); err != nil {
				return err
			}
			env.Out.Resultf(personRecord{account}, "%s %s.", done, args[0])
			return nil
		}))
}

func listCommand(env *cli.Env) *cobra.Command {
	var blocked bool
	cmd := cli.Define("list", "List the contacts.", "godwit contact list\ngodwit contact list --blocked",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			list, empty := c.Contacts, "No contacts yet. `godwit invite` makes a link to give to someone."
			if blocked {
				list, empty = c.Blocked, "Nobody is blocked."
			}
			contacts, err := list(ctx)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, contact := range contacts {
				rows = append(rows, output.Row{
					Record: struct {
						Account  string `json:"account"`
						Name     string `json:"name"`
						Verified bool   `json:"verified"`
						Alias    string `json:"alias,omitzero"`
						Blocked  bool   `json:"blocked,omitzero"`
					}{contact.Account, contact.Name, contact.Verified, contact.Alias, contact.Blocked},
					// The name comes last, so that it cannot imitate the mark.
					Cells: []string{contact.Account, output.When(contact.Verified, "verified"), contact.Name},
				})
			}
			env.Out.List(rows, empty)
			return nil
		}))
	cmd.Flags().BoolVar(&blocked, "blocked", false, "list the blocked people instead")
	return cmd
}

func aliasCommand(env *cli.Env) *cobra.Command {
	return cli.Define("alias WHO NAME", "Give a contact a name of your own. An empty one removes it.",
		"godwit contact alias Bob plumber\ngodwit contact alias plumber ''",
		lookup.WithPerson(env, func(ctx context.Context, c *client.Client, account string, args []string) error {
			if err := c.SetAlias(ctx, account, args[1]); err != nil {
				return err
			}
			if args[1] == "" {
				env.Out.Result(personRecord{account}, "Removed the alias.")
			} else {
				env.Out.Resultf(personRecord{account}, "%s is now called %s.", args[0], args[1])
			}
			return nil
		}))
}

func verifyCommand(env *cli.Env) *cobra.Command {
	var show, undo bool
	cmd := cli.Define("verify WHO", `Show the safety number, and mark the contact as verified.

You both see the same number exactly if nobody has swapped one account for
another. Compare it in person or on a call; --show only prints it.`,
		"godwit contact verify Bob --show\ngodwit contact verify Bob",
		lookup.WithPerson(env, func(ctx context.Context, c *client.Client, account string, args []string) error {
			number, err := c.SafetyNumber(ctx, account)
			if err == nil && !show {
				err = c.SetVerified(ctx, account, !undo)
			}
			if err != nil {
				return err
			}
			env.Out.Result(struct {
				Account      string `json:"account"`
				SafetyNumber string `json:"safety_number"`
			}{account, number}, number)
			switch {
			case show:
			case undo:
				env.Out.Advise("%s is no longer marked as verified.", args[0])
			default:
				env.Out.Advise("%s is marked as verified. If they see another number, run this again with --undo.", args[0])
			}
			return nil
		}))
	cmd.Flags().BoolVar(&show, "show", false, "only show the number")
	cmd.Flags().BoolVar(&undo, "undo", false, "take the mark away")
	return cmd
}
