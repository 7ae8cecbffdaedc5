// Package account has the commands that create, show, protect and move an account.
package account

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

// Whoami returns "godwit whoami".
func Whoami(env *cli.Env) *cobra.Command {
	return cli.Define("whoami", "Show the account, this device and the home relay.",
		"godwit whoami\ngodwit whoami --json | jq -r .account",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			return show.Account(ctx, env.Out, c, env.ProfileName)
		}))
}

// Name returns "godwit name".
func Name(env *cli.Env) *cobra.Command {
	return cli.Define("name NAME", "Change the name that others see.", `godwit name "Alice Liddell"`,
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.SetName(ctx, args[0]); err != nil {
				return err
			}
			return show.Account(ctx, env.Out, c, env.ProfileName)
		}))
}
