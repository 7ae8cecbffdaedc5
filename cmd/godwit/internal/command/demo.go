package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/cmd/godwit/internal/demo"
	"github.com/godwit-im/godwit/tui"
)

func (a *app) demo() *cobra.Command {
	cmd := define("demo", `Try Godwit with a throw-away account and a few bots.

Two real relays run on this computer, so it needs no network. Your own profiles
are not touched, and nothing is left behind.`, "godwit demo",
		func(cmd *cobra.Command, _ []string) error {
			if err := a.takeTerminal(false); err != nil {
				return err
			}
			a.out.Advise("Starting two relays and three bots…")
			ctx, cancel := a.patience(cmd.Context())
			defer cancel()
			d, err := demo.Start(ctx)
			if err != nil {
				return stopped(cmd.Context(), err)
			}
			err = a.runScreen(cmd.Context(), tui.Options{Client: d.User, Hint: demo.Hint})
			return errors.Join(err, d.Close())
		})
	a.addPlainFlag(cmd)
	return cmd
}
