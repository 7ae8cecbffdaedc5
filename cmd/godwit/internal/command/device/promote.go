package device

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/wallet"
)

func promoteCommand(env *cli.Env) *cobra.Command {
	var flags wallet.Flags
	cmd := cli.Define("promote", `Make this device the first, in the place of one that is lost.

The 24 words are read from standard input; --wallet uses a wallet's key instead.
It keeps its history and the other devices, and can then remove the lost one.`,
		"godwit device promote\ngodwit device promote < words.txt",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			key, err := flags.Key(ctx)
			var phrase string
			if err == nil && key == nil {
				phrase, err = input.Phrase(ctx)
			}
			if err != nil {
				return err
			}
			ctx, cancel := env.WithTimeout(ctx)
			defer cancel()
			before, err := c.Account(ctx)
			if err != nil {
				return err
			}
			if key != nil {
				err = c.PromoteDeviceWithKey(ctx, key)
			} else {
				err = c.PromoteDevice(ctx, phrase)
			}
			if err != nil {
				return err
			}
			env.Out.Resultf(deviceRecord{Device: before.Device}, "This device is the first now.")
			adviseOfPromotion(context.WithoutCancel(ctx), env.Out, c, before.Linked)
			return nil
		}))
	flags.AddTo(cmd)
	return cmd
}

// adviseOfPromotion names the next step.
func adviseOfPromotion(ctx context.Context, out *output.Printer, c *client.Client, wasLinked bool) {
	devices, err := c.Devices(ctx)
	if err != nil || !wasLinked {
		return
	}
	others := slices.DeleteFunc(devices, func(d client.Device) bool { return d.Current })
	if len(others) == 0 {
		return
	}
	if others[0].Presence == client.PresenceUnknown {
		out.Advise("Your relay has not been told yet. If it ran on the lost device, move first: godwit migrate LINK")
	}
	out.Advise("If %q is lost, remove it: godwit device remove %s", others[0].Name, others[0].ID)
}
