package tui

import (
	"context"
	"fmt"
	"io"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// archiver is a backup or a restore, which says in words how it ended.
type archiver func(ctx context.Context, path string, options client.BackupOptions) (string, error)

func (m *model) showBackup(string) tea.Cmd {
	about := "One file with your contacts, groups and history. Only your recovery phrase opens it."
	return m.showArchiver("Back up", about, "~/godwit-"+m.now().Format("2006-01-02")+".backup", "Backing up",
		func(ctx context.Context, path string, options client.BackupOptions) (string, error) {
			summary, err := m.client.Backup(ctx, path, options)
			return "Saved " + words.Count(summary.Messages, "message") + " in " + path, err
		})
}

func (m *model) showRestore(string) tea.Cmd {
	about := "Adds what is in a backup of this account and missing here. Nothing is removed."
	return m.showArchiver("Restore a backup", about, "", "Restoring",
		func(ctx context.Context, path string, options client.BackupOptions) (string, error) {
			summary, err := m.client.Restore(ctx, path, options)
			return fmt.Sprintf("Restored. %d of its %s had been missing.", summary.Added, words.Count(summary.Messages, "message")), err
		})
}

func (m *model) showArchiver(title, about, name, busy string, work archiver) tea.Cmd {
	path, passphrase, phrase := dialog.NewField("File", name, maxNote), secretField("Passphrase"), dialog.NewField("Recovery phrase", "", maxNote)
	d := &dialog.Dialog{Title: title, Body: text(about), Fields: []*dialog.Field{path}}
	if m.account.Protection == client.ByPassphrase {
		d.Fields = append(d.Fields, passphrase)
	}
	environ := m.environ
	d.Choices = append(dialog.Enter("start", func() tea.Cmd {
		typed, options := path.Value(), client.BackupOptions{Passphrase: passphrase.Text(), Phrase: phrase.Value()}
		return m.toil(d, busy+"…", func(ctx context.Context, report func(string)) (string, error) {
			path, err := files.Path(environ, typed)
			if err != nil {
				return "", err
			}
			options.Progress = func(p client.BackupProgress) { report(archiveProgress(busy, p)) }
			return work(ctx, path, options)
		}, func(err error) {
			if last := len(d.Fields) - 1; client.ErrorCode(err) == client.CodePhraseNeeded && d.Fields[last] != phrase {
				d.Fields = append(d.Fields, phrase)
				d.Focus(last + 1)
			}
		})
	}), m.pathChoice(d, path))
	return m.push(d)
}

func archiveProgress(verb string, p client.BackupProgress) string {
	if p.Checking {
		verb = "Checking the file"
	}
	return verb + "  " + words.Bar(int64(p.Done), int64(p.Total))
}

func (m *model) showExport(string) tea.Cmd {
	chat, environ := m.chat(), m.environ
	d := &dialog.Dialog{Title: "Export " + words.ChatName(chat), Body: []dialog.Para{warning("The file is not encrypted.")}, Width: 40}
	format := func(label, extension string, format client.ExportFormat) dialog.Item {
		return dialog.Item{Label: label, Right: extension, Choices: dialog.Enter("choose", func() tea.Cmd {
			m.close(d)
			return m.askPath(d.Title, "godwit-chat"+extension, func(d *dialog.Dialog, typed string) tea.Cmd {
				return m.toil(d, "Exporting…", func(ctx context.Context, _ func(string)) (string, error) {
					path, err := files.Create(environ, typed, func(w io.Writer) error {
						_, err := m.client.Export(ctx, chat.ID, format, w)
						return err
					})
					return "Saved as " + path, err
				}, nil)
			})
		})}
	}
	d.SetItems([]dialog.Item{format("Text", ".txt", client.ExportText), format("Markdown", ".md", client.ExportMarkdown), format("JSON", ".jsonl", client.ExportJSON)})
	return m.push(d)
}

func (m *model) changePassphrase(string) tea.Cmd {
	old, next, again := secretField("Present passphrase"), secretField("New passphrase"), secretField("The new one again")
	next.Placeholder = "Leave empty for none"
	d := &dialog.Dialog{Title: "Passphrase", Fields: []*dialog.Field{next, again}, Body: text("It is asked for at each start, and cannot be reset."), Escape: "cancel"}
	if m.account.Protection == client.ByPassphrase {
		d.Fields = []*dialog.Field{old, next, again}
	}
	d.Choices = dialog.Enter("save", func() tea.Cmd {
		from, to, done := old.Text(), next.Text(), "The passphrase is set."
		if to != again.Text() {
			again.SetText("")
			d.Fail("The two differ.")
			return nil
		}
		if to == "" {
			done = "The profile has no passphrase now."
		}
		old.SetText("")
		d.Focus(0)
		return m.finish(d, done, func(ctx context.Context) error { return m.client.ChangePassphrase(ctx, from, to) })
	})
	return m.push(d)
}
