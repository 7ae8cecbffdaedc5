package rooms

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/moving"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// movePatience is how long a move is waited for. After that it goes on by itself.
const movePatience = 2 * time.Minute

var moveSteps = []client.HostMoveStep{client.HostMoveCreating, client.HostMoveLeaving, client.HostMoveEntering}

// rehosting is the move of one group or channel to another host.
type rehosting struct {
	env  *action.Env
	chat client.Chat
	// before is the room as it was at the start.
	before Room
	// to is the address of the new host.
	to string
	// running is set while the call that moves it is, and arrived once that has succeeded.
	running, arrived bool
}

// Rehost moves the open group or channel to another relay, or shows how far that has got.
func (m *Model) Rehost(t action.Target) action.Step {
	r := &rehosting{env: m.env, chat: t.Chat, before: m.Room}
	host, move := m.hosting()
	if move != nil && (t.Arg == "" || move.Step != client.HostMoveCreating) {
		r.to = move.To
		return r.checklistPage()
	}
	title := "Move this " + string(t.Chat.Kind) + " to another relay"
	if r.takesOver() {
		title = "Take this group over"
	}
	now := m.env.ChatName(t.Chat) + " is on " + inert.Line(host) + "."
	return moving.Picker{Title: title, Now: now, Typed: t.Arg, OfferHome: true, Inspect: r.inspect}.Page(m.env)
}

// hosting returns the address of the room's host, and the move that is under way, if any.
func (r *Room) hosting() (string, *client.HostMoveState) {
	return cmp.Or(r.Group.Host, r.Channel.Host), cmp.Or(r.Group.Move, r.Channel.Move)
}

// rehostChoice is what a settings page offers to those who can move the room.
func rehostChoice(can client.Abilities) []action.Choice {
	rehost := action.Go(action.Run{Name: "rehost"})
	switch {
	case can.Has(client.CanMove):
		return []action.Choice{{Key: "r", Label: "move to another relay", Word: "rehost", Do: rehost}}
	case can.Has(client.CanTakeOver):
		return []action.Choice{{Key: "r", Label: "take over", Word: "rehost", Do: rehost}}
	}
	return nil
}

func (r *rehosting) takesOver() bool { return r.before.Group.Can.Has(client.CanTakeOver) }

func (r *rehosting) inspect(link string) *action.Call {
	var rooms []client.Room
	look := func(ctx context.Context) (client.Host, error) {
		host, err := r.env.Client.InspectHost(ctx, r.chat.ID, link)
		if err == nil && r.before.Group.Team {
			rooms, err = r.env.Client.Rooms(ctx, r.chat.ID)
		}
		return host, err
	}
	return action.Fetch("Looking at the relay…", look, func(host client.Host) action.Step {
		kind := string(r.chat.Kind)
		switch {
		case host.Present:
			return action.Refuse("the "+kind+" is there already", "")
		case r.chat.Kind == client.Group && !host.Relay.Groups, r.chat.Kind == client.Channel && !host.Relay.Channels:
			return action.Refuse("that relay hosts no "+kind+"s", "")
		}
		start := func() action.Step { return r.start(link, host) }
		p := &action.Page{
			Title: "Move " + r.env.ChatName(r.chat) + " to " + words.RelayName(host.Relay) + "?", Width: 76, Escape: "cancel",
			Body: r.preview(host, rooms), Choices: action.Enter("move", start),
		}
		if r.takesOver() {
			p.Choices = []action.Choice{{Key: "y", Label: "take it over", Do: start}}
		}
		return p
	})
}

func (r *rehosting) preview(host client.Host, rooms []client.Room) []action.Para {
	body, others := append(moving.Facts(host.Relay), action.Para{}), "Members"
	switch {
	case r.chat.Kind == client.Channel:
		others = "Followers"
		body = append(body,
			action.Fact("Stays", "The chat, with its posts, moderators and settings. Its followers come along by themselves."),
			action.Fact("Link", "It gets a new one. The old one leads on for as long as the old host runs."))
	case r.takesOver():
		body = append(body,
			action.Fact("Stays", "The chat, with its history, roles, bans and settings. Its invite links stop working."),
			action.Fact("Owner", "You become the owner, and each member is asked whether to follow. Do this only if the owner and the host are gone."))
	default:
		body = append(body,
			action.Fact("Stays", "The chat, with its history, members, roles, bans and settings. Members follow by themselves."),
			action.Fact("Ends", "Its invite links stop working."))
	}
	if len(rooms) > 0 {
		var names []string
		for _, room := range rooms {
			names = append(names, r.env.ChatName(client.Chat{Kind: client.Group, Name: room.Name}))
		}
		body = append(body, action.Fact("Rooms", "These go along: "+words.Some(names)+"."))
	}
	if host.Warning != "" {
		body = append(body, action.Para{}, action.Warning(others+" may not reach it there: "+host.Warning+"."))
	}
	return body
}

