package client

import (
	"context"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Host is a relay that a group or a channel could move to.
type Host struct {
	Relay Relay
	// Address and Warning are what [GroupInfo] would have as its Host and Warning.
	Address, Warning string
	// Present is set if the chat is on that relay already.
	Present bool
}

// InspectHost connects to the relay in a link, or to the account's home if the link is empty, and
// describes it as a new host for a group or a channel. It changes nothing.
func (c *Client) InspectHost(ctx context.Context, chat, link string) (Host, error) {
	host, err := call(ctx, c, inspectHostOp, groupText{chat, strings.ToValidUTF8(link, "")})
	return host, unreachableIfLate(ctx, err)
}

var inspectHostOp = define("host.inspect", func(o *owner, ctx context.Context, p groupText) (Host, error) {
	to := account.Destination{Home: o.State().Home}
	var err error
	if !protocol.Blank(p.Text) {
		to, err = o.Homes.Destination(p.Text)
	} else if to.Embedded {
		to, err = o.Homes.Destination(Embedded)
	}
	if err != nil {
		return Host{}, err
	}
	conn, err := o.Dialer.Connect(ctx, to.Target)
	if err != nil {
		return Host{}, err
	}
	defer conn.Close()
	target := conn.Target()
	return profile.Read(o.Store, func(tx *profile.Tx) Host {
		return Host{
			Relay: o.show.inspected(conn, to), Address: hosted.Address(target.Endpoint), Warning: hosted.Warning(target.Hint(), to.Embedded),
			Present: hostOf(tx, p.ID) == target.ID,
		}
	})
})

func hostOf(tx *profile.Tx, chat string) protocol.RelayID {
	if c, err := channels.Get(tx, channel.ID(chat)); err == nil {
		return c.Host.ID
	}
	return groups.Peek(tx, group.ID(chat)).Host.ID
}

// followerPatience is how long [Client.AwaitMembers] waits for the next member.
const followerPatience = 3 * time.Second

// AwaitMembers gives the members who are online a few seconds to follow groups that have just moved,
// and their rooms. It returns once nobody is [GroupMember.Absent], or nobody has come for that long.
// It is for a process that would otherwise exit before it has let them in.
func (c *Client) AwaitMembers(ctx context.Context, ids ...string) error {
	return do(ctx, c, awaitMembersOp, ids)
}

var awaitMembersOp = defineDo("group.await_members", func(o *owner, ctx context.Context, ids []string) error {
	o.GoOnline()
	patience := time.NewTimer(followerPatience)
	defer patience.Stop()
	for last := 0; ; {
		committed := o.Committed.C()
		absent, err := profile.Read(o.Store, func(tx *profile.Tx) int { return o.countAbsent(tx, ids) })
		if err != nil || absent == 0 {
			return err
		}
		if absent != last {
			last = absent
			patience.Reset(followerPatience)
		}
		select {
		case <-committed:
		case <-patience.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
})

func (o *owner) countAbsent(tx *profile.Tx, ids []string) (absent int) {
	for _, id := range ids {
		g, _ := groups.Get(tx, group.ID(id)) // a channel has nobody to let in
		absent += len(g.Chain.Absent())
		if !g.Chain.Settings.Team {
			continue
		}
		rooms, _ := o.Teams.Rooms(tx, g.ID)
		for _, room := range rooms {
			absent += len(room.Group.Chain.Absent())
		}
	}
	return absent
}
