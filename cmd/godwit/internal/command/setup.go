package command

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// setupFlags are what init and recover have in common.
type setupFlags struct {
	client.Setup
	askPassphrase bool
	backup        string
	wallet        walletFlags
}

func (s *setupFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.Name, "name", "", "the `NAME` that others see")
	flags.StringVar(&s.Link, "relay", "", "live on the relay in this `LINK`, not on the embedded one")
	flags.BoolVar(&s.LAN, "lan", false, "let the local network reach the embedded relay")
	flags.StringVar((*string)(&s.Reach), "reach", "", "the embedded relay's `REACH`: loopback (the default), lan, public or onion")
	flags.StringVar(&s.Network, "network", "", "the `NETWORK`: open, public or neo:MAGIC:0xREGISTRY (default: the link's, or open)")
	s.wallet.addTo(cmd)
	s.addProfileFlags(cmd)
}

// addProfileFlags adds those that a linked device needs too.
func (s *setupFlags) addProfileFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&s.askPassphrase, "ask-passphrase", false, "choose a passphrase at a prompt")
	flags.StringVar(&s.NeoRPC, "neo-rpc", "", "the `URL` of a Neo JSON-RPC node, for any network but the open one")
}

func (a *app) init() *cobra.Command {
	var setup setupFlags
	cmd := define("init", `Create an account.

Without --relay it lives on the embedded relay, which runs while Godwit runs.
--relay also takes a contact's invite, and then sends them a request.
With --passphrase-file or --ask-passphrase the profile gets a passphrase.`,
		`godwit init --name Alice
godwit init --name Alice --relay @relay-link.txt --ask-passphrase
godwit init --name Alice --network public --neo-rpc https://neo.example.org --wallet wallet.json`,
		func(cmd *cobra.Command, _ []string) error {
			profile, err := a.prepare(cmd.Context(), &setup)
			if err != nil {
				return err
			}
			if err := a.create(cmd.Context(), profile, &setup); err != nil {
				return err
			}
			if setup.Key == nil {
				a.out.Advise("Write down the words that `godwit phrase` prints: they are the only way to recover the account.")
			}
			a.out.Advise("Next, `godwit invite` makes a link to give to someone.")
			return nil
		})
	setup.addTo(cmd)
	require(cmd, "name")
	return cmd
}

func (a *app) recover() *cobra.Command {
	var setup setupFlags
	cmd := define("recover", `Take an account back from its recovery phrase.

The 24 words are read from standard input; --wallet uses a wallet's key instead.
The account's other devices lose access. With --backup, contacts, groups and
history come back too; without it, only the contacts that your relay kept.

If you still have a linked device, run "godwit device promote" there instead:
that keeps its history and the other devices.`,
		"godwit recover --relay @relay-link.txt --backup godwit.backup\ngodwit recover --profile new --name Alice < words.txt",
		func(cmd *cobra.Command, _ []string) error {
			if setup.Link == "-" && setup.wallet.path == "" {
				return usage(cmd, "standard input is for the phrase; give the link itself, or as @FILE")
			}
			profile, err := a.prepare(cmd.Context(), &setup)
			if err != nil {
				return err
			}
			if setup.backup == "" {
				a.out.Advise("Contacts come back if your relay kept their sealed list; history needs a backup.")
			}
			a.out.Advise("The account's other devices will lose access. If you still have one, run `godwit device promote` there instead.")
			if setup.Recover = setup.Key != nil; !setup.Recover {
				if setup.Phrase, err = input.Phrase(cmd.Context()); err != nil {
					return err
				}
			}
			return a.create(cmd.Context(), profile, &setup)
		})
	setup.addTo(cmd)
	cmd.Flags().StringVar(&setup.backup, "backup", "", "also restore the backup in this `FILE`")
	return cmd
}

// prepare checks that the profile is free, before anybody is asked to type a secret, and reads the
// link and the wallet.
func (a *app) prepare(ctx context.Context, setup *setupFlags) (folders.Profile, error) {
	profile, err := a.profile()
	if err != nil {
		return profile, err
	}
	if client.Exists(profile.Dir) {
		return profile, &client.Error{Code: client.CodeAccountExists, Message: fmt.Sprintf("the profile %q has an account already", profile.Name)}
	}
	if setup.Link != "" {
		if setup.Link, err = input.Link(ctx, setup.Link); err != nil {
			return profile, err
		}
		a.allowForTor(client.LinkReach(setup.Link))
	}
	setup.Key, err = setup.wallet.key(ctx)
	return profile, err
}

// newProfile returns the options of a profile that is about to be made, and settles its passphrase.
func (a *app) newProfile(ctx context.Context, profile folders.Profile, setup *setupFlags) (client.Options, error) {
	options, err := a.options(profile, online)
	if err == nil && (setup.askPassphrase || a.passphrase.File != "") {
		setup.Passphrase, err = a.passphrase.New(ctx)
	}
	return options, err
}

func (a *app) create(ctx context.Context, profile folders.Profile, setup *setupFlags) error {
	options, err := a.newProfile(ctx, profile, setup)
	if err != nil {
		return err
	}
	c, err := a.establish(ctx, options, setup)
	if err != nil {
		return explainSetup(err, setup.Setup)
	}
	defer a.close(c)
	if err := a.printAccount(ctx, c, profile.Name); err != nil {
		return err
	}
	a.adviseOfOwnRelay(ctx, c)
	// An invite has queued a contact request, and a recovery has news for other relays.
	return a.flush(ctx, c)
}

func (a *app) establish(ctx context.Context, options client.Options, setup *setupFlags) (*client.Client, error) {
	if setup.backup == "" {
		ctx, cancel := a.patience(ctx)
		defer cancel()
		return client.Create(ctx, options, setup.Setup)
	}
	c, summary, err := client.Recover(ctx, options, setup.Setup, client.Recovery{Path: setup.backup, Timeout: time.Duration(a.timeout), Progress: a.showBackup})
	if err == nil {
		a.out.Advise("%s", describeRestore(summary))
	}
	return c, err
}

// explainSetup names the flag or the command that gets past a failure to create the account.
func explainSetup(err error, setup client.Setup) error {
	if setup.NeoRPC == "" && strings.Contains(err.Error(), "Neo JSON-RPC") {
		return output.WithHint(err, client.CodeBadInput, "add `--neo-rpc URL`")
	}
	if setup.Key != nil {
		return output.WithHint(err, client.CodeAccountExists, "`godwit recover --wallet FILE` takes an account back")
	}
	return output.WithHint(err, client.CodeUnfinished, "`godwit migrate` waits for it to finish")
}

// flush gives what a command has queued on the side one chance to leave before the process exits.
func (a *app) flush(ctx context.Context, c *client.Client) error {
	status, err := c.Status(ctx)
	if err != nil || status.Queued == 0 {
		return err
	}
	ctx, cancel := a.patience(ctx)
	defer cancel()
	if synced, err := c.Sync(ctx); err != nil || synced.Pending > 0 {
		a.out.Advise("Something is still on its way; see `godwit outbox`. It goes out whenever Godwit is running.")
	}
	return nil
}