// start opens the checklist, and moves the room.
func (r *rehosting) start(link string, host client.Host) action.Step {
	r.to, r.running = host.Address, true
	page, closed := r.checklistPage(), false
	page.Dismissed = func() action.Step {
		closed = true
		return nil
	}
	move := client.HostMove{Relay: link, TakeOver: r.takesOver()}
	return action.Steps{action.Close{All: true}, page, &action.Call{
		Busy: "Moving…", Long: true,
		Work: func(ctx context.Context, _ func(action.Progress)) error {
			ctx, cancel := context.WithTimeout(ctx, movePatience)
			defer cancel()
			return r.move(ctx, move)
		},
		Then: func(err error) action.Step {
			r.running, r.arrived = false, err == nil
			switch {
			case err == nil:
				return action.Done{Text: r.outcome()}
			case closed || client.ErrorCode(err) == client.CodeUnfinished:
				return action.Fail{Err: err}
			}
			return action.Steps{action.Close{Page: page}, action.Fail{Err: err}}
		},
	}}
}

func (r *rehosting) move(ctx context.Context, move client.HostMove) error {
	if r.chat.Kind == client.Channel {
		_, err := r.env.Client.MoveChannel(ctx, r.chat.ID, move)
		return err
	}
	_, err := r.env.Client.MoveGroup(ctx, r.chat.ID, move)
	return err
}

func (r *rehosting) outcome() string {
	return r.env.ChatName(r.chat) + " is now on " + inert.Line(r.to) + "."
}

// checklistPage follows the move step by step, and then the members as they come.
func (r *rehosting) checklistPage() *action.Page {
	steps := []string{"Set it up at the new host", "Leave word at the old host", "Go on at the new host"}
	if r.chat.Kind == client.Channel {
		steps[len(steps)-1] = "Copy the earlier posts"
	} else if r.before.Group.Team {
		steps = append(steps, "Move its rooms")
	}
	p := &action.Page{View: true}
	show := func(room Room) {
		host, move := room.hosting()
		p.Title, p.Escape = "Moving to "+inert.Line(r.to), "go on chatting"
		p.Choices = nil
		current := 0
		switch {
		case move != nil:
			current = slices.Index(moveSteps, move.Step)
		case r.arrived || host == r.to && !r.running:
			p.Title, p.Escape, p.Choices = "Moved to "+inert.Line(r.to), "close", action.Enter("", action.Go(action.Close{}))
			p.Body = append(moving.Checklist(steps, len(steps), false), absentees(room.Group)...)
			return
		case !r.running:
			p.Body, p.Escape = action.Text("The move was refused, so it stays on "+inert.Line(host)+"."), "close"
			return
		case host == r.to:
			current = len(steps) - 1
		}
		p.Body = append(moving.Checklist(steps, current, false), action.Para{}, moving.Background)
	}
	show(r.before)
	return action.Live(p, func(ctx context.Context) (Room, error) { return Read(ctx, r.env.Client, r.chat) }, show)
}

// absentees says who has yet to follow a group that has moved.
func absentees(g client.GroupInfo) []action.Para {
	var names []string
	for _, member := range g.Members {
		if member.Absent {
			names = append(names, inert.Line(member.Name))
		}
	}
	switch {
	case names != nil:
		return []action.Para{{}, {Text: "Yet to follow: " + words.Some(names) + ". They are let in while an administrator is online."}}
	case len(g.Members) > 1:
		return []action.Para{{}, {Text: "Every member has followed."}}
	}
	return nil
}

// moveLinkChoice gives an administrator a link for members who have not followed a move.
func (m *Model) moveLinkChoice(g client.GroupInfo) []action.Choice {
	manages := g.Role == client.GroupOwner || g.Role == client.GroupAdmin
	if !manages || !slices.ContainsFunc(g.Members, func(member client.GroupMember) bool { return member.Absent }) {
		return nil
	}
	fetch := func(ctx context.Context) (string, error) { return m.env.Client.GroupMoveLink(ctx, g.ID) }
	return []action.Choice{{Key: "l", Label: "link to the new host", Do: func() action.Step {
		return action.Fetch("Asking the host…", fetch, func(link string) action.Step {
			return m.account.LinkPage("The new host of "+m.groupName(g), "Pass this on to members who use another client. Godwit follows by itself.",
				link, "It lets in nobody but the members from before the move.", "")
		})
	}}}
}
