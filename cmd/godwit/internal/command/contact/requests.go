package contact

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func addCommand(env *cli.Env) *cobra.Command {
	var note string
	var wait delivery.WaitFlag
	cmd := cli.Define("add LINK", `Send a contact request.

LINK is an invite, or the ID of an account that anyone may write to. A contact is
asked again, which mends a chat that works only one way.`,
		"godwit contact add godwit://invite/... --note 'We met on Friday'\ngodwit contact add - < invite.txt",
		env.WithLink(0, env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			added, err := c.AddContact(ctx, args[0], note)
			if err != nil {
				return err
			}
			return printAdded(ctx, env.Out, c, added, wait)
		})))
	cmd.Flags().StringVar(&note, "note", "", "a `TEXT` that tells them who you are")
	wait.AddTo(cmd)
	return cmd
}

func acceptCommand(env *cli.Env) *cobra.Command {
	var wait delivery.WaitFlag
	cmd := cli.Define("accept WHO", "Accept a contact request.", "godwit contact accept Bob",
		lookup.WithPerson(env, func(ctx context.Context, c *client.Client, account string, _ []string) error {
			added, err := c.Accept(ctx, account)
			if err != nil {
				return err
			}
			ctx, cancel := env.WithTimeout(ctx)
			defer cancel()
			return printAdded(ctx, env.Out, c, added, wait)
		}))
	wait.AddTo(cmd)
	return cmd
}

// printAdded waits for the request or the answer, if there is one to send.
func printAdded(ctx context.Context, out *output.Printer, c *client.Client, added client.Added, wait delivery.WaitFlag) error {
	receipt, err := wait.WaitIfSent(ctx, c, added.Sent)
	summary := "Asked " + added.Name + " to be your contact"
	if added.Contact {
		summary = added.Name + " is your contact" + output.When(added.Unanswered, ", and has been asked whether you are still theirs")
	} else {
		err = output.WithHint(err, client.CodeUnfinished,
			"if their relay cannot be reached from here, send them your own `godwit invite`")
	}
	out.Resultf(struct {
		Account string `json:"account"`
		Name    string `json:"name"`
		Contact bool   `json:"contact"`
		output.Receipt
		Error *output.Problem `json:"error,omitzero"`
	}{added.Account, added.Name, added.Contact, output.Receipt(receipt), output.Explain(err)},
		"%s%s.", summary, output.When(added.Sent != "", " ("+output.DescribeReceipt(receipt)+")"))
	return output.Reported(err)
}

func requestsCommand(env *cli.Env) *cobra.Command {
	return cli.Define("requests", "List the contact requests that wait for an answer.", "godwit sync && godwit contact requests",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			requests, err := c.Requests(ctx)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, r := range requests {
				if r.Kind != client.ContactRequest {
					continue
				}
				direction := "outgoing"
				if r.Incoming {
					direction = "incoming"
				}
				rows = append(rows, output.Row{
					Record: struct {
						Account   string       `json:"account"`
						Name      string       `json:"name"`
						Direction string       `json:"direction"`
						Note      string       `json:"note"`
						Group     string       `json:"group,omitzero"`
						GroupName string       `json:"group_name,omitzero"`
						State     client.State `json:"state,omitzero"`
						Reason    string       `json:"reason,omitzero"`
					}{r.Account, r.Name, direction, r.Note, r.Group, r.GroupName, r.State, r.Reason},
					Cells: []string{r.Account, direction, output.DescribeReceipt(r.Receipt), r.Name + output.When(r.Group != "", " from "+r.GroupName), r.Note},
				})
			}
			env.Out.List(rows, "No requests. `godwit sync` fetches new ones.")
			return nil
		}))
}
