package admin

import (
	"fmt"
	"path/filepath"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const maxPath = 4096

func (m *model) home(first relay.Status) *dialog.Dialog {
	d := &dialog.Dialog{Title: "Godwit relay", Width: wide, Escape: "quit"}
	entry := func(label, right string, open func() *dialog.Dialog) dialog.Item {
		return dialog.Item{Label: label, Right: right, Choices: dialog.Enter("open", func() tea.Cmd { return m.push(open()) })}
	}
	show := func(s relay.Status) {
		state := dialog.Para{Label: "State", Text: "not running", Tone: theme.Warn}
		if s.Running {
			state.Text, state.Tone = "running, "+words.Count(s.Connections, "connection"), theme.Good
		}
		d.Body = []dialog.Para{{Label: "Relay", Text: string(s.ID)}, {Label: "Address", Text: s.Endpoint}, state}
		retirement := ""
		if s.RetiringTo != "" {
			retirement = progress(s)
		}
		d.SetItems([]dialog.Item{
			entry("Accounts", fmt.Sprint(s.Accounts), m.accounts),
			entry("Peers", fmt.Sprint(s.Peers, " connected"), func() *dialog.Dialog { return m.peers(false) }),
			entry("Waiting deliveries", fmt.Sprint(s.Pending), func() *dialog.Dialog { return m.peers(true) }),
			entry("Registration links", "registration: "+s.Registration, m.links),
			entry("Channel reports", "", m.reports),
			entry("Groups and channels", words.Count(s.Groups, "group")+", "+words.Count(s.Channels, "channel"), m.hosted),
			entry("Back up", "", m.backup),
			entry("Retire", retirement, func() *dialog.Dialog { return m.retire(s) }),
		})
	}
	show(first)
	return follow(m, d, m.status, show)
}

func (m *model) backup() *dialog.Dialog {
	suggested, _ := filepath.Abs(time.Now().Format("relay-2006-01-02-150405.backup"))
	path := dialog.NewField("File", suggested, maxPath)
	return &dialog.Dialog{
		Title: "Back up", Width: wide, Escape: "cancel", Fields: []*dialog.Field{path},
		Body: []dialog.Para{{Text: "The relay goes on running. The backup holds its private keys, and is not encrypted."}},
		Choices: dialog.Enter("back up", func() tea.Cmd {
			to := path.Value()
			return m.finish("Backed up to "+to, func() error { return relay.Backup(m.ctx, m.dir, to) })
		}),
	}
}
