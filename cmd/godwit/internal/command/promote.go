package command

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
)

func (a *app) devicePromote() *cobra.Command {
	var wallet walletFlags
	cmd := define("promote", `Make this device the first, in the place of one that is lost.

The 24 words are read from standard input; --wallet uses a wallet's key instead.
It keeps its history and the other devices, and can then remove the lost one.`,
		"godwit device promote\ngodwit device promote < words.txt",
		a.local(func(ctx context.Context, c *client.Client, _ []string) error {
			key, err := wallet.key(ctx)
			var phrase string
			if err == nil && key == nil {
				phrase, err = input.Phrase(ctx)
			}
			if err != nil {
				return err
			}
			ctx, cancel := a.patience(ctx)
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
			a.out.Resultf(deviceRecord{Device: before.Device}, "This device is the first now.")
			a.adviseOfPromotion(context.WithoutCancel(ctx), c, before.Linked)
			return nil
		}))
	wallet.addTo(cmd)
	return cmd
}

// adviseOfPromotion names the next step.
func (a *app) adviseOfPromotion(ctx context.Context, c *client.Client, wasLinked bool) {
	devices, err := c.Devices(ctx)
	if err != nil || !wasLinked {
		return
	}
	others := slices.DeleteFunc(devices, func(d client.Device) bool { return d.Current })
	if len(others) == 0 {
		return
	}
	if others[0].Presence == client.PresenceUnknown {
		a.out.Advise("Your relay has not been told yet. If it ran on the lost device, move first: godwit migrate LINK")
	}
	a.out.Advise("If %q is lost, remove it: godwit device remove %s", others[0].Name, others[0].ID)
}
