package admin

import (
	"cmp"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func size(bytes int64) string {
	n, unit := float64(bytes)/1024, 0
	for ; n >= 1024 && unit < 3; unit++ {
		n /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", n, "KMGT"[unit])
}

// nextPage is the last item of a full page.
func (m *model) nextPage(open func() *dialog.Dialog) dialog.Item {
	return dialog.Item{ID: "more", Label: "More…", Choices: dialog.Enter("next page", func() tea.Cmd { return m.push(open()) })}
}

func (m *model) accounts() *dialog.Dialog { return m.accountPage(relay.AccountQuery{}) }

func (m *model) accountPage(q relay.AccountQuery) *dialog.Dialog {
	find := dialog.Choice{Key: "f", Label: "find", Run: func() tea.Cmd {
		address := dialog.NewField("Address starts with", "", 128)
		return m.push(&dialog.Dialog{Title: "Find an account", Fields: []*dialog.Field{address}, Choices: dialog.Enter("find", func() tea.Cmd {
			return tea.Batch(m.pop(""), m.push(m.accountPage(relay.AccountQuery{Address: address.Value()})))
		})})
	}}
	d := &dialog.Dialog{Title: "Accounts", Width: wide, Empty: "Reading…", Choices: []dialog.Choice{find}}
	fetch := func() ([]relay.Account, error) { return relay.ListAccounts(m.ctx, m.dir, q) }
	return follow(m, d, fetch, func(list []relay.Account) {
		var items []dialog.Item
		for _, a := range list {
			items = append(items, m.accountItem(a))
		}
		if len(list) == relay.AdminPage {
			next := relay.AccountQuery{After: list[len(list)-1].ID, Address: q.Address}
			items = append(items, m.nextPage(func() *dialog.Dialog { return m.accountPage(next) }))
		}
		d.Empty = "No accounts."
		d.SetItems(items)
	})
}

// accountItem puts the address first, since a name can be made to look like anything.
func (m *model) accountItem(a relay.Account) dialog.Item {
	item := dialog.Item{
		ID: string(a.ID), Label: a.ID.Address() + "  " + a.Name,
		Right:   words.Count(a.Devices, "device") + ", " + size(a.Bytes),
		Choices: []dialog.Choice{m.suspend(a.ID, "suspend")},
	}
	switch {
	case a.Suspended:
		item.Right, item.Tone = "suspended, "+size(a.Bytes), theme.Bad
		item.Choices = []dialog.Choice{{Key: "r", Label: "reinstate", Run: func() tea.Cmd {
			return m.setSuspended(a.ID, false, "Let "+a.ID.Address()+" sign in again?", "Reinstated.")
		}}}
	case a.MovedAway:
		item.Right = "moved away, " + size(a.Bytes)
	}
	return item
}

func (m *model) suspend(id protocol.AccountID, label string) dialog.Choice {
	return dialog.Choice{Key: "s", Label: label, Run: func() tea.Cmd {
		return m.setSuspended(id, true, "Sign "+id.Address()+" out, and keep it from signing in? Its messages are still kept.", "Suspended.")
	}}
}

func (m *model) setSuspended(id protocol.AccountID, on bool, question, outcome string) tea.Cmd {
	return m.confirm("Account", question, outcome, func() error {
		_, err := relay.Suspend(m.ctx, m.dir, string(id), on)
		return err
	})
}

func (m *model) reports() *dialog.Dialog { return m.reportPage("") }

func (m *model) reportPage(after string) *dialog.Dialog {
	d := &dialog.Dialog{Title: "Channel reports", Width: wide, Empty: "Reading…"}
	fetch := func() ([]relay.Report, error) { return relay.ListReports(m.ctx, m.dir, after) }
	return follow(m, d, fetch, func(list []relay.Report) {
		var items []dialog.Item
		for _, r := range list {
			items = append(items, dialog.Item{
				ID: r.ID, Label: r.ChannelName, Right: r.At.Format("2 Jan 15:04"), Detail: words.Gist(r.Reason),
				Choices: dialog.Enter("read", func() tea.Cmd { return m.push(m.report(r)) }),
			})
		}
		if len(list) == relay.AdminPage {
			items = append(items, m.nextPage(func() *dialog.Dialog { return m.reportPage(list[len(list)-1].ID) }))
		}
		d.Empty = "No reports."
		d.SetItems(items)
	})
}

func (m *model) report(r relay.Report) *dialog.Dialog {
	return &dialog.Dialog{
		Title: "Report", Width: wide,
		Body: []dialog.Para{
			{Label: "Channel", Text: r.ChannelName}, {Label: "Owner", Text: r.Owner.Address()}, {Label: "Reporter", Text: r.Reporter.Address()},
			{Label: "Reason", Text: r.Reason}, {Label: "Post", Text: cmp.Or(r.Text, "(attachments only)")},
		},
		Choices: []dialog.Choice{m.suspend(r.Owner, "suspend the owner"), {Key: "d", Label: "dismiss", Run: func() tea.Cmd {
			return m.finish("Dismissed.", func() error { return relay.DismissReport(m.ctx, m.dir, r.ID) })
		}}},
	}
}
