package rooms

import (
	"cmp"
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Team returns the ID of the team that is open, or whose room is; else "".
func (r *Room) Team() string {
	if r.Group.Team {
		return r.Group.ID
	}
	return r.Group.In
}

// AboutLeaving says what leaving the open group means.
func (r *Room) AboutLeaving() string {
	switch {
	case r.Group.Team:
		return "You leave its rooms too. Your history stays. To come back you will need a new invite."
	case r.Group.In != "" && !r.Group.Private:
		return "Your history stays. You can come back from the team's list of rooms."
	}
	return "Your history stays. To come back you will need a new invite."
}

// NewTeam creates a team.
func (m *Model) NewTeam(t action.Target) action.Step {
	const about = "A team is a private group with rooms. Its members can write to each other, and newcomers read the last 30 days."
	return m.create("New team", about, t.Arg, func(ctx context.Context, name, description, host string) (string, string, error) {
		g, err := m.env.Client.CreateGroup(ctx, client.NewGroup{Name: name, Description: description, Relay: host, Team: true})
		return g.ID, g.Warning, err
	})
}

type roomKind struct {
	word, text string
	private    bool
	posting    client.Posting
}

var roomKinds = []roomKind{
	{"open", "For everyone in the team", false, client.PostingAll},
	{"announcements", "For everyone; only administrators post", false, client.PostingAdmins},
	{"private", "For administrators, and whom they bring in", true, client.PostingAll},
}

// NewRoom creates a room in the open team.
func (m *Model) NewRoom(t action.Target) action.Step {
	team := m.Team()
	chooseKind := func(name string) action.Step {
		return &action.Page{Title: "Who is the room for?", Width: 54, Default: roomKinds[0].word, Rows: action.Rows(roomKinds, func(k roomKind) action.Row {
			return action.Row{ID: k.word, Label: k.text, Choices: action.Enter("create", func() action.Step {
				return m.env.OpenChat("Asking the host…", "", func(ctx context.Context) (string, error) {
					g, err := m.env.Client.CreateGroup(ctx, client.NewGroup{Name: name, In: team, Private: k.private, Posting: k.posting})
					return g.ID, err
				})
			})}
		})}
	}
	if t.Arg != "" {
		return chooseKind(t.Arg)
	}
	return action.Prompt("New room", "What is it called?", action.Field{Label: "Name"}, chooseKind)
}

// Rooms lists the open team's rooms, also those that the user has left.
func (m *Model) Rooms(action.Target) action.Step {
	team := m.Team()
	p := &action.Page{Title: "Rooms", Noun: "room", Empty: "This team has no rooms yet.", Width: 68, View: true}
	if m.Group.Can.Has(client.CanAddRoom) {
		p.Choices = []action.Choice{{Key: "n", Label: "new room", Do: action.Go(action.Run{Name: "room"})}}
	}
	read := func(ctx context.Context) ([]client.Room, error) { return m.env.Client.Rooms(ctx, team) }
	return action.List(p, read, func(room client.Room) action.Row { return m.roomRow(team, room) })
}

func (m *Model) roomRow(team string, room client.Room) action.Row {
	row := action.Row{
		ID: room.ID, Label: m.groupName(client.GroupInfo{Name: room.Name}), Names: []string{room.Name},
		Right: cmp.Or(string(room.State), "not joined"), Detail: words.Gist(room.Description),
	}
	if room.Private {
		row.Right = "private, " + row.Right
	}
	if room.State != client.GroupJoined && room.State != client.GroupPending {
		row.Choices = action.Enter("join", func() action.Step {
			return m.env.OpenChat("Asking its host…", "", func(ctx context.Context) (string, error) {
				return room.ID, m.env.Client.JoinRoom(ctx, team, room.ID)
			})
		})
		return row
	}
	row.Choices = append(
		action.Enter("open", func() action.Step {
			return m.env.OpenChat("Opening…", "", func(context.Context) (string, error) { return room.ID, nil })
		}),
		action.Choice{Key: "l", Label: "leave", Do: func() action.Step {
			return action.Do("You have left. You can come back from this list.", action.With(m.env.Client.LeaveGroup, room.ID))
		}},
	)
	return row
}
