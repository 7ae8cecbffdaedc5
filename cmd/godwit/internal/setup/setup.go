// Package setup holds what the commands that put an account into an empty profile share.
package setup

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/wallet"
)

// Flags are those of the commands that put an account into an empty profile.
type Flags struct {
	client.Setup
	askPassphrase bool
	// Backup is the file that a recovery restores.
	Backup string
	Wallet wallet.Flags
}

// AddTo adds the flags that init and recover have in common.
func (s *Flags) AddTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.Name, "name", "", "the `NAME` that others see")
	flags.StringVar(&s.Link, "relay", "", "live on the relay in this `LINK`, not on the embedded one")
	flags.BoolVar(&s.LAN, "lan", false, "let the local network reach the embedded relay")
	flags.StringVar((*string)(&s.Reach), "reach", "", "the embedded relay's `REACH`: loopback (the default), lan, public or onion")
	flags.StringVar(&s.Network, "network", "", "the `NETWORK`: open, public or neo:MAGIC:0xREGISTRY (default: the link's, or open)")
	s.Wallet.AddTo(cmd)
	s.AddProfileFlags(cmd)
}

// AddProfileFlags adds those that a linked device needs too.
func (s *Flags) AddProfileFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&s.askPassphrase, "ask-passphrase", false, "choose a passphrase at a prompt")
	flags.StringVar(&s.NeoRPC, "neo-rpc", "", "the `URL` of a Neo JSON-RPC node, for any network but the open one")
}

// Prepare checks that the profile is free, before anybody is asked to type a secret, and reads the
// link and the wallet.
func Prepare(ctx context.Context, env *cli.Env, flags *Flags) (folders.Profile, error) {
	profile, err := env.Profile()
	if err != nil {
		return profile, err
	}
	if client.Exists(profile.Dir) {
		return profile, &client.Error{Code: client.CodeAccountExists, Message: fmt.Sprintf("the profile %q has an account already", profile.Name)}
	}
	if flags.Link != "" {
		flags.Link, err = input.Link(ctx, flags.Link)
		if err != nil {
			return profile, err
		}
		env.AllowTimeForLink(client.LinkReach(flags.Link))
	}
	flags.Key, err = flags.Wallet.Key(ctx)
	return profile, err
}

// Options returns the options of a profile that is about to be made, and settles its passphrase.
func Options(ctx context.Context, env *cli.Env, profile folders.Profile, flags *Flags) (client.Options, error) {
	options, err := env.Options(profile, cli.Online)
	if err == nil && (flags.askPassphrase || env.Passphrase.File != "") {
		flags.Passphrase, err = env.Passphrase.New(ctx)
	}
	return options, err
}

// Explain names the flag or the command that gets past a failure to create the account.
func Explain(err error, setup client.Setup) error {
	if setup.NeoRPC == "" && strings.Contains(err.Error(), "Neo JSON-RPC") {
		return output.WithHint(err, client.CodeBadInput, "add `--neo-rpc URL`")
	}
	if setup.Key != nil {
		return output.WithHint(err, client.CodeAccountExists, "`godwit recover --wallet FILE` takes an account back")
	}
	return output.WithHint(err, client.CodeUnfinished, "`godwit migrate` waits for it to finish")
}
