package contact

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/invite"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

// Invite returns "godwit invite".
func Invite(env *cli.Env) *cobra.Command {
	var flags invite.Flags
	var admit bool
	cmd := cli.Define("invite", `Print a link with which people can ask to be your contact.

Any number of people can use it until it expires; you accept each request.`,
		"godwit invite\ngodwit invite --expires 12h --admit\ngodwit invite --file invite.json",
		env.Remote(func(ctx context.Context, c *client.Client, _ []string) error {
			made, err := c.Invite(ctx, client.InviteOptions{Expires: time.Duration(flags.Expires), Admit: admit})
			if err != nil {
				return err
			}
			defer show.OwnRelayAdvice(ctx, env.Out, c)
			return invite.Print(env.Out, made, flags.File)
		}))
	flags.AddTo(cmd)
	cmd.Flags().BoolVar(&admit, "admit", false, "also let one newcomer open an account on your relay")
	return cmd
}
