package account

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/setup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

// Init returns "godwit init".
func Init(env *cli.Env) *cobra.Command {
	var flags setup.Flags
	cmd := cli.Define("init", `Create an account.

Without --relay it lives on the embedded relay, which runs while Godwit runs.
--relay also takes a contact's invite, and then sends them a request.
With a group's link it joins that group, and can be repeated if it is cut short.
With --passphrase-file or --ask-passphrase the profile gets a passphrase.`,
		`godwit init --name Alice
godwit init --name Alice --relay @relay-link.txt --ask-passphrase
godwit init --name Alice --network public --neo-rpc https://neo.example.org --wallet wallet.json`,
		func(cmd *cobra.Command, _ []string) error {
			if resumed, err := resumeInit(cmd, env, &flags); resumed || err != nil {
				return err
			}
			profile, err := setup.Prepare(cmd.Context(), env, &flags)
			if err != nil {
				return err
			}
			if err := create(cmd.Context(), env, profile, &flags); err != nil {
				return err
			}
			if flags.Key == nil {
				env.Out.Advise("Write down the words that `godwit phrase` prints: they are the only way to recover the account.")
			}
			if kind, _ := client.LinkKind(flags.Link); kind != "group" {
				env.Out.Advise("Next, `godwit invite` makes a link to give to someone.")
			}
			return nil
		})
	flags.AddTo(cmd)
	cli.RequireFlag(cmd, "name")
	return cmd
}

// Recover returns "godwit recover".
func Recover(env *cli.Env) *cobra.Command {
	var flags setup.Flags
	cmd := cli.Define("recover", `Take an account back from its recovery phrase.

The 24 words are read from standard input; --wallet uses a wallet's key instead.
The account's other devices lose access. With --backup, contacts, groups and
history come back too; without it, only the contacts that your relay kept.

If you still have a linked device, run "godwit device promote" there instead:
that keeps its history and the other devices.`,
		"godwit recover --relay @relay-link.txt --backup godwit.backup\ngodwit recover --profile new --name Alice < words.txt",
		func(cmd *cobra.Command, _ []string) error {
			if profile, err := env.Profile(); err == nil && flags.Backup != "" && client.RestoreUnfinished(profile.Dir) {
				return resumeRecovery(cmd.Context(), env, profile, flags.Backup)
			}
			if flags.Link == "-" && flags.Wallet.Path == "" {
				return cli.UsageError(cmd, "standard input is for the phrase; give the link itself, or as @FILE")
			}
			profile, err := setup.Prepare(cmd.Context(), env, &flags)
			if err != nil {
				return err
			}
			if flags.Backup == "" {
				env.Out.Advise("Contacts come back if your relay kept their sealed list; history needs a backup.")
			}
			env.Out.Advise("The account's other devices will lose access. If you still have one, run `godwit device promote` there instead.")
			flags.Recover = flags.Key != nil
			if !flags.Recover {
				flags.Phrase, err = input.Phrase(cmd.Context())
				if err != nil {
					return err
				}
			}
			return create(cmd.Context(), env, profile, &flags)
		})
	flags.AddTo(cmd)
	cmd.Flags().StringVar(&flags.Backup, "backup", "", "also restore the backup in this `FILE`")
	return cmd
}

// resumeRecovery finishes a "recover --backup" that was cut short.
func resumeRecovery(ctx context.Context, env *cli.Env, profile folders.Profile, backup string) error {
	env.Out.Advise("Going on with the recovery that was cut short.")
	return env.WithPassphrase(ctx, func(c *client.Client, passphrase string) error {
		if client.RestoreUnfinished(profile.Dir) { // opening did not find the file where it was
			if _, err := c.Restore(ctx, backup, client.BackupOptions{Passphrase: passphrase, Progress: env.ShowBackupProgress}); err != nil {
				return err
			}
		}
		ctx, cancel := env.WithTimeout(ctx)
		defer cancel()
		if _, err := c.Sync(ctx); err != nil {
			return err
		}
		return show.Account(ctx, env.Out, c, profile.Name)
	})
}

func create(ctx context.Context, env *cli.Env, profile folders.Profile, flags *setup.Flags) error {
	options, err := setup.Options(ctx, env, profile, flags)
	if err != nil {
		return err
	}
	c, err := createOrRecover(ctx, env, options, flags)
	if err != nil {
		return setup.Explain(err, flags.Setup)
	}
	defer env.Close(c)
	if err := show.Account(ctx, env.Out, c, profile.Name); err != nil {
		return err
	}
	show.OwnRelayAdvice(ctx, env.Out, c)
	if err := reportGroup(ctx, env, c, flags.Link); err != nil {
		return err
	}
	// An invite has queued a contact request, and a recovery has news for other relays.
	return delivery.Flush(ctx, env, c)
}

func createOrRecover(ctx context.Context, env *cli.Env, options client.Options, flags *setup.Flags) (*client.Client, error) {
	if flags.Backup == "" {
		ctx, cancel := env.WithTimeout(ctx)
		defer cancel()
		return client.Create(ctx, options, flags.Setup)
	}
	c, summary, err := client.Recover(ctx, options, flags.Setup, client.Recovery{Path: flags.Backup, Timeout: env.Timeout(), Progress: env.ShowBackupProgress})
	if err == nil {
		env.Out.Advise("%s", show.DescribeRestore(summary))
	}
	return c, err
}
