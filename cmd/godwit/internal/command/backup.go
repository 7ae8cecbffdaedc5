package command

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

type backupRecord struct {
	Path     string `json:"path"`
	MadeAt   string `json:"made_at"`
	Messages int    `json:"messages"`
	Added    *int   `json:"added,omitzero"`
}

func (a *app) backup() *cobra.Command {
	var options client.BackupOptions
	cmd := define("backup FILE", `Write contacts, groups, channels and history to one encrypted file.

Only the recovery phrase opens it. A linked device does not hold the phrase, and
reads it from standard input.`, "godwit backup godwit.backup\ngodwit backup /mnt/nas/godwit.backup --force",
		func(cmd *cobra.Command, args []string) error {
			summary, err := a.onBackup(cmd.Context(), (*client.Client).Backup, args[0], options)
			if _, statErr := os.Stat(args[0]); statErr == nil && !options.Overwrite {
				err = output.WithHint(err, client.CodeBadInput, "`--force` replaces a file")
			}
			if err == nil {
				a.out.Resultf(backupRecord{args[0], output.Timestamp(summary.MadeAt), summary.Messages, nil},
					"Wrote %s to %s.", output.Count(summary.Messages, "message"), args[0])
			}
			return err
		})
	cmd.Flags().BoolVar(&options.Overwrite, "force", false, "replace the file if it exists")
	return cmd
}

func (a *app) restore() *cobra.Command {
	return define("restore FILE", `Merge a backup of this account into the profile.

It only adds what is missing, so it is safe to repeat. On a computer with no
account, use "godwit recover --backup FILE".`, "godwit restore godwit.backup",
		func(cmd *cobra.Command, args []string) error {
			summary, err := a.onBackup(cmd.Context(), (*client.Client).Restore, args[0], client.BackupOptions{})
			if err == nil {
				a.out.Result(backupRecord{args[0], output.Timestamp(summary.MadeAt), summary.Messages, &summary.Added}, describeRestore(summary))
			}
			return output.WithHint(err, client.CodeNoAccount, "`godwit recover --backup FILE` brings it back")
		})
}

// resumable lets "recover --backup" be run again after it was cut short.
func (a *app) resumable(command *cobra.Command) *cobra.Command {
	begin := command.RunE
	command.RunE = func(cmd *cobra.Command, args []string) error {
		path, _ := cmd.Flags().GetString("backup")
		profile, err := a.profile()
		if err != nil || path == "" || !client.RestoreUnfinished(profile.Dir) {
			return begin(cmd, args)
		}
		a.out.Advise("Going on with the recovery that was cut short.")
		return a.withPassphrase(cmd.Context(), func(c *client.Client, passphrase string) error {
			if client.RestoreUnfinished(profile.Dir) { // opening did not find the file where it was
				if _, err := c.Restore(cmd.Context(), path, client.BackupOptions{Passphrase: passphrase, Progress: a.showBackup}); err != nil {
					return err
				}
			}
			ctx, cancel := a.patience(cmd.Context())
			defer cancel()
			if _, err := c.Sync(ctx); err != nil {
				return err
			}
			return a.printAccount(ctx, c, profile.Name)
		})
	}
	return command
}

func describeRestore(s client.BackupSummary) string {
	return "Restored the backup of " + output.LocalTime(s.MadeAt) + ": " + output.Count(s.Added, "message") + " added."
}

type backupCall func(*client.Client, context.Context, string, client.BackupOptions) (client.BackupSummary, error)

// onBackup makes a call with whichever secrets it needs. It uses no network, so --timeout does not apply.
func (a *app) onBackup(ctx context.Context, call backupCall, path string, options client.BackupOptions) (summary client.BackupSummary, err error) {
	options.Progress = a.showBackup
	err = a.withPassphrase(ctx, func(c *client.Client, passphrase string) (err error) {
		options.Passphrase = passphrase
		if summary, err = call(c, ctx, path, options); client.ErrorCode(err) != client.CodePhraseNeeded {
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

func (a *app) showBackup(p client.BackupProgress) {
	what := "copying messages"
	if p.Checking {
		what = "checking the file"
	}
	a.out.Progress(what, int64(p.Done), int64(p.Total))
}

func (a *app) export() *cobra.Command {
	format := choice{string(client.ExportText), []string{string(client.ExportText), string(client.ExportMarkdown), string(client.ExportJSON)}}
	cmd := define("export CHAT", "Print all of a chat, as text, Markdown or JSON. It is not encrypted.",
		"godwit export Bob > bob.txt\ngodwit export crew --format markdown > crew.md",
		a.withChat(func(ctx context.Context, c *client.Client, chat string, _ []string) error {
			_, err := c.Export(ctx, chat, client.ExportFormat(format.value), a.out)
			if a.out.Failed() != nil {
				return nil // the printer knows whether that is an error
			}
			return err
		}))
	cmd.Flags().Var(&format, "format", "the form of the output; --json also chooses json")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if a.out.JSON && cmd.Flags().Changed("format") && format.value != string(client.ExportJSON) {
			return usage(cmd, "--json and --format %s contradict each other", format.value)
		}
		if a.out.JSON {
			format.value = string(client.ExportJSON)
		}
		return nil
	}
	return cmd
}
