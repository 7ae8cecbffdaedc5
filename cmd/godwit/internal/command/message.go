package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func (a *app) message() *cobra.Command {
	return family("message", `Edit, delete or react to a message.

"godwit read CHAT --ids" shows the IDs. Other Meshline clients ignore these changes,
except in channels.`,
		"godwit message edit ID 'See you at nine'\ngodwit message react ID 👍",
		a.edit("message", "Replace the text of your own message."),
		a.delete("message", "Delete your own message for everyone. One that is still queued is never sent."),
		a.erase(), a.react())
}

// change is a call that may put something in the outbox, and returns its ID if it does.
type change func(ctx context.Context, c *client.Client, args []string) (sent string, err error)

// printChanged waits for what a change has sent, and prints it under the ID of what was changed.
func (a *app) printChanged(ctx context.Context, c *client.Client, id, sent, done string, wait waitFlag) error {
	receipt, err := wait.ifSent(ctx, c, sent)
	a.out.Resultf(struct {
		ID string `json:"id"`
		output.Receipt
		Error *output.Problem `json:"error,omitzero"`
	}{id, output.Receipt(receipt), output.Explain(err)}, "%s%s.", done, when(sent != "", " ("+output.DescribeReceipt(receipt)+")"))
	return output.Reported(err)
}

// onMessage returns a command that changes the message whose ID is its first argument.
func (a *app) onMessage(use, help, example, done string, do change) *cobra.Command {
	var wait waitFlag
	cmd := define(use, help, example, a.remote(func(ctx context.Context, c *client.Client, args []string) error {
		sent, err := do(ctx, c, args)
		if err != nil {
			return noSuchMessage(err)
		}
		return a.printChanged(ctx, c, args[0], sent, done, wait)
	}))
	wait.addTo(cmd)
	return cmd
}

func (a *app) edit(parent, help string) *cobra.Command {
	var text string
	cmd := a.onMessage("edit ID [TEXT]", help+"\n\nWithout TEXT, standard input is the text.", "godwit "+parent+" edit ID 'The new text'", "Edited",
		func(ctx context.Context, c *client.Client, args []string) (string, error) {
			return c.Edit(ctx, args[0], text)
		})
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		text, err = a.text(cmd.Context(), args[1:])
		return err
	}
	return cmd
}

func (a *app) delete(parent, help string) *cobra.Command {
	return a.onMessage("delete ID", help, "godwit "+parent+" delete ID", "Deleted",
		func(ctx context.Context, c *client.Client, args []string) (string, error) {
			return c.Delete(ctx, args[0])
		})
}

func (a *app) react() *cobra.Command {
	var remove bool
	cmd := a.onMessage("react ID EMOJI", "Put an emoji on a message.", "godwit message react ID 👍\ngodwit message react ID 👍 --remove", "Changed your reaction",
		func(ctx context.Context, c *client.Client, args []string) (string, error) {
			return c.React(ctx, args[0], args[1], !remove)
		})
	cmd.Flags().BoolVar(&remove, "remove", false, "take it off again")
	return cmd
}

func (a *app) erase() *cobra.Command {
	return define("erase ID", "Remove anyone's message from this device alone, for good.", "godwit message erase ID",
		a.local(func(ctx context.Context, c *client.Client, args []string) error {
			err := c.Erase(ctx, args[0])
			if err == nil {
				a.out.Result(idRecord{args[0]}, "Erased.")
			}
			return noSuchMessage(err)
		}))
}
