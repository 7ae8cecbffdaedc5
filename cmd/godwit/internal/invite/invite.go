// Package invite holds what the commands that invite a contact and a group member share.
package invite

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

// Flags are what the invites to a contact and to a group have in common.
type Flags struct {
	Expires input.Duration
	File    string
}

// AddTo adds --expires and --file.
func (f *Flags) AddTo(cmd *cobra.Command) {
	f.Expires = input.Duration(7 * 24 * time.Hour)
	cmd.Flags().Var(&f.Expires, "expires", "how long the invite works")
	cmd.Flags().StringVar(&f.File, "file", "", "also write it to a new `FILE`, in the official Meshline client's format")
}

// Print prints the link, and writes the invite to a new file if one is named.
func Print(out *output.Printer, invite client.Invite, file string) error {
	if file != "" {
		if err := output.WriteNewFile(file, []byte(invite.File)); err != nil {
			return err
		}
	}
	out.Result(show.LinkRecord{Link: invite.Link, ExpiresAt: output.Timestamp(invite.ExpiresAt), Reach: invite.Reach}, invite.Link)
	if !out.JSON {
		out.Advise("It works until %s. The other person runs `godwit LINK`.", output.LocalTime(invite.ExpiresAt))
	}
	show.ReachWarning(out, invite.Reach)
	return nil
}
