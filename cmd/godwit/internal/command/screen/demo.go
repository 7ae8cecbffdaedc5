package screen

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/demo"
	"github.com/godwit-im/godwit/tui"
)

// Demo returns "godwit demo".
func Demo(env *cli.Env) *cobra.Command {
	var plainMode bool
	cmd := cli.Define("demo", `Try Godwit with a throw-away account and a few bots.

Two real relays run on this computer, so it needs no network. Your own profiles
are not touched, and nothing is left behind.`, "godwit demo",
		func(cmd *cobra.Command, _ []string) error {
			if err := takeTerminal(plainMode, false); err != nil {
				return err
			}
			env.Out.Advise("Starting two relays and three bots…")
			ctx, cancel := env.WithTimeout(cmd.Context())
			defer cancel()
			d, err := demo.Start(ctx)
			if err != nil {
				return cli.IgnoreStop(cmd.Context(), err)
			}
			err = run(cmd.Context(), tui.Options{Client: d.User, Hint: demo.Hint, SettingsFile: d.SettingsFile(), NoDesktop: true}, plainMode)
			return errors.Join(err, d.Close())
		})
	addPlainFlag(cmd, &plainMode)
	return cmd
}
