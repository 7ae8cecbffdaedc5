package welcome

import (
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/account"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// create makes the account.
func (m *Model) create(setup client.Setup) *action.Call {
	backup, overTor := m.backup, client.LinkReach(setup.Link) == client.OverTor
	call := &action.Call{Busy: "Setting up…", Long: true}
	switch {
	case overTor:
		call.Busy = words.NeedsTor
	case setup.Phrase != "":
		call.Busy = "Recovering your account…"
	}
	call.Work = func(ctx context.Context, report func(action.Progress)) (err error) {
		m.Created, err = m.open(ctx, setup, backup, report)
		return err
	}
	call.Then = func(err error) action.Step {
		if err != nil {
			return action.Fail{Err: err}
		}
		if setup.Link != "" {
			m.Link = ""
		}
		if overTor && client.TorInstalled() == nil {
			return action.Ready{Note: words.NeedsTor}
		}
		return action.Ready{}
	}
	return call
}

// createFromLink asks nothing more. It drops a link that fails, so that a dead one does not bar the way in.
func (m *Model) createFromLink(setup client.Setup) action.Step {
	call := m.create(setup)
	outcome := call.Then
	call.Then = func(err error) action.Step {
		if err == nil || setup.Link == "" {
			return outcome(err)
		}
		m.Link = ""
		return action.Refuse(words.Error(err), "the next try goes on without this link")
	}
	return call
}

func (m *Model) open(ctx context.Context, setup client.Setup, backup string, report func(action.Progress)) (*client.Client, error) {
	if action.IsLink(setup.Link, "device") {
		return m.Join(ctx, client.Joining{Link: setup.Link, Passphrase: setup.Passphrase, ShowCode: func(code string) {
			report(action.Progress{Text: "Waiting; Ctrl+C gives up", Page: &action.Page{
				Title: "Approve on your first device", View: true,
				Body: []action.Para{{Text: "Check that it shows this same code."}, {}, {Text: code, Tone: theme.Strong}},
			}})
		}})
	}
	if setup.Phrase == "" || backup == "" {
		return m.Create(ctx, setup)
	}
	path, err := files.Path(m.Env.Environ, backup)
	if err != nil {
		return nil, err
	}
	return m.Recover(ctx, setup, client.Recovery{Path: path, Timeout: recoveryTimeout, Progress: account.BackupProgress("Restoring", report)})
}
