package hosting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/tui/admin"
)

func adminCommand(env *cli.Env) *cobra.Command {
	return dataCommand("admin", `Look after the relay from a full-screen menu.

It shows accounts, peers, waiting deliveries, registration links and reports as
they change. Everything in it is also a command.`, "godwit relay admin --data /var/lib/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			err := admin.Run(ctx, dir)
			if errors.Is(err, admin.ErrNotTerminal) {
				return &client.Error{Code: output.CodeUsage, Message: "the menu needs a terminal", Hint: "`godwit relay --help` lists the same as commands"}
			}
			return err
		})
}

func accountsCommand(env *cli.Env) *cobra.Command {
	type record struct {
		Account   protocol.AccountID `json:"account"`
		Name      string             `json:"name"`
		Devices   int                `json:"devices"`
		Bytes     int64              `json:"bytes"`
		MovedAway bool               `json:"moved_away"`
		Suspended bool               `json:"suspended"`
	}
	return dataCommand("accounts [ADDRESS]", `List accounts and the size of their stored messages.

With the start of an address, it lists only those that match.`, "godwit relay accounts --data /var/lib/godwit",
		func(ctx context.Context, dir string, args []string) error {
			var rows []output.Row
			for q := (relay.AccountQuery{Address: strings.Join(args, "")}); ; {
				page, err := relay.ListAccounts(ctx, dir, q)
				if err != nil {
					return err
				}
				for _, account := range page {
					q.After = account.ID
					rows = append(rows, output.Row{
						Record: record{account.ID, account.Name, account.Devices, account.Bytes, account.MovedAway, account.Suspended},
						Cells: []string{account.ID.Address(), cmp.Or(output.When(account.Suspended, "suspended"), output.When(account.MovedAway, "moved away"), "here"),
							output.Count(account.Devices, "device"), fmt.Sprint(account.Bytes, " bytes"), account.Name},
					})
				}
				if len(page) < relay.AdminPage {
					env.Out.List(rows, "No accounts.")
					return nil
				}
			}
		})
}

func suspendCommand(env *cli.Env) *cobra.Command {
	var undo bool
	cmd := timedDataCommand(env, "suspend ACCOUNT", `Sign an account out, and keep it from signing in.

ACCOUNT is an account ID or its address. Messages for it are still kept, and it
can still move to another relay.`, "godwit relay suspend NUz6PKTAM7NbPJzkKJFNay3VckQtcDkgWo --data /var/lib/godwit",
		func(ctx context.Context, dir string, args []string) error {
			id, err := relay.Suspend(ctx, dir, args[0], !undo)
			if err == nil {
				env.Out.Resultf(struct {
					Account   protocol.AccountID `json:"account"`
					Suspended bool               `json:"suspended"`
				}{id, !undo}, "%s is %ssuspended.", id.Address(), output.When(undo, "not "))
			}
			return err
		})
	cmd.Flags().BoolVar(&undo, "undo", false, "let it sign in again")
	return cmd
}

func peersCommand(env *cli.Env) *cobra.Command {
	return timedDataCommand(env, "peers", "List the other relays that are connected, pinned, waited for or under a rule.", "godwit relay peers --data /var/lib/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			return printPeers(ctx, env.Out, dir, "No other relays yet.", func(p relay.Peer) bool { return p.ID != "" })
		})
}

func waitingCommand(env *cli.Env) *cobra.Command {
	return timedDataCommand(env, "waiting", "List the relays for which deliveries wait.", "godwit relay waiting --data /var/lib/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			return printPeers(ctx, env.Out, dir, "Nothing waits for a relay that is away.", func(p relay.Peer) bool { return p.Waiting > 0 })
		})
}

func printPeers(ctx context.Context, out *output.Printer, dir, empty string, keep func(relay.Peer) bool) error {
	type record struct {
		ID        protocol.RelayID `json:"relay"`
		Endpoint  string           `json:"endpoint"`
		Connected bool             `json:"connected"`
		Pinned    bool             `json:"pinned"`
		Rule      relay.Rule       `json:"rule,omitzero"`
		Waiting   int              `json:"waiting"`
	}
	peers, err := relay.ListPeers(ctx, dir)
	if err != nil {
		return err
	}
	var rows []output.Row
	for _, p := range peers {
		if keep(p) {
			rows = append(rows, output.Row{Record: record(p), Cells: []string{
				cmp.Or(string(p.ID), "(relay not known)"), output.When(!p.Connected, "not ") + "connected", string(p.Rule),
				output.When(p.Waiting > 0, output.Count(p.Waiting, "conversation")+" waiting"), p.Endpoint,
			}})
		}
	}
	out.List(rows, empty)
	return nil
}

func ruleCommand(env *cli.Env) *cobra.Command {
	return timedDataCommand(env, "rule RULE RELAY", `Allow or deny another relay, or lift its rule.

RULE is allow, deny or lift, and RELAY an ID or a link. It takes effect at once,
and adds to --allow and --deny. Once any relay is allowed, all others are shut out.`,
		"godwit relay rule deny 0x1234567890abcdef1234567890abcdef12345678 --data /var/lib/godwit",
		func(ctx context.Context, dir string, args []string) error {
			rule, ok := map[string]relay.Rule{"allow": relay.Allowed, "deny": relay.Denied, "lift": relay.NoRule}[settingName(args[0])]
			if !ok {
				return &client.Error{Code: output.CodeUsage, Message: fmt.Sprintf("a rule is allow, deny or lift, not %.40q", args[0])}
			}
			other, err := input.Link(ctx, args[1])
			if err != nil {
				return err
			}
			id, err := relay.SetRule(ctx, dir, other, rule)
			if err == nil {
				env.Out.Resultf(struct {
					Relay protocol.RelayID `json:"relay"`
					Rule  relay.Rule       `json:"rule,omitzero"`
				}{id, rule}, "%s is %s.", id, cmp.Or(rule, "under no rule"))
			}
			return err
		})
}

func reportsCommand(env *cli.Env) *cobra.Command {
	type record struct {
		ID          string             `json:"id"`
		Channel     string             `json:"channel"`
		ChannelName string             `json:"channel_name"`
		Post        int64              `json:"post"`
		Text        string             `json:"text"`
		Reason      string             `json:"reason"`
		Owner       protocol.AccountID `json:"owner"`
		Reporter    protocol.AccountID `json:"reporter"`
		At          string             `json:"at"`
	}
	var dismiss string
	cmd := dataCommand("reports", "List readers' reports of posts in the channels hosted here.", "godwit relay reports --data /var/lib/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			if dismiss != "" {
				if err := relay.DismissReport(ctx, dir, dismiss); err != nil {
					return err
				}
			}
			for after := ""; ; {
				page, err := relay.ListReports(ctx, dir, after)
				for _, r := range page {
					after = r.ID
					env.Out.Result(record{r.ID, r.Channel, r.ChannelName, r.Post, r.Text, r.Reason, r.Owner, r.Reporter, output.Timestamp(r.At)},
						r.ID, "  channel  "+r.ChannelName, "  owner    "+r.Owner.Address(), "  reason   "+r.Reason, "  post     "+output.Excerpt(r.Text))
				}
				if err == nil && after == "" && !env.Out.JSON {
					env.Out.Advise("No reports.")
				}
				if len(page) < relay.AdminPage {
					return err
				}
			}
		})
	cmd.Flags().StringVar(&dismiss, "dismiss", "", "first remove the report with this `ID`")
	return cmd
}
