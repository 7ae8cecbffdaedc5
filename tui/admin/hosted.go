package admin

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (m *model) hosted() *dialog.Dialog {
	d := &dialog.Dialog{Title: "Groups and channels", Width: wide, Empty: "Reading…"}
	return follow(m, d, func() ([]relay.Hosted, error) { return relay.ListHosted(m.ctx, m.dir) }, func(list []relay.Hosted) {
		var items []dialog.Item
		for _, h := range list {
			item := hostedItem(h)
			item.Right = string(h.State) + ", " + size(h.Bytes)
			if h.Kind == relay.HostedGroup {
				item.Right = fmt.Sprintf("%s, %s, %s", h.State, words.Count(h.Members, "member"), size(h.Bytes))
			}
			items = append(items, item)
		}
		d.Empty = "No groups or channels."
		d.SetItems(items)
	})
}

// hostedItem puts kind and address before each name, since a name can be made to look like anything.
func hostedItem(h relay.Hosted) dialog.Item {
	if h.Kind == relay.HostedAccount {
		return dialog.Item{ID: h.ID, Label: "account  " + h.Owner.Address() + "  " + h.Name}
	}
	return dialog.Item{
		ID: h.ID, Label: fmt.Sprintf("%-7s  %s", h.Kind, words.Gist(h.Name)),
		Detail: strings.TrimSpace("owner " + h.Owner.Address() + "  " + words.Gist(h.OwnerName)),
	}
}

func mustMove(s relay.Status) string {
	return fmt.Sprintf("%s, %s and %s", words.Count(s.Accounts, "account"), words.Count(s.Groups, "group"), words.Count(s.Channels, "channel"))
}

func progress(s relay.Status) string {
	if s.SafeToSwitchOff() {
		return "safe to switch off"
	}
	return fmt.Sprint(s.Accounts+s.Groups+s.Channels, " still to move")
}

func (m *model) retire(first relay.Status) *dialog.Dialog {
	d := &dialog.Dialog{Title: "Retire", Width: wide}
	target := dialog.NewField("New relay's link", "", link.MaxText)
	show := func(now relay.Departures) {
		if now.RetiringTo != "" {
			m.showDepartures(d, now)
			return
		}
		d.SetItems(nil)
		d.Fields = []*dialog.Field{target}
		d.Body = []dialog.Para{
			{Label: "Must move", Text: mustMove(now.Status)},
			{Text: "The relay stops taking accounts, groups and channels. Its users see a signed notice, and move with one key. " +
				"Every group and channel gets a notice too, without the link."},
		}
		d.Choices = dialog.Enter("retire", func() tea.Cmd {
			to := target.Value()
			return m.confirm("Retire", "Ask "+mustMove(now.Status)+" to move?", "The relay is retiring.",
				func() error { return relay.Retire(m.ctx, m.dir, to) })
		})
	}
	show(relay.Departures{Status: first})
	return follow(m, d, func() (relay.Departures, error) { return relay.ReadDepartures(m.ctx, m.dir) }, show)
}

func (m *model) showDepartures(d *dialog.Dialog, now relay.Departures) {
	to, _ := link.ParseRelay(now.RetiringTo, "") // Retire has checked it
	advice := dialog.Para{Text: "Keep the relay running until all have moved and nothing is pending."}
	switch {
	case now.SafeToSwitchOff():
		advice = dialog.Para{Text: "The relay is safe to switch off. " + relay.SwitchOffCaveat, Tone: theme.Good}
	case !now.Running:
		advice = dialog.Para{Text: "Start the relay: nobody sees the notice while it is not running.", Tone: theme.Warn}
	}
	d.Fields = nil
	d.Body = []dialog.Para{
		{Label: "To", Text: to.Endpoint}, {Label: "Must move", Text: mustMove(now.Status)}, {Label: "Pending", Text: fmt.Sprint(now.Pending)}, advice,
	}
	var items []dialog.Item
	for _, h := range now.List {
		item := hostedItem(h)
		item.Right, item.Tone = string(h.State), theme.Good
		if h.State == relay.StateOpen {
			item.Right, item.Tone = "still here", theme.Warn
		}
		items = append(items, item)
	}
	d.SetItems(items)
	d.Choices = []dialog.Choice{{Key: "w", Label: "withdraw", Run: func() tea.Cmd {
		return m.confirm("Withdraw", "Withdraw the notice, and take accounts, groups and channels again?", "The notice is withdrawn.",
			func() error { return relay.Unretire(m.ctx, m.dir) })
	}}}
}
