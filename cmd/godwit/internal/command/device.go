package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func (a *app) device() *cobra.Command {
	return family("device", `Use the account on several devices.

Only the first device, which holds the account key, links and removes the others.
If it is lost, "device promote" on another one takes its place.`,
		"godwit device link\ngodwit device join godwit://device/...\ngodwit device list",
		a.deviceLink(), a.deviceJoin(), a.deviceList(), a.deviceRename(), a.deviceRemove(), a.devicePromote(), a.devicePush())
}

// withDeviceHint is for the error of a command that names a device.
func withDeviceHint(err error) error {
	const hint = "`godwit device list` shows them"
	return output.WithHint(output.WithHint(err, client.CodeNotFound, hint), client.CodeAmbiguous, hint)
}

func (a *app) deviceList() *cobra.Command {
	return define("list", "List the account's devices, and which are online.", "godwit device list",
		a.remote(func(ctx context.Context, c *client.Client, _ []string) error {
			devices, err := c.Devices(ctx)
			if err != nil {
				return err
			}
			var rows []output.Row
			for _, d := range devices {
				seen := !d.LastSeen.IsZero()
				rows = append(rows, output.Row{
					Record: struct {
						ID       string          `json:"id"`
						Name     string          `json:"name"`
						Current  bool            `json:"current"`
						Online   bool            `json:"online"`
						Presence client.Presence `json:"presence"`
						LastSeen string          `json:"last_seen,omitzero"`
						First    bool            `json:"first"`
					}{d.ID, d.Name, d.Current, d.Presence == client.PresenceOnline, d.Presence, when(seen, output.Timestamp(d.LastSeen)), d.First},
					Cells: []string{
						d.ID, string(d.Presence) + when(seen, ", seen "+output.LocalTime(d.LastSeen)),
						when(d.First, "first"), when(d.Current, "this one"), d.Name,
					},
				})
			}
			a.out.List(rows, "No devices.")
			return nil
		}))
}

type deviceRecord struct {
	Device string `json:"device"`
	Name   string `json:"name,omitzero"`
	Code   string `json:"code,omitzero"`
}

func (a *app) deviceRename() *cobra.Command {
	return define("rename ID NAME", "Name a device, given by its ID or its present name.", "godwit device rename laptop 'Work laptop'",
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.NameDevice(ctx, args[0], args[1]); err != nil {
				return withDeviceHint(err)
			}
			a.out.Resultf(deviceRecord{Device: args[0], Name: args[1]}, "%s is now called %s.", args[0], args[1])
			return a.flush(context.WithoutCancel(ctx), c)
		}))
}

func (a *app) deviceRemove() *cobra.Command {
	return define("remove ID", `Take a device, given by its ID or name, off the account.

Its sessions end at once. What it has stored stays on it.`, "godwit device remove laptop",
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.RemoveDevice(ctx, args[0]); err != nil {
				return withDeviceHint(err)
			}
			a.out.Resultf(deviceRecord{Device: args[0]}, "Removed %s.", args[0])
			return a.flush(context.WithoutCancel(ctx), c) // contacts get grants that do not depend on it
		}))
}

func (a *app) devicePush() *cobra.Command {
	return define("push [URL|off]", `Show or set where the relay posts wake-ups for this device.

URL is a UnifiedPush or ntfy address. A post goes out when a direct message comes
while this device is not answering, and says nothing of the message.`,
		"godwit device push https://ntfy.example.org/a-secret-topic\ngodwit device push off",
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				if err := c.SetPushAddress(ctx, when(args[0] != "off", args[0])); err != nil {
					return err
				}
			}
			address, err := c.PushAddress(ctx)
			if err == nil {
				a.out.Result(struct {
					Address string `json:"address"`
				}{address}, address+when(address == "", "off"))
			}
			return err
		}))
}
