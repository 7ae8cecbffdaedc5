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
	return m.look(link, m.preview)
}

// destination is a relay that has been looked at, and what the user owns on the one that is left for it.
type destination struct {
	link  string
	relay client.Relay
	owned []client.OwnedChat
}

func (m *Model) look(link string, then func(destination) action.Step) *action.Call {
	return action.Fetch("Looking at the relay…", func(ctx context.Context) (d destination, err error) {
		d.link = link
		d.relay, err = m.env.Client.InspectRelay(ctx, link)
		if err == nil {
			d.owned, err = m.env.Client.LeftBehind(ctx, link)
		}
		return d, err
	}, then)
}

func (m *Model) preview(d destination) action.Step {
	r := d.relay
	if r.ID == m.env.Account.Home.ID {
		return action.Refuse("your account lives there already", "")
	}
	p := &action.Page{Title: "Move to " + words.RelayName(r) + "?", Width: 76, Body: moving.Facts(r)}
	if len(d.owned) == 0 {
		p.Body = append(p.Body, action.Para{},
			action.Fact("Moves", "Your account. You keep your identity, contacts and history, and your contacts need do nothing."),
			action.Fact("Stays", "Groups and channels stay on their hosts, and you stay in them."), action.Para{})
	} else { // briefer, to leave room for the list
		p.Body = append(p.Body,
			action.Fact("Moves", "Your account, and what is ticked. Contacts and members follow by themselves, but groups' invite links stop working."),
			action.Fact("Stays", "Other groups and channels, and you stay in them."))
	}
	switch {
	case r.Embedded:
		p.Body = append(p.Body, action.Warning("It takes messages only while Godwit is running."))
	case !r.Reach.Far():
		p.Body = append(p.Body, action.Warning("People further away may not be able to reach you there."))
	case len(d.owned) == 0:
		p.Body = p.Body[:len(p.Body)-1]
	}
	ticked := m.offerChats(p, d)
	p.Choices = action.Enter("move", func() action.Step { return m.startMove(d.link, ticked()) })
	return p
}

// offerChats lists what can go along, ticked, and returns what reads the IDs of those that still are.
func (m *Model) offerChats(p *action.Page, d destination) (ticked func() []string) {
	stays := map[string]bool{}
	hosted := func(chat client.OwnedChat) bool {
		return chat.Kind == client.Group && d.relay.Groups || chat.Kind == client.Channel && d.relay.Channels
	}
	row := func(chat client.OwnedChat) action.Row {
		name := m.env.ChatName(client.Chat{Kind: chat.Kind, Name: chat.Name})
		if chat.Rooms > 0 {
			name += ", with " + words.Count(chat.Rooms, "room")
		}
		row := action.Row{ID: chat.ID, Heading: "Yours on the relay that you leave", Label: name, Right: "[x] moves", Spoken: "moves", Names: []string{chat.Name}}
		if stays[chat.ID] || !hosted(chat) {
			row.Right, row.Spoken = "[ ] stays", "stays"
		}
		row.Choices = []action.Choice{{Key: " ", Label: "tick or untick", Do: func() action.Step {
			if !hosted(chat) {
				return action.Again{Text: "That relay hosts no " + string(chat.Kind) + "s."}
			}
			stays[chat.ID] = !stays[chat.ID]
			return action.Again{}
		}}}
		return row
	}
	p.Ticks = len(d.owned) > 0
	p.Refresh = func() { p.Rows = action.Rows(d.owned, row) }
	return func() (ids []string) {
		for _, chat := range d.owned {
			if hosted(chat) && !stays[chat.ID] {
				ids = append(ids, chat.ID)
			}
		}
		return ids
	}
}

func (m *Model) startMove(link string, chats []string) *action.Call {
	start := func(ctx context.Context) error { return m.env.Client.MoveWith(ctx, link, chats) }
	return action.After("Starting the move…", start, action.Steps{action.Close{All: true}, m.checklistPage()})
}

// FollowRelay moves to the relay that the user's own names. It asks first only if there are chats to take along.
func (m *Model) FollowRelay(action.Target) action.Step {
	return m.look(m.env.Status.RetireTo, func(d destination) action.Step {
		if len(d.owned) > 0 {
			return m.preview(d)
		}
		return m.startMove(d.link, nil).Under(moveTitle)
	}).Under(moveTitle)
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
	for i, chat := range move.Chats {
		if step := len(move.Steps) - len(move.Chats) + i; chat.Refusal != "" {
			body[step] = moving.Stopped(move.Steps[step])
		}
	}
	if move.Problem != "" && !move.Done() {
		body = append(body, action.Warning(inert.Line(words.Sentence(move.Problem))))
	}
	switch {
	case move.Done():
		return append(body, action.Para{Text: words.Moved(move)})
	case move.Stopped:
		return append(body, action.Para{Text: "The move has stopped, and waits for your decision."})
	}
	return append(body, moving.Background)
}
