// Package hosting has the commands that run a relay and look after it.
package hosting

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/wallet"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/relaystore/postgres"
)

// Command returns "godwit relay" and the commands under it.
func Command(env *cli.Env) *cobra.Command {
	return cli.Parent("relay", `Run a relay, and look after it.

Most commands work whether or not the relay is running. A relay on PostgreSQL must be.`,
		"godwit relay serve --data /var/lib/godwit --listen 0.0.0.0:7443\ngodwit relay link --data /var/lib/godwit",
		serveCommand(env), linkCommand(env), statusCommand(env), adminCommand(env), accountsCommand(env), suspendCommand(env),
		peersCommand(env), ruleCommand(env), waitingCommand(env), linksCommand(env), reportsCommand(env), hostedCommand(env), retireCommand(env),
		backupCommand(env), restoreCommand(env), copyCommand(env), walletCommand(env))
}

// dataCommand returns a command that works on a relay's data folder.
func dataCommand(use, help, example string, do func(ctx context.Context, dir string, args []string) error) *cobra.Command {
	var dir string
	cmd := cli.Define(use, help, example, func(cmd *cobra.Command, args []string) error {
		return explainError(cmd, do(cmd.Context(), dir, args))
	})
	cmd.Flags().StringVar(&dir, "data", "", "the relay's data folder, `DIR`")
	cli.RequireFlag(cmd, "data")
	return cmd
}

// explainError gives package relay's errors their codes.
func explainError(cmd *cobra.Command, err error) error {
	explained := func(code, hint string) error { return &client.Error{Code: code, Message: err.Error(), Hint: hint} }
	switch {
	case errors.Is(err, relay.ErrOptions):
		return explained(client.CodeBadInput, "see `"+cmd.CommandPath()+" --help`")
	case errors.Is(err, relay.ErrNoRelay):
		return explained(client.CodeNotFound, "check `--data`; `godwit relay serve` makes a new relay")
	case errors.Is(err, relay.ErrRunning):
		return explained(output.CodeRelayRunning, "stop the other process, or give this relay its own `--data`")
	case errors.Is(err, postgres.ErrUnavailable):
		return explained(client.CodeUnreachable, "check the database and its address")
	case errors.Is(err, relay.ErrJournalLost):
		return explained(client.CodeJournalLost, "put the journal back, if you have it; `godwit relay restore --data DIR` goes on without it")
	case errors.Is(err, relay.ErrFormat):
		return explained(output.CodeRelayStore, "upgrade Godwit, or `godwit relay restore` a backup into an empty folder")
	}
	return err
}

type relayRecord struct {
	Link     string           `json:"link"`
	Relay    protocol.RelayID `json:"relay"`
	Endpoint string           `json:"endpoint"`
}

func readStatus(ctx context.Context, env *cli.Env, dir string) (relay.Status, error) {
	ctx, cancel := env.WithTimeout(ctx)
	defer cancel()
	return relay.ReadStatus(ctx, dir)
}

func linkCommand(env *cli.Env) *cobra.Command {
	return dataCommand("link", "Print the relay's link, which lets its holder open an account.", "godwit relay link --data /var/lib/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			s, err := readStatus(ctx, env, dir)
			if err == nil {
				env.Out.Result(relayRecord{s.Link, s.ID, s.Endpoint}, s.Link)
			}
			return err
		})
}

func statusCommand(env *cli.Env) *cobra.Command {
	return dataCommand("status", "Show how many accounts, groups, channels, connections, peers and pending deliveries it has.",
		"godwit relay status --data /var/lib/godwit --json",
		func(ctx context.Context, dir string, _ []string) error { return printStatus(ctx, env, dir) })
}

func printStatus(ctx context.Context, env *cli.Env, dir string) error {
	s, err := readStatus(ctx, env, dir)
	if err != nil {
		return err
	}
	env.Out.Result(struct {
		Relay       protocol.RelayID `json:"relay"`
		Endpoint    string           `json:"endpoint"`
		Running     bool             `json:"running"`
		Accounts    int              `json:"accounts"`
		Connections int              `json:"connections"`
		Peers       int              `json:"peers"`
		Pending     int              `json:"pending"`
		RetiringTo  string           `json:"retiring_to,omitzero"`
		Moved       int              `json:"moved,omitzero"`
		Groups      int              `json:"groups"`
		Channels    int              `json:"channels"`
		Safe        bool             `json:"safe_to_switch_off,omitzero"`
	}{s.ID, s.Endpoint, s.Running, s.Accounts, s.Connections, s.Peers, s.Pending, s.RetiringTo, s.Moved, s.Groups, s.Channels, s.SafeToSwitchOff()},
		fmt.Sprint("relay        ", s.ID),
		fmt.Sprint("endpoint     ", s.Endpoint),
		fmt.Sprint("state        ", output.When(!s.Running, "not "), "running", output.When(s.RetiringTo != "", ", retiring")),
		fmt.Sprint("accounts     ", s.Accounts, output.When(s.Moved > 0, fmt.Sprintf(" (%d moved)", s.Moved))),
		fmt.Sprint("groups       ", s.Groups),
		fmt.Sprint("channels     ", s.Channels),
		fmt.Sprint("connections  ", s.Connections),
		fmt.Sprint("peers        ", s.Peers),
		fmt.Sprint("pending      ", s.Pending),
	)
	if s.SafeToSwitchOff() && !env.Out.JSON {
		env.Out.Advise("The relay is safe to switch off. %s", relay.SwitchOffCaveat)
	}
	return nil
}

func walletCommand(env *cli.Env) *cobra.Command {
	var secret input.Secret
	cmd := dataCommand("wallet FILE", `Write the relay's key to a new NEP-6 wallet file.

On a Neo network, the relay is registered on the chain with this key.`, "godwit relay wallet relay.json --data /var/lib/godwit",
		func(ctx context.Context, dir string, args []string) error {
			password, err := secret.New(ctx)
			if err != nil {
				return err
			}
			content, err := relay.ExportWallet(ctx, dir, password)
			if err != nil {
				return err
			}
			return wallet.Write(env.Out, args[0], content)
		})
	wallet.AddPasswordFlag(cmd, &secret)
	return cmd
}

// timedDataCommand is dataCommand for a command that --timeout bounds.
func timedDataCommand(env *cli.Env, use, help, example string, do func(ctx context.Context, dir string, args []string) error) *cobra.Command {
	return dataCommand(use, help, example, func(ctx context.Context, dir string, args []string) error {
		ctx, cancel := env.WithTimeout(ctx)
		defer cancel()
		return do(ctx, dir, args)
	})
}
