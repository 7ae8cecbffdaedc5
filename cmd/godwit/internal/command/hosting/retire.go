package hosting

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
)

func hostedCommand(env *cli.Env) *cobra.Command {
	return timedDataCommand(env, "hosted", "List the groups and channels, and whether each is open, closed or moved.", "godwit relay hosted --data /var/lib/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			list, err := relay.ListHosted(ctx, dir)
			if err == nil {
				printHosted(env.Out, list, "No groups or channels.")
			}
			return err
		})
}

func printHosted(out *output.Printer, list []relay.Hosted, empty string) {
	type record struct {
		Kind    relay.HostedKind   `json:"kind"`
		ID      string             `json:"id"`
		Name    string             `json:"name"`
		Owner   protocol.AccountID `json:"owner"`
		Members int                `json:"members,omitzero"`
		Bytes   int64              `json:"bytes"`
		State   relay.HostedState  `json:"state"`
	}
	var rows []output.Row
	for _, h := range list {
		rows = append(rows, output.Row{Record: record{h.Kind, h.ID, h.Name, h.Owner, h.Members, h.Bytes, h.State}, Cells: []string{
			string(h.Kind), cmp.Or(output.When(h.Kind == relay.HostedAccount && h.State == relay.StateOpen, "here"), string(h.State)), h.Owner.Address(),
			output.When(h.Members > 0, output.Count(h.Members, "member")), fmt.Sprint(h.Bytes, " bytes"), h.Name,
		}})
	}
	out.List(rows, empty)
}

func mustMove(s relay.Status) string {
	return fmt.Sprintf("%s, %s and %s must move", output.Count(s.Accounts, "account"), output.Count(s.Groups, "group"), output.Count(s.Channels, "channel"))
}

func retireCommand(env *cli.Env) *cobra.Command {
	var to string
	var undo, yes, watch bool
	cmd := dataCommand("retire", `Take nothing new, and ask accounts, groups and channels to move away.

Its users see a signed notice, and move with one key. Every group and channel gets
a notice too, without the link. At a terminal it asks first, and then shows each
as it goes, until the relay is safe to switch off. Ctrl+C ends only the watching.`,
		"godwit relay retire --data /var/lib/godwit --to @new-relay.txt\ngodwit relay retire --data /var/lib/godwit --watch\ngodwit relay retire --data /var/lib/godwit --undo",
		func(ctx context.Context, dir string, _ []string) (err error) {
			ask := to != "" && !yes && !env.Out.JSON && input.IsTerminal(os.Stdin) && input.IsTerminal(os.Stdout)
			if to != "" {
				err = confirmRetiring(ctx, env, dir, ask)
			}
			if err != nil {
				return err
			}
			waiting, cancel := env.WithTimeout(ctx)
			defer cancel()
			if undo {
				err = relay.Unretire(waiting, dir)
			} else if to != "" {
				err = relay.Retire(waiting, dir, to)
			}
			switch {
			case err != nil:
				return err
			case watch || ask:
				return cli.IgnoreStop(ctx, watchDepartures(ctx, env, dir))
			}
			return printStatus(ctx, env, dir)
		})
	cmd.Flags().StringVar(&to, "to", "", "the `LINK` of the relay to move to")
	cmd.Flags().BoolVar(&undo, "undo", false, "withdraw the notice, and take accounts, groups and channels again")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask, even at a terminal")
	cmd.Flags().BoolVar(&watch, "watch", false, "show each as it goes, until the relay is safe to switch off")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if undo == (to != "" || watch) {
			return cli.UsageError(cmd, "retire needs either --to LINK or --watch, or else --undo")
		}
		if to != "" {
			to, err = input.Link(cmd.Context(), to)
		}
		return err
	}
	return cmd
}

// confirmRetiring says what must move. If it is to ask, it fails unless the operator agrees.
func confirmRetiring(ctx context.Context, env *cli.Env, dir string, ask bool) error {
	s, err := readStatus(ctx, env, dir)
	if err != nil {
		return err
	}
	if !env.Out.JSON {
		env.Out.Advise("%s.", mustMove(s))
	}
	if !ask {
		return nil
	}
	agreed, err := input.Confirm(ctx, "Retire this relay?")
	if err == nil && !agreed {
		err = &client.Error{Code: client.CodeRefused, Message: "not confirmed, so nothing has changed"}
	}
	return err
}

// watchDepartures lists what must move, and then each as it goes.
func watchDepartures(ctx context.Context, env *cli.Env, dir string) error {
	shown, said := map[string]relay.HostedState{}, ""
	for tick := time.Tick(time.Second); ; {
		now, err := relay.ReadDepartures(ctx, dir)
		if err != nil {
			return err
		}
		if now.RetiringTo == "" {
			return &client.Error{Code: client.CodeRefused, Message: "the relay is not retiring", Hint: "`godwit relay retire --to LINK` starts that"}
		}
		var changed []relay.Hosted
		for _, h := range now.List {
			if shown[h.ID] != h.State {
				shown[h.ID], changed = h.State, append(changed, h)
			}
		}
		if changed != nil {
			printHosted(env.Out, changed, "")
		}
		if now.SafeToSwitchOff() {
			return printStatus(ctx, env, dir)
		}
		line := fmt.Sprintf("%s; %d pending.%s", mustMove(now.Status), now.Pending, output.When(!now.Running, " Start the relay, or nobody sees the notice."))
		if line != said {
			said = line
			env.Out.Advise("%s", line)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
