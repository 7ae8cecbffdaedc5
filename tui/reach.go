package tui

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// choosesReach reports whether it is up to the user how far they can be reached.
func choosesReach(m *model) bool {
	return m.account.Home.Embedded || m.status.Reach.Chosen == client.OverTor
}

func reachItems(choose func(client.Reach) tea.Cmd) (items []dialog.Item) {
	for _, c := range words.ReachChoices {
		items = append(items, dialog.Item{ID: string(c.Reach), Label: c.Who, Detail: c.About, Choices: dialog.Enter("choose", func() tea.Cmd { return choose(c.Reach) })})
	}
	return items
}

func (m *model) showReach(arg string) tea.Cmd {
	if arg == "" {
		return m.chooseReach("", nil)
	}
	return m.do("Changed. "+m.shortcut("reach")+" shows how it stands.", func(ctx context.Context) error {
		return m.client.SetReach(ctx, client.Reach(arg))
	})
}

// chooseReach asks who should be able to reach the user, and says the reason if there is one. If
// then is not nil, the aim is more reach: it closes once that is chosen, and goes on with then.
func (m *model) chooseReach(reason string, then func() tea.Cmd) tea.Cmd {
	d := &dialog.Dialog{Title: "Who do you want to talk to?", Width: 68}
	choose := func(reach client.Reach) tea.Cmd {
		return ask(m, d, "Setting it up…", func(ctx context.Context) (client.Reachability, error) {
			if err := m.client.SetReach(ctx, reach); err != nil {
				return client.Reachability{}, err
			}
			return m.client.Reachability(ctx)
		}, func(r client.Reachability) tea.Cmd {
			if m.status.Reach = r; then == nil || !r.Works() && r.Progress == "" {
				return d.Reload()
			}
			m.close(d)
			return then()
		})
	}
	d.Reload = func() tea.Cmd {
		r := m.status.Reach
		d.Body = []dialog.Para{fact("Now", "From "+words.Reach(r.Reach))}
		if reason != "" {
			d.Body = []dialog.Para{warning(words.Sentence(reason))}
		} else if r.Reach != client.ThisComputer {
			d.Body = append(d.Body, fact("At", inert.Line(strings.Join(r.Addresses, " "))))
		}
		if trouble := words.ReachTrouble(r); trouble != "" {
			d.Body = append(d.Body, warning(trouble))
		}
		items := reachItems(choose)
		for i := range items {
			if items[i].ID == string(r.Chosen) {
				items[i].Right, items[i].Tone = "chosen", theme.Accent
			}
		}
		if then != nil {
			items = items[1:]
		}
		d.SetItems(items)
		return nil
	}
	defer d.Select(string(m.status.Reach.Chosen))
	return m.push(d)
}

// offerReach adds to a link's dialog the way to make one that gets further.
func (m *model) offerReach(d *dialog.Dialog, link client.Reach, again func() tea.Cmd) {
	if m.account.Home.Embedded && !link.Far() {
		d.Choices = append(d.Choices, dialog.Choice{Key: "w", Label: "widen its reach", Run: func() tea.Cmd {
			return m.chooseReach("", func() tea.Cmd {
				m.close(d)
				return again()
			})
		}})
	}
}

// caution is what to know before passing on a link.
func (m *model) caution(link client.Reach) string {
	return strings.TrimSpace(words.LinkCaution(link, m.status.Reach) + " " + words.ReachTrouble(m.status.Reach))
}

// networkState is what the status line says of the way to other people.
func (m *model) networkState() (parts []string) {
	th, s := m.theme, m.status
	switch {
	case s.Tor != "":
		parts = append(parts, th.Accent.Render(inert.Line(s.Tor)))
	case !s.Reach.Works() && s.Reach.Progress != "":
		progress, _, _ := strings.Cut(s.Reach.Progress, ",")
		parts = append(parts, th.Accent.Render(inert.Line(progress)))
	case !s.Reach.Works():
		parts = append(parts, th.Warn.Render("reach is limited: "+m.shortcut("reach")))
	}
	if len(s.Unreached) == 1 {
		parts = append(parts, th.Warn.Render(inert.Line(s.Unreached[0].Name)+" cannot be reached"))
	} else if len(s.Unreached) > 1 {
		parts = append(parts, th.Warn.Render(words.Count(len(s.Unreached), "contact")+" cannot be reached"))
	}
	return parts
}
