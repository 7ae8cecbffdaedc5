package admin

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// peers lists other relays, or only those for which deliveries wait.
func (m *model) peers(waiting bool) *dialog.Dialog {
	d, empty := &dialog.Dialog{Title: "Waiting deliveries", Width: wide, Empty: "Reading…"}, "Nothing waits for a relay that is away."
	if !waiting {
		d.Title, empty = "Peers", "No other relays yet."
		d.Choices = []dialog.Choice{{Key: "o", Label: "other relay", Run: func() tea.Cmd { return m.push(m.otherRelay()) }}}
	}
	return follow(m, d, func() ([]relay.Peer, error) { return relay.ListPeers(m.ctx, m.dir) }, func(list []relay.Peer) {
		var items []dialog.Item
		for _, p := range list {
			if waiting && p.Waiting > 0 || !waiting && p.ID != "" {
				items = append(items, m.peerItem(p))
			}
		}
		d.Empty = empty
		d.SetItems(items)
	})
}

func (m *model) peerItem(p relay.Peer) dialog.Item {
	item := dialog.Item{Label: string(p.ID), Detail: p.Endpoint, Choices: m.rules(string(p.ID), p.Rule)}
	if p.Waiting > 0 {
		item.Detail = strings.TrimSpace(p.Endpoint + "\n" + words.Count(p.Waiting, "conversation") + " waiting")
	}
	if p.ID == "" {
		return dialog.Item{Label: "Recipients whose relay is not known", Detail: item.Detail}
	}
	item.Right, item.Tone = "not connected", theme.Warn
	if p.Connected {
		item.Right, item.Tone = "connected", theme.Good
	}
	switch p.Rule {
	case relay.Denied:
		item.Right, item.Tone = "denied", theme.Bad
	case relay.Allowed:
		item.Right += ", allowed"
	}
	return item
}

// rules offers those that a relay is not under.
func (m *model) rules(other string, now relay.Rule) (choices []dialog.Choice) {
	for _, r := range []struct {
		rule            relay.Rule
		key             term.Key
		label, question string
	}{
		{relay.Allowed, "a", "allow", "Allow this relay? Once any is allowed, all relays that are not are shut out."},
		{relay.Denied, "d", "deny", "Deny this relay? Its users and yours can then no longer reach each other."},
		{relay.NoRule, "l", "lift the rule", "Lift the rule on this relay?"},
	} {
		if r.rule != now {
			choices = append(choices, dialog.Choice{Key: r.key, Label: r.label, Run: func() tea.Cmd {
				return m.confirm("Peer", r.question, "Done.", func() error {
					_, err := relay.SetRule(m.ctx, m.dir, other, r.rule)
					return err
				})
			}})
		}
	}
	return choices
}

func (m *model) otherRelay() *dialog.Dialog {
	other := dialog.NewField("Its ID or link", "", link.MaxText)
	d := &dialog.Dialog{Title: "Other relay", Width: wide, Fields: []*dialog.Field{other}}
	d.Choices = dialog.Enter("next", func() tea.Cmd {
		d.Fields, d.Body, d.Choices = nil, []dialog.Para{{Text: other.Value()}}, m.rules(other.Value(), relay.NoRule)
		return nil
	})
	return d
}
