package message

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Command returns "godwit message" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	pin, unpin := pinCommands(env)
	return cli.Parent("message", `Edit, delete, forward, pin or react to a message.

"godwit read CHAT --ids" shows the IDs. Other Meshline clients show a forward, and ignore
the other changes, except in channels.`,
		"godwit message edit ID 'See you at nine'\ngodwit message react ID 👍",
		Edit(env, "message", "Replace the text of your own message."),
		Delete(env, "message", "Delete your own message for everyone. One that is still queued is never sent.\n\nIn a group, an administrator can delete anyone's message, and the chat says so."),
		eraseCommand(env), forwardCommand(env), reactCommand(env), pin, unpin)
}

// change is a call that may put something in the outbox, and returns its ID if it does.
type change func(ctx context.Context, c *client.Client, args []string) (sent string, err error)

// changeCommand returns a command that changes the message whose ID is its first argument.
func changeCommand(env *cli.Env, use, help, example, done string, do change) *cobra.Command {
	var wait delivery.WaitFlag
	cmd := cli.Define(use, help, example, env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
		sent, err := do(ctx, c, args)
		if err != nil {
			return lookup.WithMessageHint(err)
		}
		return delivery.PrintChange(ctx, env.Out, c, args[0], sent, done, wait)
	}))
	wait.AddTo(cmd)
	return cmd
}

// Edit returns the "edit" command of parent.
func Edit(env *cli.Env, parent, help string) *cobra.Command {
	var text string
	cmd := changeCommand(env, "edit ID [TEXT]", help+"\n\nWithout TEXT, standard input is the text.", "godwit "+parent+" edit ID 'The new text'", "Edited",
		func(ctx context.Context, c *client.Client, args []string) (string, error) {
			return c.Edit(ctx, args[0], text)
		})
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		text, err = readText(cmd.Context(), env.Out, args[1:])
		return err
	}
	return cmd
}

// Delete returns the "delete" command of parent.
func Delete(env *cli.Env, parent, help string) *cobra.Command {
	return changeCommand(env, "delete ID", help, "godwit "+parent+" delete ID", "Deleted",
		func(ctx context.Context, c *client.Client, args []string) (string, error) {
			return c.Delete(ctx, args[0])
		})
}

func reactCommand(env *cli.Env) *cobra.Command {
	var remove bool
	cmd := changeCommand(env, "react ID EMOJI", "Put an emoji on a message.", "godwit message react ID 👍\ngodwit message react ID 👍 --remove", "Changed your reaction",
		func(ctx context.Context, c *client.Client, args []string) (string, error) {
			return c.React(ctx, args[0], args[1], !remove)
		})
	cmd.Flags().BoolVar(&remove, "remove", false, "take it off again")
	return cmd
}

func eraseCommand(env *cli.Env) *cobra.Command {
	return cli.Define("erase ID", "Remove anyone's message from this device alone, for good.", "godwit message erase ID",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			err := c.Erase(ctx, args[0])
			if err == nil {
				env.Out.Result(output.IDRecord{ID: args[0]}, "Erased.")
			}
			return lookup.WithMessageHint(err)
		}))
}
