package client

import (
	"cmp"
	"context"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/protocol/group"
)

// GroupMoveRequest is the kind of [Request] that asks whether to follow a group which an
// administrator has moved without its owner. [Client.Accept] follows it.
const GroupMoveRequest = groups.MoveRequest // "group_move"

// HostMove says where [Client.MoveGroup] moves a group.
type HostMove struct {
	// Relay is a link to the new host. Empty means the account's home.
	Relay string
	// TakeOver lets an administrator move a group whose host and owner are gone. Each member is asked whether to follow.
	TakeOver bool
}

// HostMoveStep is how far a move to another host has got on this device.
type HostMoveStep string

// The steps, in order.
const (
	HostMoveCreating HostMoveStep = "creating" // the new host is being given the successor
	HostMoveLeaving  HostMoveStep = "leaving"  // the old host is being told
	HostMoveEntering HostMoveStep = "entering" // the user is not in the successor yet
)

// HostMoveState is a move that is under way.
type HostMoveState struct {
	// To is the address of the new host.
	To   string
	Step HostMoveStep
}

// MoveGroup moves a group that the user owns to another host, even if the old one is dead, and returns
// once the user is there. It stays the same chat. Members follow by themselves, and are let in while an
// administrator is online. After [CodeUnfinished] it goes on by itself. A group that is on that host already stays.
//
// A team takes its rooms along. Those that cannot go yet are named in a [CodeUnfinished] error, and follow when they can.
func (c *Client) MoveGroup(ctx context.Context, id string, move HostMove) (GroupInfo, error) {
	return call(ctx, c, moveGroupOp, moveHostParams{id, move})
}

type moveHostParams struct {
	ID   string
	Move HostMove
}

var moveGroupOp = define("group.move", func(o *owner, ctx context.Context, p moveHostParams) (GroupInfo, error) {
	host, err := o.Homes.Host(p.Move.Relay)
	if err == nil {
		o.GoOnline()
		err = o.Teams.Mover.Move(ctx, group.ID(p.ID), groups.Destination{Host: host, TakeOver: p.Move.TakeOver})
		if err == nil || ErrorCode(err) == CodeUnfinished { // a team may have moved without some of its rooms
			err = cmp.Or(err, o.Courier.Deliver(ctx))
		}
	}
	if err != nil {
		return GroupInfo{}, err
	}
	return viewGroup(o, p.ID, o.show.groupInfo)
})

func moveOf(g groups.Group) *HostMoveState {
	switch {
	case g.Following != nil:
		return &HostMoveState{hosted.Address(g.Host.Endpoint), HostMoveEntering}
	case g.Moving == nil:
		return nil
	case g.Moving.Created():
		return &HostMoveState{hosted.Address(g.Moving.Host.Endpoint), HostMoveLeaving}
	}
	return &HostMoveState{hosted.Address(g.Moving.Host.Endpoint), HostMoveCreating}
}
