package tui

import (
	"context"
	"errors"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// create makes the account. Quitting waits for that to stop, and closes the
// client that it may have made.
func (m *model) create(d *dialog.Dialog, setup client.Setup) tea.Cmd {
	if d.Busy = "Setting up…"; setup.Phrase != "" {
		d.Busy = "Recovering your account…"
	}
	if client.LinkReach(setup.Link) == client.OverTor {
		d.Busy = words.NeedsTor
	}
	if kind, _ := client.LinkKind(setup.Link); kind == "device" {
		return m.join(d, setup)
	}
	var err error
	backup := m.backup
	return m.background(func(report func(string)) {
		if setup.Phrase == "" || backup == "" {
			m.created, err = m.options.Create(m.ctx, setup)
			return
		}
		from := client.Recovery{Timeout: callTimeout, Progress: func(p client.BackupProgress) { report(archiveProgress("Restoring", p)) }}
		if from.Path, err = files.Path(m.environ, backup); err == nil {
			m.created, err = m.options.Recover(m.ctx, setup, from)
		}
	}, func(progress string) { d.Busy = progress }, func() tea.Cmd { return m.settle(d, setup, err) })
}

// join asks to be a further device of an account, and shows the code to compare.
func (m *model) join(d *dialog.Dialog, setup client.Setup) tea.Cmd {
	var err error
	waiting := &dialog.Dialog{Title: "Approve on your first device", Busy: "Waiting; Ctrl+C gives up"}
	return m.background(func(report func(string)) {
		m.created, err = m.options.Join(m.ctx, client.Joining{Link: setup.Link, Passphrase: setup.Passphrase, ShowCode: report})
	}, func(code string) {
		waiting.Body = append(text("Check that it shows this same code."), dialog.Para{}, dialog.Para{Text: code, Tone: theme.Strong})
		m.push(waiting)
	}, func() tea.Cmd {
		m.close(waiting)
		return m.settle(d, setup, err)
	})
}

// settle opens the chats, or says why there is no account yet.
func (m *model) settle(d *dialog.Dialog, setup client.Setup, err error) tea.Cmd {
	switch {
	case err == nil:
		if setup.Link != "" {
			m.options.Link = ""
		}
		m.client, m.dialogs, m.firstRun = m.created, nil, true
		if client.LinkReach(setup.Link) == client.OverTor && client.TorInstalled() == nil {
			m.say(words.NeedsTor)
		}
		return m.start()
	case errors.Is(err, context.Canceled):
	case setup.Link != "" && setup.Link == m.options.Link && len(m.dialogs) == 1:
		m.options.Link = "" // so that a dead link does not bar the way in
		d.Fail(words.Error(err) + " Enter goes on without this link.")
	default:
		d.Fail(words.Error(err))
	}
	return nil
}
