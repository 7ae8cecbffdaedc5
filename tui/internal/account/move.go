package account

import (
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/moving"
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
	now := "Your account lives on " + words.RelayName(m.env.Account.Home) + "."
	return moving.Picker{Title: moveTitle, Now: now, Typed: t.Arg, Inspect: m.inspect}.Page(m.env)
}

// inspect looks at a relay, and asks whether to move there.
func (m *Model) inspect(link string) *action.Call {
	look := func(ctx context.Context) (client.Relay, error) { return m.env.Client.InspectRelay(ctx, link) }
	return action.Fetch("Looking at the relay…", look, func(r client.Relay) action.Step {
		if r.ID == m.env.Account.Home.ID {
			return action.Refuse("your account lives there already", "")
		}
		p := &action.Page{Title: "Move to " + words.RelayName(r) + "?", Width: 66, Body: append(moving.Facts(r), action.Para{},
			action.Fact("Moves", "Your account. You keep your identity, contacts and history, and your contacts need do nothing."),
			action.Fact("Stays", "Groups and channels stay on their hosts, and you stay in them."),
		)}
		if r.Embedded {
			p.Body = append(p.Body, action.Para{}, action.Warning("It takes messages only while Godwit is running."))
		} else if !r.Reach.Far() {
			p.Body = append(p.Body, action.Para{}, action.Warning("People further away may not be able to reach you there."))
		}
		p.Choices = action.Enter("move", func() action.Step { return m.startMove(link) })
		return p
	})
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

func checklist(move client.Move) []action.Para {
	body := append(moving.Checklist(move.Steps, move.Current, move.Stopped), action.Para{})
	if move.Problem != "" && !move.Done() {
		body = append(body, action.Warning(inert.Line(words.Sentence(move.Problem))))
	}
	switch {
	case move.Done():
		return append(body, action.Para{Text: words.Moved(move.To)})
	case move.Stopped:
		return append(body, action.Para{Text: "The move has stopped, and waits for your decision."})
	}
	return append(body, moving.Background)
}
