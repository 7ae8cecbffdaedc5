package command

import (
	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
)

func (a *app) run() *cobra.Command {
	return define("run", `Stay online with no screen.

Messages arrive, the outbox drains, and other commands work through this process.
It prints a line whenever the connection changes, and ends on Ctrl+C or SIGTERM.`,
		"godwit run\ngodwit run --profile alerts --passphrase-file /run/secrets/godwit",
		func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return stopped(ctx, a.withClient(ctx, online, func(c *client.Client) error {
				var last client.Status
				var shown connectionRecord
				status, err := c.Status(ctx)
				for ; err == nil; status, err = c.NextStatus(ctx, last) {
					a.adviseOf(status, last)
					if now := (connectionRecord{status.Connection, status.Reason}); now.settled() && now != shown {
						shown = now
						a.out.Result(shown, string(shown.Connection)+when(shown.Reason != "", ": "+shown.Reason))
					}
					last = status
				}
				return err
			}))
		})
}

type connectionRecord struct {
	Connection client.Connection `json:"connection"`
	Reason     string            `json:"reason,omitzero"`
}

// settled is false before the first try and during each retry, which would fill a log while a relay is down.
func (r connectionRecord) settled() bool {
	return r.Connection == client.Online || r.Connection == client.Offline && r.Reason != ""
}

// adviseOf says what is new in a status that the user must act on.
func (a *app) adviseOf(status, last client.Status) {
	if status.Fault != "" && status.Fault != last.Fault {
		a.out.Advise("warning: %s", status.Fault)
	}
	if status.Removed != "" && last.Removed == "" {
		a.out.Advise("warning: %s", status.Removed)
	}
	if status.RetireTo != "" && status.RetireTo != last.RetireTo {
		a.out.Advise("warning: your relay is closing, and asks you to move: godwit migrate %s", status.RetireTo)
	}
	if isStopped(status.Move) && !isStopped(last.Move) {
		a.out.Advise("warning: the move to another relay has stopped (%s); see `godwit migrate --help`", status.Move.Problem)
	}
}

func isStopped(move *client.Move) bool { return move != nil && move.Stopped }
