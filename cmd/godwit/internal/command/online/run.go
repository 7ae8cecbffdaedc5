// Package online has the commands that connect with no screen: sync, run, watch, and the service.
package online

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/tune"
)

// Run returns "godwit run".
func Run(env *cli.Env) *cobra.Command {
	var serviceFolder string
	cmd := cli.Define("run", `Stay online with no screen.

Messages arrive, the outbox drains, and other commands work through this process.
It prints a line whenever the connection changes, and ends on Ctrl+C or SIGTERM.
"godwit service install" keeps it going in the background.`,
		"godwit run\ngodwit run --profile alerts --passphrase-file /run/secrets/godwit",
		func(cmd *cobra.Command, _ []string) error {
			defer tune.Runtime(tune.ClientHeadroom)()
			return restartable(cmd.Context(), func(ctx context.Context, restart func()) error {
				if serviceFolder != "" {
					return serve(ctx, env, serviceFolder, restart)
				}
				c, err := openStandby(ctx, env, restart)
				if err != nil {
					return err
				}
				defer env.Close(c)
				return printConnection(ctx, env.Out, c)
			})
		})
	cmd.Flags().StringVar(&serviceFolder, "service", "", "be the service that is installed in `DIR`, as its unit does")
	return cmd
}

// printConnection prints each change of the connection, until ctx ends.
func printConnection(ctx context.Context, out *output.Printer, c *client.Client) error {
	var last client.Status
	var shown connectionRecord
	status, err := c.Status(ctx)
	for ; err == nil; status, err = c.NextStatus(ctx, last) {
		warnOfStatus(out, status, last)
		if now := (connectionRecord{status.Connection, status.Reason}); now.settled() && now != shown {
			shown = now
			out.Result(shown, string(shown.Connection)+output.When(shown.Reason != "", ": "+shown.Reason))
		}
		last = status
	}
	return err
}

type connectionRecord struct {
	Connection client.Connection `json:"connection"`
	Reason     string            `json:"reason,omitzero"`
}

// settled is false before the first try and during each retry, which would fill a log while a relay is down.
func (r connectionRecord) settled() bool {
	return r.Connection == client.Online || r.Connection == client.Offline && r.Reason != ""
}

// warnOfStatus says what is new in a status that the user must act on.
func warnOfStatus(out *output.Printer, status, last client.Status) {
	if status.Fault != "" && status.Fault != last.Fault {
		out.Advise("warning: %s", status.Fault)
	}
	if status.Removed != "" && last.Removed == "" {
		out.Advise("warning: %s", status.Removed)
	}
	if status.RetireTo != "" && status.RetireTo != last.RetireTo {
		out.Advise("warning: your relay is closing, and asks you to move: godwit migrate %s --with-groups", status.RetireTo)
	}
	if isStopped(status.Move) && !isStopped(last.Move) {
		out.Advise("warning: the move to another relay has stopped (%s); see `godwit migrate --help`", status.Move.Problem)
	}
	for _, chat := range movingChats(status) {
		if chat.Refusal != "" && !slices.Contains(movingChats(last), chat) {
			out.Advise("warning: moving the %s %s with the account is not done: %s", chat.Kind, chat.Name, chat.Refusal)
		}
	}
}

func movingChats(status client.Status) []client.MovingChat {
	if status.Move == nil {
		return nil
	}
	return status.Move.Chats
}

func isStopped(move *client.Move) bool { return move != nil && move.Stopped }
