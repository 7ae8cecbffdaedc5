package message

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func pinCommands(env *cli.Env) (pin, unpin *cobra.Command) {
	command := func(verb, help, done string, on bool) *cobra.Command {
		return changeCommand(env, verb+" ID", help, "godwit message "+verb+" ID", done,
			func(ctx context.Context, c *client.Client, args []string) (string, error) {
				return c.PinMessage(ctx, args[0], on)
			})
	}
	help := fmt.Sprintf("Pin a message for everyone in its direct chat or group.\n\nA chat has at most %d. \"godwit pins CHAT\" prints them.", client.MaxPins)
	return command("pin", help, "Pinned", true), command("unpin", "Unpin a message, whoever pinned it.", "Unpinned", false)
}

// Pins returns "godwit pins".
func Pins(env *cli.Env) *cobra.Command {
	return cli.Define("pins CHAT", `Print a chat's pinned messages with their IDs, the latest pin first.

It shows what is stored; "godwit sync" fetches.`, "godwit pins crew\ngodwit pins Bob --json",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, _ []string) error {
			pinned, err := c.Pins(ctx, chat)
			if err == nil && len(pinned) == 0 && !env.Out.JSON {
				env.Out.Advise("Nothing is pinned. `godwit message pin ID` pins a message.")
			}
			for _, m := range pinned {
				lines := output.MessageLines(m)
				lines[0] = m.ID + "  " + lines[0]
				env.Out.Result(m.Record(), lines...)
			}
			return err
		}))
}
