package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const moveTitle = "Move to another relay"

// Moving reports whether a move is under way, or has stopped.
func (m *Model) Moving() bool { return m.env.Status.Move != nil && !m.env.Status.Move.Done() }

// Retiring reports whether the user's relay has named another to move to.
func (m *Model) Retiring() bool {
	return m.env.Status.RetireTo != "" && !m.Moving() && !m.env.Account.Linked
}

// Move starts where the user is: at the checklist, at a given relay, or at choosing one.
func (m *Model) Move(t action.Target) action.Step {
	if m.Moving() {
		return m.checklistPage()
	}
	if m.env.Account.Linked {
		return action.Refuse("only your first device can move the account", "")
	}
	link := &action.Field{Placeholder: "Paste a relay's link", Text: t.Arg, Kind: action.Link}
	inspect := func(picked string) []action.Choice {
		return action.Enter("look at it", func() action.Step { return m.inspect(cmp.Or(link.Text, picked)) })
	}
	p := &action.Page{
		Title: moveTitle, Fields: []*action.Field{link}, Choices: inspect(""), Escape: "cancel", Submit: t.Arg != "",
		Body: action.Text("Your account lives on " + words.RelayName(m.env.Account.Home) + ". Nothing changes until you confirm."),
	}
	if p.Submit {
		return p
	}
	return action.Live(p, m.env.Client.Relays, func(relays []client.Relay) {
		relays = slices.DeleteFunc(relays, func(r client.Relay) bool { return r.ID == m.env.Account.Home.ID })
		p.Rows = action.Rows(relays, func(r client.Relay) action.Row {
			return action.Row{ID: r.Link, Heading: "Or pick one that you know", Label: words.Capital(words.RelayName(r)), Right: words.Reach(r.Reach), Choices: inspect(r.Link)}
		})
	})
}

// inspect looks at a relay, and asks whether to move there.
func (m *Model) inspect(link string) action.Step {
	if strings.EqualFold(link, client.Embedded) {
		link = client.Embedded
	}
	look := func(ctx context.Context) (client.Relay, error) { return m.env.Client.InspectRelay(ctx, link) }
	call := action.Fetch("Looking at the relay…", look, func(r client.Relay) action.Step {
		if r.ID == m.env.Account.Home.ID {
			return action.Refuse("your account lives there already", "")
		}
		p := &action.Page{Title: "Move to " + words.RelayName(r) + "?", Width: 66, Body: []action.Para{
			action.Fact("Address", inert.Line(r.Endpoint)),
			action.Fact("Distance", fmt.Sprintf("%d ms there and back", max(r.RoundTripMillis, 1))),
			action.Fact("Reachable", "From "+words.Reach(r.Reach)),
			action.Fact("Offers", offers(r)),
			{},
			action.Fact("Moves", "Your account. You keep your identity, contacts and history, and your contacts need do nothing."),
			action.Fact("Stays", "Groups and channels stay on their hosts, and you stay in them."),
		}}
		if r.Embedded {
			p.Body = append(p.Body, action.Para{}, action.Warning("It takes messages only while Godwit is running."))
		} else if !r.Reach.Far() {
			p.Body = append(p.Body, action.Para{}, action.Warning("People further away may not be able to reach you there."))
		}
		p.Choices = action.Enter("move", func() action.Step { return m.startMove(link) })
		return p
	})
	call.OverTor = client.LinkReach(link) == client.OverTor
	return call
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

func (m *Model) startMove(link string) *action.Call {
	return action.After("Starting the move…", action.With(m.env.Client.Move, link), action.Steps{action.Close{All: true}, m.checklistPage()})
}

// FollowRelay moves to the relay that the user's own names.
func (m *Model) FollowRelay(action.Target) action.Step {
	return m.startMove(m.env.Status.RetireTo).Under(moveTitle)
}

// checklistPage follows a move step by step.
func (m *Model) checklistPage() *action.Page {
	p := &action.Page{Title: moveTitle, View: true}
	return action.Live(p, m.env.Client.Status, func(status client.Status) {
		move := status.Move
		if move == nil {
			p.Body, p.Choices = action.Text("No move is under way."), nil
			return
		}
		p.Title, p.Body, p.Choices, p.Escape = "Moving to "+words.RelayName(move.To), checklist(*move), nil, "go on chatting"
		switch {
		case move.Done():
			p.Title, p.Escape = "Moved to "+words.RelayName(move.To), "close"
			p.Choices = action.Enter("", action.Go(action.Close{}))
		case move.Stopped:
			p.Escape = "decide later"
			p.Choices = []action.Choice{{Key: "g", Label: "go on with this move", Word: "resume", Do: func() action.Step { return action.Do("", m.env.Client.ResumeMove) }}}
		}
		if !move.Done() && (move.Stopped || move.Problem != "") {
			p.Choices = append(p.Choices, action.Choice{Key: "x", Label: "give it up", Word: "abandon", Do: func() action.Step {
				return action.After("Working…", m.env.Client.AbandonMove, action.Steps{action.Close{}, action.Done{Text: "The move is given up."}})
			}})
		}
	})
}

func checklist(move client.Move) (body []action.Para) {
	for i, step := range move.Steps {
		mark, state, tone := "○", "To do", theme.Dim
		switch {
		case i < move.Current:
			mark, state, tone = "✓", "Done", theme.Good
		case i == move.Current && move.Stopped:
			mark, state, tone = "✗", "Stopped", theme.Bad
		case i == move.Current:
			mark, state, tone = "◌", "Now", theme.Strong
		}
		body = append(body, action.Para{Text: mark + " " + words.Capital(step), Tone: tone, Spoken: state + ": " + step + "."})
	}
	body = append(body, action.Para{})
	if move.Problem != "" && !move.Done() {
		body = append(body, action.Warning(inert.Line(words.Sentence(move.Problem))))
	}
	switch {
	case move.Done():
		return append(body, action.Para{Text: words.Moved(move.To)})
	case move.Stopped:
		return append(body, action.Para{Text: "The move has stopped, and waits for your decision."})
	}
	return append(body, action.Dim("It goes on in the background, and after a restart."))
}
