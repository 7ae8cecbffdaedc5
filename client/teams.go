package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/teams"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Room is one of a team's rooms. Once the user has applied to it, it is also a group with the same ID.
type Room struct {
	ID, Name, Description string
	// Private is set for a room that only the team's administrators, and those whom they invite, know of.
	Private bool
	// State is empty if the user has never joined it, or has forgotten it.
	State GroupState
}

// Rooms lists by name the rooms of a team that are not closed, as stored here. Given a room, it
// lists those of its team.
func (c *Client) Rooms(ctx context.Context, team string) ([]Room, error) {
	return call(ctx, c, roomsOp, team)
}

var roomsOp = define("team.rooms", func(o *owner, _ context.Context, team string) ([]Room, error) {
	return core.View(o.Store, func(tx *profile.Tx) (list []Room, err error) {
		rooms, err := o.Teams.Rooms(tx, group.ID(team))
		for _, r := range rooms {
			room := Room{string(r.ID), r.Name, r.Description, r.Private, GroupState(r.Group.Shown())}
			if r.Group.Paused != "" {
				room.State = GroupPaused
			}
			list = append(list, room)
		}
		return list, err
	})
})

// JoinRoom comes back to a room that the user has left. It needs the hosts. The room is
// [GroupPending] until any administrator's client is online. Joining again changes nothing.
func (c *Client) JoinRoom(ctx context.Context, team, room string) error {
	return do(ctx, c, joinRoomOp, groupText{team, room})
}

var joinRoomOp = defineDo("team.join", func(o *owner, ctx context.Context, p groupText) error {
	return o.teamsOnline().Join(ctx, group.ID(p.ID), group.ID(p.Text))
})

func (o *owner) teamsOnline() *teams.Teams {
	o.GoOnline()
	return o.Teams
}
