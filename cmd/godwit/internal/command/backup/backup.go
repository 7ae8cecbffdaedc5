// Package backup has the commands that take keys and history out of a profile, and put them back.
package backup

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

type backupRecord struct {
	Path     string `json:"path"`
	MadeAt   string `json:"made_at"`
	Messages int    `json:"messages"`
	Added    *int   `json:"added,omitzero"`
}

// Backup returns "godwit backup".
func Backup(env *cli.Env) *cobra.Command {
	var options client.BackupOptions
	cmd := cli.Define("backup FILE", `Write contacts, groups, channels and history to one encrypted file.

Only the recovery phrase opens it. A linked device does not hold the phrase, and
reads it from standard input.`, "godwit backup godwit.backup\ngodwit backup /mnt/nas/godwit.backup --force",
		func(cmd *cobra.Command, args []string) error {
			summary, err := callWithSecrets(cmd.Context(), env, (*client.Client).Backup, args[0], options)
			if _, statErr := os.Stat(args[0]); statErr == nil && !options.Overwrite {
				err = output.WithHint(err, client.CodeBadInput, "`--force` replaces a file")
			}
			if err == nil {
				env.Out.Resultf(backupRecord{args[0], output.Timestamp(summary.MadeAt), summary.Messages, nil},
					"Wrote %s to %s.", output.Count(summary.Messages, "message"), args[0])
			}
			return err
		})
	cmd.Flags().BoolVar(&options.Overwrite, "force", false, "replace the file if it exists")
	return cmd
}

// Restore returns "godwit restore".
func Restore(env *cli.Env) *cobra.Command {
	return cli.Define("restore FILE", `Merge a backup of this account into the profile.

It only adds what is missing, so it is safe to repeat. On a computer with no
account, use "godwit recover --backup FILE".`, "godwit restore godwit.backup",
		func(cmd *cobra.Command, args []string) error {
			summary, err := callWithSecrets(cmd.Context(), env, (*client.Client).Restore, args[0], client.BackupOptions{})
			if err == nil {
				env.Out.Result(backupRecord{args[0], output.Timestamp(summary.MadeAt), summary.Messages, &summary.Added}, show.DescribeRestore(summary))
			}
			return output.WithHint(err, client.CodeNoAccount, "`godwit recover --backup FILE` brings it back")
		})
}

type backupCall func(*client.Client, context.Context, string, client.BackupOptions) (client.BackupSummary, error)

// callWithSecrets makes a call with whichever secrets it needs. It uses no network, so --timeout does not apply.
func callWithSecrets(ctx context.Context, env *cli.Env, call backupCall, path string, options client.BackupOptions) (summary client.BackupSummary, err error) {
	options.Progress = env.ShowBackupProgress
	err = env.WithPassphrase(ctx, func(c *client.Client, passphrase string) (err error) {
		options.Passphrase = passphrase
		summary, err = call(c, ctx, path, options)
		if client.ErrorCode(err) != client.CodePhraseNeeded {
			return err
		}
		phrase, phraseErr := input.Phrase(ctx)
		if phrase == "" && ctx.Err() == nil {
			return err
		} else if phraseErr != nil {
			return phraseErr
		}
		options.Phrase = phrase
		summary, err = call(c, ctx, path, options)
		return err
	})
	return summary, err
}
