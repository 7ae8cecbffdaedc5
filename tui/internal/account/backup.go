package account

import (
	"context"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// archiver is a backup or a restore.
type archiver struct {
	title, about, file, verb string
	// work says in words how it ended.
	work func(ctx context.Context, path string, options client.BackupOptions) (string, error)
}

// Backup writes a backup.
func (m *Model) Backup(action.Target) action.Step {
	return m.askFile(archiver{
		title: "Back up", about: "One file with your contacts, groups and history. Only your recovery phrase opens it.",
		file: "~/godwit-" + m.env.Clock().Format(time.DateOnly) + ".backup", verb: "Backing up",
		work: func(ctx context.Context, path string, options client.BackupOptions) (string, error) {
			summary, err := m.env.Client.Backup(ctx, path, options)
			return "Saved " + words.Count(summary.Messages, "message") + " in " + path, err
		},
	})
}

// Restore merges a backup in.
func (m *Model) Restore(action.Target) action.Step {
	return m.askFile(archiver{
		title: "Restore a backup", about: "Adds what is in a backup of this account and missing here. Nothing is removed.", verb: "Restoring",
		work: func(ctx context.Context, path string, options client.BackupOptions) (string, error) {
			summary, err := m.env.Client.Restore(ctx, path, options)
			return fmt.Sprintf("Restored. %d of its %s had been missing.", summary.Added, words.Count(summary.Messages, "message")), err
		},
	})
}

func (m *Model) askFile(a archiver) action.Step {
	file := &action.Field{Label: "File", Text: a.file, Kind: action.Path}
	passphrase, fields := m.env.PassphraseFields("Passphrase")
	return &action.Page{
		Title: a.title, Body: action.Text(a.about), Fields: append([]*action.Field{file}, fields...),
		Choices: action.Enter("start", func() action.Step { return m.archive(a, file.Text, client.BackupOptions{Passphrase: passphrase.Text}) }),
	}
}

// archive asks for the recovery phrase only if the engine turns out to need it.
func (m *Model) archive(a archiver, typed string, options client.BackupOptions) action.Step {
	call := action.Long(a.verb+"…", func(ctx context.Context, report func(action.Progress)) (string, error) {
		path, err := files.Path(m.env.Environ, typed)
		if err != nil {
			return "", err
		}
		options.Progress = BackupProgress(a.verb, report)
		return a.work(ctx, path, options)
	})
	outcome := call.Then
	call.Then = func(err error) action.Step {
		if client.ErrorCode(err) != client.CodePhraseNeeded || options.Phrase != "" {
			return outcome(err)
		}
		phrase := PhraseField()
		return action.Steps{action.Close{}, &action.Page{
			Title: a.title, Body: action.Text(words.Error(err)), Fields: []*action.Field{phrase},
			Choices: action.Enter("start", func() action.Step {
				return m.archive(a, typed, client.BackupOptions{Passphrase: options.Passphrase, Phrase: phrase.Text})
			}),
		}}
	}
	return call
}

// BackupProgress passes on how far a backup or a restore has got.
func BackupProgress(verb string, report func(action.Progress)) func(client.BackupProgress) {
	return func(p client.BackupProgress) {
		progress := action.Progress{Text: verb, Done: p.Done, Total: p.Total}
		if p.Checking {
			progress.Text = "Checking the file"
		}
		report(progress)
	}
}
