package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func moving(m *model) bool { return m.status.Move != nil && !m.status.Move.Done() }

func retiring(m *model) bool { return m.status.RetireTo != "" && !moving(m) && firstDevice(m) }

func relayName(r client.Relay) string {
	if r.Embedded {
		return "the relay on this computer"
	}
	if address, err := url.Parse(r.Endpoint); err == nil && r.Name == "" {
		r.Name = address.Host
	}
	return inert.Line(cmp.Or(r.Name, r.ID))
}

// showMove starts where the user is: at the checklist, at a given relay, or at choosing one.
func (m *model) showMove(link string) tea.Cmd {
	if moving(m) {
		return m.showChecklist()
	}
	if !firstDevice(m) {
		m.failIn(m.top(), errors.New("only your first device can move the account"))
		return nil
	}
	field := linkField(link)
	field.Label = ""
	field.Placeholder = "Paste a relay's link"
	d := &dialog.Dialog{Title: "Move to another relay", Fields: []*dialog.Field{field}, Escape: "cancel"}
	d.Body = text("Your account lives on " + relayName(m.account.Home) + ". Nothing changes until you confirm.")
	inspect := func(picked string) []dialog.Choice {
		return dialog.Enter("look at it", func() tea.Cmd { return m.inspect(d, cmp.Or(field.Value(), picked)) })
	}
	d.Choices = inspect("")
	if link != "" {
		return tea.Batch(m.push(d), m.inspect(d, link))
	}
	return live(m, d, m.client.Relays, func(relays []client.Relay) {
		var items []dialog.Item
		for _, r := range relays {
			if r.ID != m.account.Home.ID {
				items = append(items, dialog.Item{
					ID: r.Link, Heading: "Or pick one that you know", Label: words.Capital(relayName(r)), Right: words.Reach(r.Reach), Choices: inspect(r.Link),
				})
			}
		}
		d.SetItems(items)
	})
}

// inspect looks at a relay, and asks whether to move there.
func (m *model) inspect(from *dialog.Dialog, link string) tea.Cmd {
	look := func(ctx context.Context) (client.Relay, error) { return m.client.InspectRelay(ctx, link) }
	return ask(m, from, "Looking at the relay…", look, func(r client.Relay) tea.Cmd {
		if r.ID == m.account.Home.ID {
			from.Fail("Your account lives there already.")
			return nil
		}
		d := &dialog.Dialog{Title: "Move to " + relayName(r) + "?", Width: 66, Body: []dialog.Para{
			fact("Address", inert.Line(r.Endpoint)),
			fact("Distance", fmt.Sprintf("%d ms there and back", max(r.RoundTripMillis, 1))),
			fact("Reachable", "From "+words.Reach(r.Reach)),
			fact("Offers", offers(r)),
			{},
			fact("Moves", "Your account. You keep your identity, contacts and history, and your contacts need do nothing."),
			fact("Stays", "Groups and channels stay on their hosts, and you stay in them."),
		}}
		if r.Embedded {
			d.Body = append(d.Body, dialog.Para{}, warning("It takes messages only while Godwit is running."))
		} else if !r.Reach.Far() {
			d.Body = append(d.Body, dialog.Para{}, warning("People further away may not be able to reach you there."))
		}
		d.Choices = dialog.Enter("move", func() tea.Cmd { return m.startMove(d, link) })
		return m.push(d)
	})
}

func offers(r client.Relay) string {
	text := "Keeps waiting messages for " + words.Count(r.RetentionDays, "day")
	switch {
	case r.Groups && r.Channels:
		text += "; hosts groups and channels"
	case r.Groups:
		text += "; hosts groups"
	case r.Channels:
		text += "; hosts channels"
	}
	return text
}

func (m *model) startMove(d *dialog.Dialog, link string) tea.Cmd {
	start := job(func(ctx context.Context) error { return m.client.Move(ctx, link) })
	return ask(m, d, "Starting the move…", start.valued, func(struct{}) tea.Cmd {
		m.dialogs = nil
		return m.showChecklist()
	})
}

func (m *model) followRetirement(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Move to another relay", Body: text("Moving to the relay that yours names. You keep your identity, contacts and history.")}
	return tea.Batch(m.push(d), m.startMove(d, m.status.RetireTo))
}

// showChecklist follows a move step by step.
func (m *model) showChecklist() tea.Cmd {
	d := &dialog.Dialog{Title: "Move to another relay"}
	return live(m, d, m.client.Status, func(status client.Status) {
		move := status.Move
		if move == nil {
			d.Body, d.Choices = text("No move is under way."), nil
			return
		}
		d.Title, d.Body, d.Choices, d.Escape = "Moving to "+relayName(move.To), checklist(*move), nil, "go on chatting"
		switch {
		case move.Done():
			d.Title, d.Escape = "Moved to "+relayName(move.To), "close"
			d.Choices = []dialog.Choice{{Key: "enter", Run: func() tea.Cmd { m.close(d); return nil }}}
		case move.Stopped:
			d.Escape = "decide later"
			d.Choices = []dialog.Choice{{Key: "g", Label: "go on with this move", Run: func() tea.Cmd { return m.within(d, "", m.client.ResumeMove) }}}
		}
		if !move.Done() && (move.Stopped || move.Problem != "") {
			d.Choices = append(d.Choices, dialog.Choice{Key: "x", Label: "give it up", Run: func() tea.Cmd {
				return m.finish(d, "The move is given up.", m.client.AbandonMove)
			}})
		}
	})
}

func checklist(move client.Move) (body []dialog.Para) {
	for i, step := range move.Steps {
		line := dim("○ " + words.Capital(step))
		switch {
		case i < move.Current:
			line = dialog.Para{Text: "✓ " + words.Capital(step), Tone: theme.Good}
		case i == move.Current && move.Stopped:
			line = dialog.Para{Text: "✗ " + words.Capital(step), Tone: theme.Bad}
		case i == move.Current:
			line = dialog.Para{Text: "◌ " + words.Capital(step), Tone: theme.Strong}
		}
		body = append(body, line)
	}
	body = append(body, dialog.Para{})
	if move.Problem != "" && !move.Done() {
		body = append(body, warning(inert.Line(words.Sentence(move.Problem))))
	}
	switch {
	case move.Done():
		return append(body, dialog.Para{Text: "Your account now lives on " + relayName(move.To) + "."})
	case move.Stopped:
		return append(body, dialog.Para{Text: "The move has stopped, and waits for your decision."})
	}
	return append(body, dim("It goes on in the background, and after a restart."))
}
