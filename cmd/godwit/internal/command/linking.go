package command

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

func (a *app) deviceLink() *cobra.Command {
	var yes, lan bool
	cmd := define("link", `Print a one-time link for a new device, wait for it, and ask to approve it.

The link is good for five minutes. Both devices then show a code: approve only if
it is the same. The new device gets its own keys, the contacts and the history.`,
		"godwit device link\ngodwit device link --lan",
		func(cmd *cobra.Command, _ []string) error {
			if !yes && !input.CanConfirm() {
				return usage(cmd, "there is no terminal to ask for approval on; --yes approves whoever uses the link first")
			}
			ctx := cmd.Context()
			return a.withPassphrase(ctx, func(c *client.Client, passphrase string) error {
				link, err := a.offerLink(ctx, c, passphrase, lan)
				if err != nil {
					return err
				}
				if err := a.approve(cmd, c, link, yes); err != nil {
					// Whatever the cause, the link must not stay open. It expires anyway if this fails.
					late, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
					defer cancel()
					_ = c.RefuseDevice(late, link.ID)
					return err
				}
				a.transferHistory(ctx, c)
				return nil
			})
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "approve the first device that uses the link, without comparing codes")
	cmd.Flags().BoolVar(&lan, "lan", false, "first let the local network reach the embedded relay")
	return cmd
}

func (a *app) offerLink(ctx context.Context, c *client.Client, passphrase string, lan bool) (link client.DeviceLink, err error) {
	ctx, cancel := a.patience(ctx)
	defer cancel()
	if lan {
		if err := c.ShareOnLAN(ctx, true); err != nil {
			return link, err
		}
	}
	if link, err = c.LinkDevice(ctx, passphrase); err != nil {
		return link, err
	}
	a.out.Result(linkRecord{link.Link, output.Timestamp(link.Expires), link.Reach}, link.Link)
	a.warnOfReach(link.Reach)
	a.out.Advise("On the new device, within five minutes, run: godwit device join LINK")
	return link, nil
}

func (a *app) approve(cmd *cobra.Command, c *client.Client, link client.DeviceLink, yes bool) error {
	waiting, cancel := a.awaitPerson(cmd)
	defer cancel()
	offer, err := c.AwaitDevice(waiting, link.ID)
	if err != nil {
		return err
	}
	a.out.Advise("%q asks to join, with the code %s.", offer.Name, offer.Code)
	if !yes {
		if yes, err = input.Confirm(cmd.Context(), "Does the new device show the same code?"); err != nil {
			return err
		}
	}
	if !yes {
		return &client.Error{Code: output.CodeNotApproved, Message: "the device was not approved, and nothing is linked"}
	}
	ctx, cancel := a.patience(cmd.Context())
	defer cancel()
	device, err := c.ApproveDevice(ctx, link.ID)
	if err == nil {
		a.out.Resultf(deviceRecord{device.ID, device.Name, offer.Code}, "Linked %s (%s).", device.Name, device.ID)
	}
	return err
}

// awaitPerson bounds a wait for somebody at another device. The link's own life does that, unless
// --timeout was given: its default is meant for networks, which are quicker than people.
func (a *app) awaitPerson(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	if a.timeoutGiven {
		return a.patience(cmd.Context())
	}
	return context.WithCancel(cmd.Context())
}

func (a *app) deviceJoin() *cobra.Command {
	var setup setupFlags
	cmd := define("join LINK", `Make this profile a further device of an account.

LINK is from "godwit device link" on the account's first device.`, "godwit device join godwit://device/... --name laptop",
		func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if setup.Link = args[0]; setup.Link == "" {
				return usage(cmd, "the link is empty")
			}
			profile, err := a.prepare(ctx, &setup)
			if err != nil {
				return err
			}
			options, err := a.newProfile(ctx, profile, &setup)
			if err != nil {
				return err
			}
			waiting, cancel := a.awaitPerson(cmd)
			defer cancel()
			c, err := client.Join(waiting, options, client.Joining{
				Link: setup.Link, Name: setup.Name, Passphrase: setup.Passphrase, NeoRPC: setup.NeoRPC,
				ShowCode: func(code string) {
					a.out.Advise("Approve this device on the first one, if that shows the code %s.", code)
				},
			})
			if err != nil {
				return explainSetup(err, setup.Setup)
			}
			defer a.close(c)
			a.transferHistory(ctx, c)
			return a.printAccount(context.WithoutCancel(ctx), c, profile.Name)
		})
	cmd.Flags().StringVar(&setup.Name, "name", "", "this device's `NAME` (default: the computer's)")
	setup.addProfileFlags(cmd)
	return cmd
}

// transferHistory stays until the history has gone or come, or has made no progress for --timeout.
// That is no failure: the device is linked, and the rest follows whenever Godwit runs.
func (a *app) transferHistory(ctx context.Context, c *client.Client) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(time.Duration(a.timeout), cancel)
	defer stalled.Stop()
	var last client.Transfer
	status, err := c.Status(ctx)
	for ; err == nil && status.Transfer != nil; status, err = c.NextStatus(ctx, status) {
		if status.Transfer.Done > last.Done {
			stalled.Reset(time.Duration(a.timeout))
		}
		last = *status.Transfer
		a.out.Progress("copying the history", int64(last.Done), int64(last.Total))
	}
	if err == nil {
		_, err = c.Sync(ctx)
	}
	if err != nil {
		a.out.Advise("The history is still on its way%s. It goes on whenever Godwit runs on both devices.", when(last.Problem != "", " ("+last.Problem+")"))
	}
}
