package account

import (
	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

// Passphrase returns "godwit passphrase".
func Passphrase(env *cli.Env) *cobra.Command {
	next := input.Secret{Name: "the new passphrase", Flag: "--new-passphrase-file"}
	var remove bool
	cmd := cli.Define("passphrase", `Set, change or remove the profile's passphrase.

The profile is then re-encrypted under a new key. If that is interrupted, it
goes on whenever the profile is open. Copies of the profile that were made
earlier still open with the old passphrase.`,
		"godwit passphrase\ngodwit passphrase --passphrase-file old.txt --new-passphrase-file new.txt\ngodwit passphrase --remove",
		func(cmd *cobra.Command, _ []string) error {
			if remove && next.File != "" {
				return cli.UsageError(cmd, "--remove takes no new passphrase")
			}
			ctx := cmd.Context()
			var chosen string
			return env.WithPassphrase(ctx, func(c *client.Client, old string) (err error) {
				if !remove && chosen == "" {
					chosen, err = next.New(ctx)
					if err != nil {
						return err
					}
				}
				if err := c.ChangePassphrase(ctx, old, chosen); err != nil {
					return err
				}
				if s, err := env.Service(); err == nil {
					s.Share(ctx, chosen)
				}
				env.Out.Advise("The change is made. Re-encrypting the profile under a new key…")
				if err := c.Reencrypt(ctx); err != nil {
					return err
				}
				return show.Account(ctx, env.Out, c, env.ProfileName)
			})
		})
	cmd.Flags().StringVar(&next.File, "new-passphrase-file", "", "read the new passphrase from `FILE`")
	cmd.Flags().BoolVar(&remove, "remove", false, "go without a passphrase")
	return cmd
}
