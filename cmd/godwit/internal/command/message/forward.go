package message

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func forwardCommand(env *cli.Env) *cobra.Command {
	var wait delivery.WaitFlag
	var how client.Forwarding
	cmd := cli.Define("forward ID CHAT", `Send a copy of a message, with its files, to a chat.

The copy names its author, and mentions nobody. A disappearing message, or a private
one that goes to a channel, needs a yes at the terminal, or --yes.`,
		"godwit message forward ID crew",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			chat, err := lookup.Recipient(ctx, c, args[1])
			if err != nil {
				return err
			}
			if !how.Anyway {
				if err := confirmForward(ctx, env.Out, c, args[0], chat); err != nil {
					return lookup.WithMessageHint(err)
				}
				how.Anyway = true
			}
			sent, err := c.Forward(ctx, args[0], chat, how)
			if err != nil {
				return err
			}
			if len(sent.Files) > 0 {
				defer showFileProgress(ctx, env.Out, c, sent.ID, "uploading", func() {})()
			}
			ctx, cancel := env.WithTimeout(ctx)
			defer cancel()
			return delivery.Await(ctx, env.Out, c, chat, sent.ID, wait)
		}))
	wait.AddTo(cmd)
	cmd.Flags().StringVar(&how.Key, "key", "", "forward once, however often this `KEY` and message are given")
	cmd.Flags().BoolVar(&how.Anyway, "yes", false, "do not ask about a disappearing or private message")
	return cmd
}

// confirmForward returns nil if there is nothing to warn of, or the user agrees.
func confirmForward(ctx context.Context, out *output.Printer, c *client.Client, id, chat string) error {
	m, err := c.Message(ctx, id)
	if err != nil {
		return err
	}
	from, err := c.Chat(ctx, m.Chat)
	if err != nil {
		return err
	}
	to, err := c.Chat(ctx, chat)
	warning := client.ForwardWarning(m, from.Kind, to.Kind)
	if err != nil || warning == "" {
		return err
	}
	if _, canAsk := input.Terminal(); canAsk {
		out.Advise("Careful: %s.", warning)
		if yes, err := input.ConfirmAtKeyboard(ctx, "Forward it?"); yes || err != nil {
			return err
		}
	}
	return &client.Error{Code: client.CodeNotAllowed, Message: "not forwarded: " + warning, Hint: "to forward it all the same, add --yes"}
}
