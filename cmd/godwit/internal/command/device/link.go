package device

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/setup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

func linkCommand(env *cli.Env) *cobra.Command {
	var yes, lan bool
	cmd := cli.Define("link", `Print a one-time link for a new device, wait for it, and ask to approve it.

The link is good for five minutes. Both devices then show a code: approve only if
it is the same. The new device gets its own keys, the contacts and the history.`,
		"godwit device link\ngodwit device link --lan",
		func(cmd *cobra.Command, _ []string) error {
			if !yes && !input.CanConfirm() {
				return cli.UsageError(cmd, "there is no terminal to ask for approval on; --yes approves whoever uses the link first")
			}
			ctx := cmd.Context()
			return env.WithPassphrase(ctx, func(c *client.Client, passphrase string) error {
				link, err := offerLink(ctx, env, c, passphrase, lan)
				if err != nil {
					return err
				}
				if err := approve(ctx, env, c, link, yes); err != nil {
					// Whatever the cause, the link must not stay open. It expires anyway if this fails.
					late, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
					defer cancel()
					_ = c.RefuseDevice(late, link.ID)
					return err
				}
				transferHistory(ctx, env, c)
				return nil
			})
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "approve the first device that uses the link, without comparing codes")
	cmd.Flags().BoolVar(&lan, "lan", false, "first let the local network reach the embedded relay")
	return cmd
}

func offerLink(ctx context.Context, env *cli.Env, c *client.Client, passphrase string, lan bool) (link client.DeviceLink, err error) {
	ctx, cancel := env.WithTimeout(ctx)
	defer cancel()
	if lan {
		if err := c.ShareOnLAN(ctx, true); err != nil {
			return link, err
		}
	}
	link, err = c.LinkDevice(ctx, passphrase)
	if err != nil {
		return link, err
	}
	env.Out.Result(show.LinkRecord{Link: link.Link, ExpiresAt: output.Timestamp(link.Expires), Reach: link.Reach}, link.Link)
	show.ReachWarning(env.Out, link.Reach)
	env.Out.Advise("On the new device, within five minutes, run: godwit device join LINK")
	return link, nil
}

func approve(ctx context.Context, env *cli.Env, c *client.Client, link client.DeviceLink, yes bool) error {
	waiting, cancel := env.WithPersonTimeout(ctx)
	defer cancel()
	offer, err := c.AwaitDevice(waiting, link.ID)
	if err != nil {
		return err
	}
	env.Out.Advise("%q asks to join, with the code %s.", offer.Name, offer.Code)
	if !yes {
		yes, err = input.Confirm(ctx, "Does the new device show the same code?")
		if err != nil {
			return err
		}
	}
	if !yes {
		return &client.Error{Code: output.CodeNotApproved, Message: "the device was not approved, and nothing is linked"}
	}
	ctx, cancel = env.WithTimeout(ctx)
	defer cancel()
	device, err := c.ApproveDevice(ctx, link.ID)
	if err == nil {
		env.Out.Resultf(deviceRecord{device.ID, device.Name, offer.Code}, "Linked %s (%s).", device.Name, device.ID)
	}
	return err
}

func joinCommand(env *cli.Env) *cobra.Command {
	var flags setup.Flags
	cmd := cli.Define("join LINK", `Make this profile a further device of an account.

LINK is from "godwit device link" on the account's first device.`, "godwit device join godwit://device/... --name laptop",
		func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			flags.Link = args[0]
			if flags.Link == "" {
				return cli.UsageError(cmd, "the link is empty")
			}
			profile, err := setup.Prepare(ctx, env, &flags)
			if err != nil {
				return err
			}
			options, err := setup.Options(ctx, env, profile, &flags)
			if err != nil {
				return err
			}
			waiting, cancel := env.WithPersonTimeout(ctx)
			defer cancel()
			c, err := client.Join(waiting, options, client.Joining{
				Link: flags.Link, Name: flags.Name, Passphrase: flags.Passphrase, NeoRPC: flags.NeoRPC,
				ShowCode: func(code string) {
					env.Out.Advise("Approve this device on the first one, if that shows the code %s.", code)
				},
			})
			if err != nil {
				return setup.Explain(err, flags.Setup)
			}
			defer env.Close(c)
			transferHistory(ctx, env, c)
			return show.Account(context.WithoutCancel(ctx), env.Out, c, profile.Name)
		})
	cmd.Flags().StringVar(&flags.Name, "name", "", "this device's `NAME` (default: the computer's)")
	flags.AddProfileFlags(cmd)
	return cmd
}

// transferHistory stays until the history has gone or come, or has made no progress for --timeout.
// That is no failure: the device is linked, and the rest follows whenever Godwit runs.
func transferHistory(ctx context.Context, env *cli.Env, c *client.Client) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(env.Timeout(), cancel)
	defer stalled.Stop()
	var last client.Transfer
	status, err := c.Status(ctx)
	for ; err == nil && status.Transfer != nil; status, err = c.NextStatus(ctx, status) {
		if status.Transfer.Done > last.Done {
			stalled.Reset(env.Timeout())
		}
		last = *status.Transfer
		env.Out.Progress("copying the history", int64(last.Done), int64(last.Total))
	}
	if err == nil {
		_, err = c.Sync(ctx)
	}
	if err != nil {
		env.Out.Advise("The history is still on its way%s. It goes on whenever Godwit runs on both devices.", output.When(last.Problem != "", " ("+last.Problem+")"))
	}
}
