package admin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

const (
	day     = 24 * time.Hour
	maxDays = 3650
)

func (m *model) links() *dialog.Dialog {
	d := &dialog.Dialog{Title: "Registration links", Width: wide, Empty: "Reading…", Choices: []dialog.Choice{
		{Key: "n", Label: "new", Run: func() tea.Cmd { return m.push(m.newLink()) }},
	}}
	return follow(m, d, func() ([]relay.RegistrationLink, error) { return relay.ListLinks(m.ctx, m.dir) }, func(list []relay.RegistrationLink) {
		var items []dialog.Item
		for _, l := range list {
			items = append(items, m.linkItem(l))
		}
		d.SetItems(items)
	})
}

func (m *model) linkItem(l relay.RegistrationLink) dialog.Item {
	if l.Link == "" {
		return m.entryItem(l)
	}
	item := dialog.Item{ID: l.ID, Label: cmp.Or(l.Label, l.ID), Right: fmt.Sprint(l.Used, " used")}
	item.Choices = dialog.Enter("show", func() tea.Cmd { return m.push(showLink(l)) })
	question := "Revoke this link? Accounts that have moved in stay."
	if l.ID == relay.MainLink {
		item.Label, item.Right, question = "Main link", "no limits", "Revoke the main link, and put a new one in its place?"
	} else {
		item.Choices = append(item.Choices, dialog.Choice{Key: "l", Label: "limit", Run: func() tea.Cmd { return m.push(m.limitLink(l)) }})
	}
	item.Choices = append(item.Choices, dialog.Choice{Key: "r", Label: "revoke", Run: func() tea.Cmd {
		return m.confirm("Revoke", question, "Revoked.", func() error { return relay.RevokeLink(m.ctx, m.dir, l.ID) })
	}})
	if l.Uses > 0 {
		item.Right = fmt.Sprintf("%d of %d used", l.Used, l.Uses)
	}
	if l.Spent {
		item.Right, item.Tone = "ended, "+item.Right, theme.Warn
	} else if !l.Expires.IsZero() {
		item.Right += ", until " + l.Expires.Local().Format("2 Jan 2006")
	}
	return item
}

// entryItem shows a way in that the operator did not make, and can only revoke.
func (m *model) entryItem(l relay.RegistrationLink) dialog.Item {
	label, question := "Invite by "+cmp.Or(l.InviterName, l.Inviter.Address()), "Revoke this invite by "+l.Inviter.Address()+"? It then opens no account here."
	if l.Newcomer != "" {
		label, question = "Not moved in: "+l.ID, "Keep "+l.ID+" from moving in without a new link?"
	}
	return dialog.Item{ID: l.ID, Label: label, Right: "until " + l.Expires.Local().Format("2 Jan 2006"), Choices: []dialog.Choice{{
		Key: "r", Label: "revoke", Run: func() tea.Cmd {
			return m.confirm("Revoke", question, "Revoked.", func() error { return relay.RevokeLink(m.ctx, m.dir, l.ID) })
		},
	}}}
}

func showLink(l relay.RegistrationLink) *dialog.Dialog {
	d := &dialog.Dialog{Title: "Registration link", Bare: true, Body: []dialog.Para{{Text: l.Link}}}
	d.Choices = []dialog.Choice{{Key: "c", Label: "copy", Run: func() tea.Cmd {
		d.Note = dialog.Para{Text: "Sent to the terminal's clipboard.", Tone: theme.Good}
		return term.Copy(l.Link)
	}}}
	return d
}

// limitFields returns the fields for a link's limits, and the function that reads them.
func limitFields(now relay.LinkLimits) ([]*dialog.Field, func() (relay.LinkLimits, error)) {
	uses, days := dialog.NewField("Accounts", "", 9), dialog.NewField("Days", "", 9)
	uses.Placeholder, days.Placeholder = "any number", "no end"
	if now.Uses > 0 {
		uses.SetText(strconv.Itoa(now.Uses))
	}
	if !now.Expires.IsZero() {
		days.SetText(strconv.Itoa(max(int(math.Ceil(float64(time.Until(now.Expires))/float64(day))), 1)))
	}
	number := func(f *dialog.Field, most int) (int, bool) {
		n, err := strconv.Atoi(f.Value())
		return n, f.Value() == "" || err == nil && n > 0 && n <= most
	}
	return []*dialog.Field{uses, days}, func() (limits relay.LinkLimits, _ error) {
		n, usesOK := number(uses, math.MaxInt32)
		d, daysOK := number(days, maxDays)
		if !usesOK || !daysOK {
			return limits, errors.New("give whole numbers from 1, at most 3650 days, or leave a field empty for no limit")
		}
		limits.Uses = n
		if d > 0 {
			limits.Expires = time.Now().Add(time.Duration(d) * day)
		}
		return limits, nil
	}
}

func (m *model) newLink() *dialog.Dialog {
	label := dialog.NewField("For", "", protocol.MaxNameSize)
	fields, read := limitFields(relay.LinkLimits{Uses: 1, Expires: time.Now().Add(7 * day)})
	return &dialog.Dialog{
		Title: "New link", Escape: "cancel", Fields: append([]*dialog.Field{label}, fields...),
		Choices: dialog.Enter("make", func() tea.Cmd {
			note := label.Value()
			limits, err := read()
			return act(m, "Working", func() (relay.RegistrationLink, error) {
				if err != nil {
					return relay.RegistrationLink{}, err
				}
				return relay.MakeLink(m.ctx, m.dir, note, limits)
			}, func(l relay.RegistrationLink) tea.Cmd { return tea.Batch(m.pop(""), m.push(showLink(l))) })
		}),
	}
}

func (m *model) limitLink(l relay.RegistrationLink) *dialog.Dialog {
	fields, read := limitFields(l.LinkLimits)
	return &dialog.Dialog{
		Title: "Limit " + cmp.Or(l.Label, l.ID), Escape: "cancel", Fields: fields,
		Choices: dialog.Enter("save", func() tea.Cmd {
			limits, err := read()
			return m.finish("Saved.", func() error {
				if err == nil {
					_, err = relay.LimitLink(m.ctx, m.dir, l.ID, limits)
				}
				return err
			})
		}),
	}
}
