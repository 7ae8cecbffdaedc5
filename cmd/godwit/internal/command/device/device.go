// Package device has the commands for an account's devices.
package device

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Command returns "godwit device" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	return cli.Parent("device", `Use the account on several devices.

Only the first device, which holds the account key, links and removes the others.
If it is lost, "device promote" on another one takes its place.`,
		"godwit device link\ngodwit device join godwit://device/...\ngodwit device list",
		linkCommand(env), joinCommand(env), listCommand(env), renameCommand(env), removeCommand(env), promoteCommand(env), pushCommand(env))
}

// withDeviceHint is for the error of a command that names a device.
func withDeviceHint(err error) error {
	const hint = "`godwit device list` shows them"
	return output.WithHint(output.WithHint(err, client.CodeNotFound, hint), client.CodeAmbiguous, hint)
}

func listCommand(env *cli.Env) *cobra.Command {
	return cli.Define("list", "List the account's devices, and which are online.", "godwit device list",
		env.Remote(func(ctx context.Context, c *client.Client, _ []string) error {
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
					}{d.ID, d.Name, d.Current, d.Presence == client.PresenceOnline, d.Presence, output.When(seen, output.Timestamp(d.LastSeen)), d.First},
					Cells: []string{
						d.ID, string(d.Presence) + output.When(seen, ", seen "+output.LocalTime(d.LastSeen)),
						output.When(d.First, "first"), output.When(d.Current, "this one"), d.Name,
					},
				})
			}
			env.Out.List(rows, "No devices.")
			return nil
		}))
}

type deviceRecord struct {
	Device string `json:"device"`
	Name   string `json:"name,omitzero"`
	Code   string `json:"code,omitzero"`
}

func renameCommand(env *cli.Env) *cobra.Command {
	return cli.Define("rename ID NAME", "Name a device, given by its ID or its present name.", "godwit device rename laptop 'Work laptop'",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.NameDevice(ctx, args[0], args[1]); err != nil {
				return withDeviceHint(err)
			}
			env.Out.Resultf(deviceRecord{Device: args[0], Name: args[1]}, "%s is now called %s.", args[0], args[1])
			return delivery.Flush(context.WithoutCancel(ctx), env, c)
		}))
}

func removeCommand(env *cli.Env) *cobra.Command {
	return cli.Define("remove ID", `Take a device, given by its ID or name, off the account.

Its sessions end at once. What it has stored stays on it.`, "godwit device remove laptop",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.RemoveDevice(ctx, args[0]); err != nil {
				return withDeviceHint(err)
			}
			env.Out.Resultf(deviceRecord{Device: args[0]}, "Removed %s.", args[0])
			return delivery.Flush(context.WithoutCancel(ctx), env, c) // contacts get grants that do not depend on it
		}))
}

func pushCommand(env *cli.Env) *cobra.Command {
	return cli.Define("push [URL|off]", `Show or set where the relay posts wake-ups for this device.

URL is a UnifiedPush or ntfy address. A post goes out when a direct message, or one in
a group that is not muted, comes while this device is not answering. It says nothing
of the message.`,
		"godwit device push https://ntfy.example.org/a-secret-topic\ngodwit device push off",
		env.Remote(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				if err := c.SetPushAddress(ctx, output.When(args[0] != "off", args[0])); err != nil {
					return err
				}
			}
			address, err := c.PushAddress(ctx)
			if err == nil {
				env.Out.Result(struct {
					Address string `json:"address"`
				}{address}, address+output.When(address == "", "off"))
			}
			if err != nil || len(args) == 0 {
				return err
			}
			return delivery.Flush(ctx, env, c) // the other devices ask the hosts of groups while this one is away
		}))
}
