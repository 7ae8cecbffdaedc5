package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/protocol/channel"
)

// MoveChannel moves a channel that the user owns to another host, even if the old one is dead. It stays
// the same chat, and followers follow by themselves. If [ChannelInfo.Move] is still set, earlier posts
// are being copied. That goes on by itself, as does the move after [CodeUnfinished]. A channel that is
// on that host already stays. No channel can be taken over.
func (c *Client) MoveChannel(ctx context.Context, id string, move HostMove) (ChannelInfo, error) {
	if move.TakeOver {
		return ChannelInfo{}, &Error{Code: CodeBadInput, Message: "a channel cannot be taken over: only its owner can move it"}
	}
	return call(ctx, c, moveChannelOp, moveHostParams{id, move})
}

var moveChannelOp = define("channel.move", func(o *owner, ctx context.Context, p moveHostParams) (ChannelInfo, error) {
	host, err := o.Homes.Host(p.Move.Relay)
	if err == nil {
		o.GoOnline()
		err = o.ChannelMover.Move(ctx, channel.ID(p.ID), host)
	}
	if err != nil {
		return ChannelInfo{}, err
	}
	return o.channel(ctx, p.ID)
})

func channelMoveOf(c channels.Channel) *HostMoveState {
	pointer, pointed := c.Descriptor.Pointer()
	switch {
	case c.Moving != nil && c.Moving.Created:
		return &HostMoveState{To: hosted.Address(c.Moving.Host.Endpoint), Step: HostMoveLeaving}
	case c.Moving != nil:
		return &HostMoveState{To: hosted.Address(c.Moving.Host.Endpoint), Step: HostMoveCreating}
	case pointed:
		return &HostMoveState{To: hosted.Address(pointer.Host.Endpoint), Step: HostMoveEntering}
	case c.CopyFrom > 0:
		return &HostMoveState{To: hosted.Address(c.Host.Endpoint), Step: HostMoveEntering}
	}
	return nil
}
