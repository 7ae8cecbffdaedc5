package engine

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/rehost"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// movers returns what moves each kind of hosted chat after the account.
func (e *Engine) movers() map[history.Kind]rehost.Mover {
	return map[history.Kind]rehost.Mover{
		history.Group: e.moveGroup,
		history.Channel: func(ctx context.Context, id string, host session.Target) error {
			return e.ChannelMover.Move(ctx, channel.ID(id), host)
		},
	}
}

// moveGroup does not wait for a team's rooms that cannot go yet, as they follow by themselves when they can.
func (e *Engine) moveGroup(ctx context.Context, id string, host session.Target) error {
	err := e.Teams.Mover.Move(ctx, group.ID(id), groups.Destination{Host: host})
	if fault.CodeOf(err) != fault.Unfinished {
		return err
	}
	g, _ := profile.Read(e.Store, func(tx *profile.Tx) groups.Record { return groups.Peek(tx, group.ID(id)) })
	if g.Host.ID == host.ID && g.Moving == nil && g.Following == nil {
		return fault.New(fault.Refused, "%s", session.Explain(err))
	}
	return err
}
