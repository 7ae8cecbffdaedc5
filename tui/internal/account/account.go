// Package account holds the flows about the user's own account: its settings, secrets, backups,
// devices, reach and relay.
package account

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Model is the account as the flows see it.
type Model struct{ env *action.Env }

// New returns the model of the account in env.
func New(env *action.Env) *Model { return &Model{env} }

// PhraseUnsaved reports whether the user has yet to write the recovery phrase down.
func (m *Model) PhraseUnsaved() bool { return m.env.Account.HasPhrase && !m.env.Account.PhraseSaved }

var protections = map[client.Protection]string{
	client.ByPassphrase: "Encrypted, under your passphrase",
	client.ByKeyring:    "Encrypted, under a key in the system's keyring",
	client.ByFileMode:   "Encrypted, but its key is in a file beside it that only file permissions protect",
}

// Settings shows the account, or switches the setting that is named.
func (m *Model) Settings(t action.Target) action.Step {
	name, value := words.First(strings.ToLower(t.Arg))
	set := map[string]func(context.Context, bool) error{"receipts": m.env.Client.SetReadReceipts, "lan": m.env.Client.ShareOnLAN}[name]
	switch {
	case set != nil && (value == "on" || value == "off"):
		return action.Do("Changed.", func(ctx context.Context) error { return set(ctx, value == "on") })
	case set != nil:
		return action.Refuse(name+" is either on or off", "")
	}
	p := &action.Page{Title: "Settings", Width: 68, View: true}
	var receipts action.Para // the screen has this in the preferences, and a blank line here
	p.Refresh = func() {
		a, status := m.env.Account, m.env.Status
		p.Body = []action.Para{action.Fact("Name", inert.Line(a.Name)), action.Fact("Account", a.ID), action.Fact("Profile", protections[a.Protection])}
		if r := status.Reencryption; r != nil {
			p.Body = append(p.Body, action.Fact("Key", inert.Line(r.String())))
		}
		p.Choices = []action.Choice{
			{Key: "n", Label: "name", Do: action.Go(action.Run{Name: "name"})},
			{Key: "m", Label: "move", Do: action.Go(action.Run{Name: "move"})},
			{Key: "t", Label: "theme", Do: action.Go(action.Run{Name: "preferences"})},
			{Key: "c", Label: "copy account", Do: action.Go(action.Copy{Text: a.ID})},
		}
		if a.HasPhrase {
			saved := action.Fact("Phrase", "Written down")
			if !a.PhraseSaved {
				saved.Text, saved.Tone = "Not written down yet", theme.Warn
			}
			p.Body = append(p.Body, saved)
			p.Choices = append(p.Choices, action.Choice{Key: "p", Label: "phrase", Do: action.Go(action.Run{Name: "phrase"})})
		}
		connection := strings.TrimSuffix(string(status.Connection)+": "+status.Reason, ": ")
		p.Body = append(p.Body, receipts,
			action.Fact("Relay", words.RelayName(a.Home)), action.Fact("Address", inert.Line(a.Home.Endpoint)),
			action.Fact("Reachable", "From "+words.Reach(a.Home.Reach)), action.Fact("Connection", inert.Line(words.Sentence(connection))),
		)
		if !status.LastSync.IsZero() {
			p.Body = append(p.Body, action.Fact("Last sync", m.env.Moment(status.LastSync)))
		}
		if m.ChoosesReach() {
			p.Choices = append(p.Choices, action.Choice{Key: "l", Label: "who can reach me", Word: "reach", Do: action.Go(action.Run{Name: "reach"})})
		}
	}
	return action.Live(p, m.env.Client.ReadReceipts, func(on bool) {
		receipts.Spoken = "Read receipts: " + words.OnOff(on)
		p.Refresh()
	})
}
