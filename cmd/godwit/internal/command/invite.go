package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// inviteFlags are what the invites to a contact and to a group have in common.
type inviteFlags struct {
	expires input.Duration
	file    string
}

func (f *inviteFlags) addTo(cmd *cobra.Command) {
	f.expires = input.Duration(7 * 24 * time.Hour)
	cmd.Flags().Var(&f.expires, "expires", "how long the invite works")
	cmd.Flags().StringVar(&f.file, "file", "", "also write it to a new `FILE`, in the official Meshline client's format")
}

func (a *app) invite() *cobra.Command {
	var flags inviteFlags
	var admit bool
	cmd := define("invite", `Print a link with which people can ask to be your contact.

Any number of people can use it until it expires; you accept each request.`,
		"godwit invite\ngodwit invite --expires 12h --admit\ngodwit invite --file invite.json",
		a.remote(func(ctx context.Context, c *client.Client, _ []string) error {
			invite, err := c.Invite(ctx, client.InviteOptions{Expires: time.Duration(flags.expires), Admit: admit})
			if err != nil {
				return err
			}
			defer a.adviseOfOwnRelay(ctx, c)
			return a.printInvite(invite, flags.file)
		}))
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&admit, "admit", false, "also let one newcomer open an account on your relay")
	return cmd
}

type linkRecord struct {
	Link      string       `json:"link"`
	ExpiresAt string       `json:"expires_at"`
	Reach     client.Reach `json:"reach"`
}

func (a *app) printInvite(invite client.Invite, file string) error {
	if file != "" {
		if err := writeNew(file, []byte(invite.File)); err != nil {
			return err
		}
	}
	a.out.Result(linkRecord{invite.Link, output.Timestamp(invite.ExpiresAt), invite.Reach}, invite.Link)
	if !a.out.JSON {
		a.out.Advise("It works until %s. The other person runs `godwit LINK`.", output.LocalTime(invite.ExpiresAt))
	}
	a.warnOfReach(invite.Reach)
	return nil
}

// writeNew writes a private file, and never replaces one.
func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &client.Error{
			Code:    client.CodeBadInput,
			Message: fmt.Sprintf("cannot create %q: %v", path, pathErr.Err),
			Hint:    "name a new file, in a folder that you can write to",
		}
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
