package command

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/protocol"
)

func (a *app) contact() *cobra.Command {
	return family("contact", `Add, accept, list and block people.

WHO is an account ID, an alias, or the name that the person had when first seen.`,
		"godwit contact add @invite.txt\ngodwit contact accept Bob\ngodwit contact list",
		a.contactAdd(), a.contactRequests(), a.contactAccept(),
		a.onPerson("dismiss", "Dismissed", "Close a request without answering or blocking.", (*client.Client).Dismiss),
		a.contactList(), a.contactAlias(), a.contactVerify(),
		a.onPerson("remove", "Removed", "End a contact, or withdraw a request. The history stays.\n\nWhat they write from then on fails, with the reason. To keep them unaware, block them.", (*client.Client).RemoveContact),
		a.onPerson("block", "Blocked", "Drop all that someone sends from now on. They are not told.", a.tellingRelay((*client.Client).Block)),
		a.onPerson("unblock", "Unblocked", "Take messages and requests from someone again.", a.tellingRelay((*client.Client).Unblock)),
	)
}

type personRecord struct {
	Account string `json:"account"`
}

// onPerson returns a command that does one thing to WHO.
// personAction is a method of the client that takes an account.
type personAction func(*client.Client, context.Context, string) error

// tellingRelay follows a block or an unblock with word to the relay, which would otherwise go on as before.
func (a *app) tellingRelay(do personAction) personAction {
	return func(c *client.Client, ctx context.Context, account string) error {
		if err := do(c, ctx, account); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if c.SyncBlocks(ctx) != nil {
			a.out.Advise("warning: your relay has not heard of that yet. It will at the next `godwit sync`.")
		}
		return nil
	}
}

func (a *app) onPerson(verb, done, help string, do personAction) *cobra.Command {
	return define(verb+" WHO", help, "godwit contact "+verb+" Bob",
		a.withPerson(func(ctx context.Context, c *client.Client, account string, args []string) error {
			if err := do(c, ctx, account); err != nil {
				return err
			}
			a.out.Resultf(personRecord{account}, "%s %s.", done, args[0])
			return nil
		}))
}

// targeted is an action on the person or chat that its first argument names.
type targeted func(ctx context.Context, c *client.Client, id string, args []string) error

func (a *app) withPerson(do targeted) func(*cobra.Command, []string) error {
	return a.local(func(ctx context.Context, c *client.Client, args []string) error {
		account, err := findPerson(ctx, c, args[0])
		if err != nil {
			return err
		}
		return do(ctx, c, account, args)
	})
}

func findPerson(ctx context.Context, c *client.Client, name string) (string, error) {
	account, err := c.FindPerson(ctx, name)
	return account, output.WithHint(err, client.CodeNotFound, "see `godwit contact list` and `godwit contact requests`; `godwit sync` fetches new requests")
}

// findAccount is findPerson, but also takes "self" and the ID of a stranger.
func findAccount(ctx context.Context, c *client.Client, name string) (string, error) {
	if strings.EqualFold(name, "self") {
		return c.FindChat(ctx, name)
	}
	if new(protocol.AccountID).UnmarshalText([]byte(name)) == nil {
		return name, nil
	}
	return findPerson(ctx, c, name)
}

func (a *app) contactList() *cobra.Command {
	var blocked bool
	cmd := define("list", "List the contacts.", "godwit contact list\ngodwit contact list --blocked",
		a.local(func(ctx context.Context, c *client.Client, _ []string) error {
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
					Cells: []string{contact.Account, when(contact.Verified, "verified"), contact.Name},
				})
			}
			a.out.List(rows, empty)
			return nil
		}))
	cmd.Flags().BoolVar(&blocked, "blocked", false, "list the blocked people instead")
	return cmd
}

// when returns text if it applies, and otherwise nothing.
func when(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

func (a *app) contactAlias() *cobra.Command {
	return define("alias WHO NAME", "Give a contact a name of your own. An empty one removes it.",
		"godwit contact alias Bob plumber\ngodwit contact alias plumber ''",
		a.withPerson(func(ctx context.Context, c *client.Client, account string, args []string) error {
			if err := c.SetAlias(ctx, account, args[1]); err != nil {
				return err
			}
			if args[1] == "" {
				a.out.Result(personRecord{account}, "Removed the alias.")
			} else {
				a.out.Resultf(personRecord{account}, "%s is now called %s.", args[0], args[1])
			}
			return nil
		}))
}

func (a *app) contactVerify() *cobra.Command {
	var show, undo bool
	cmd := define("verify WHO", `Show the safety number, and mark the contact as verified.

You both see the same number exactly if nobody has swapped one account for
another. Compare it in person or on a call; --show only prints it.`,
		"godwit contact verify Bob --show\ngodwit contact verify Bob",
		a.withPerson(func(ctx context.Context, c *client.Client, account string, args []string) error {
			number, err := c.SafetyNumber(ctx, account)
			if err == nil && !show {
				err = c.SetVerified(ctx, account, !undo)
			}
			if err != nil {
				return err
			}
			a.out.Result(struct {
				Account      string `json:"account"`
				SafetyNumber string `json:"safety_number"`
			}{account, number}, number)
			switch {
			case show:
			case undo:
				a.out.Advise("%s is no longer marked as verified.", args[0])
			default:
				a.out.Advise("%s is marked as verified. If they see another number, run this again with --undo.", args[0])
			}
			return nil
		}))
	cmd.Flags().BoolVar(&show, "show", false, "only show the number")
	cmd.Flags().BoolVar(&undo, "undo", false, "take the mark away")
	return cmd
}
