package channels

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// oldHostPatience is how long a host that is being left may take to connect, before it counts as dead.
const oldHostPatience = 8 * time.Second

var errMoving = fault.New(fault.Unreachable, "the channel is moving to another host").Try("try again in a moment")

// trail follows channels from host to host.
type trail struct{ *Channels }

// site is a channel's verified descriptor, with a connection to its host.
type site struct {
	conn       *session.Conn
	descriptor channel.Descriptor
}

// Left returns the pointer of a channel that has been closed in favour of a successor.
func Left(d channel.Descriptor) (channel.Pointer, bool) {
	p, ok := d.Pointer()
	return p, ok && d.Status == channel.Closed
}

// successorAt returns the channel that p names, if that continues d.
func (m trail) successorAt(ctx context.Context, d channel.Descriptor, p channel.Pointer) (site, error) {
	conn, err := m.connect(ctx, session.TargetOf(p.Host))
	if err != nil {
		return site{}, err
	}
	next, err := m.resolve(ctx, conn, p.Channel, nil)
	if err == nil && !next.Continues(m.self.Network, d) {
		err = fault.New(fault.BadRelay, "the channel points to one that does not continue it").Try("ask the channel's owner for a new link")
	}
	return site{conn, next}, err
}

// successorOf follows the pointer of a channel that has left its host. If that leads nowhere, the
// channel may have moved again, and the host is asked for the owner's signpost.
func (m trail) successorOf(ctx context.Context, old site) (site, error) {
	p, _ := old.descriptor.Pointer()
	next, err := m.trail.successorAt(ctx, old.descriptor, p)
	if err == nil {
		return next, nil
	}
	if next, found := m.trail.signposted(ctx, old.conn, old.descriptor); found {
		return next, nil
	}
	return site{}, err
}

// moveOn takes a channel that has been read to its closing to its successor.
func (m trail) moveOn(ctx context.Context, conn *session.Conn, c Channel) error {
	next, err := m.trail.successorOf(ctx, site{conn, c.Descriptor})
	if err != nil {
		return err
	}
	return m.trail.enter(c.ID(), next)
}

// enter makes a chat go on in a successor, unless it has got that far already.
func (m trail) enter(id channel.ID, next site) error {
	return m.change(id, func(u *update) { u.moveTo(next.conn.Target(), next.conn.Info.Embedded, next.descriptor) })
}

// change edits a channel's record.
func (m *Channels) change(id channel.ID, edit func(*update)) error {
	return m.self.Store.Update(func(tx *profile.Tx) error {
		c, err := Get(tx, id)
		if err != nil {
			return err
		}
		u := m.begin(tx, c)
		edit(u)
		u.save(tx, m.self.Account, u.now)
		history.Log(tx, history.Change{Type: history.ChatChanged, Chat: u.chat})
		return nil
	})
}

// readOld reads a channel to its end at the host that it is leaving. It returns nil if that does
// not answer, has lost the channel, or lies.
func (m trail) readOld(ctx context.Context, c Channel) *session.Conn {
	timed, cancel := context.WithTimeout(ctx, oldHostPatience)
	defer cancel()
	conn, err := m.connect(timed, c.Host)
	if err != nil || m.readToEnd(ctx, conn, c.ID()) != nil {
		return nil
	}
	return conn
}

// moveTo has the successor read from its start. What the old host has not confirmed is sent there.
func (u *update) moveTo(host session.Target, embedded bool, d channel.Descriptor) {
	if !d.Continues(u.m.self.Network, u.Descriptor) {
		return
	}
	if u.Moving != nil {
		if u.Descriptor.Status != channel.Closed {
			u.Farewells = append(u.Farewells, farewell{u.Host, u.Descriptor, u.Base, u.Synced, channel.Pointer{Channel: d.ChannelID, Host: hosted.Latest(u.tx, host)}, u.now})
		}
		u.Moving, u.CopyFrom = nil, 1
	}
	u.tx.OnCommit(u.m.movesDue.Fire)
	history.GiveUpPlaces(u.tx, u.chat)
	heldEdits.Clear(u.tx, u.key) // copies come as edited
	u.Chat, u.LeftAt, u.Base = u.ID(), u.Base+u.Synced, d.Lineage().Base
	u.Host, u.Embedded, u.Descriptor, u.SignpostAt = host, embedded, d, ""
	u.position = position{CheckedAt: time.Unix(max(min(d.CreatedAt, u.now.Unix()), 0), 0)}
	history.Insert(u.tx, u.movedLine(u.CheckedAt), u.Base, u.now)
	for _, e := range outbox.Unsent(u.tx, u.chat) {
		u.m.outbox.Apply(u.tx, e, outbox.Event{Kind: outbox.Undelivered})
	}
	u.m.outbox.WakeChat(u.tx, u.chat)
	if told := following.Get(u.tx, u.chat); told != "" && u.m.trail.hasReached(u.Channel, told) && !u.m.trail.isAt(u.Channel, told) {
		following.Put(u.tx, u.m.values, u.chat, u.m.linkTo(u.tx, u.Channel))
	}
	u.m.Reload(u.tx)
}

func (u *update) movedLine(at time.Time) history.Message {
	return u.notice(0, history.NoticeEvent, "The channel has moved to "+hosted.Address(u.Host.Endpoint), at)
}

// hasReached reports whether a link names the channel as it is or was.
func (m trail) hasReached(c Channel, text string) bool {
	l, err := link.ParseChannel(text, m.self.Network)
	return err != nil || slices.Contains(c.Descriptor.IDs(m.self.Network), l.ID)
}

// isAt reports whether a link names the channel as it is.
func (m trail) isAt(c Channel, text string) bool {
	l, _ := link.ParseChannel(text, m.self.Network)
	return l.ID == c.WireID()
}

// chatOf returns the chat that a descriptor belongs to, if the profile has it.
func (m trail) chatOf(tx *profile.Tx, d channel.Descriptor) (Channel, bool) {
	for _, id := range d.IDs(m.self.Network) {
		if c, err := Get(tx, id); err == nil {
			return c, true
		}
	}
	return Channel{}, false
}

// rejoin takes a link to a channel that is followed already, which may name another of its homes.
func (m trail) rejoin(ctx context.Context, c Channel, at site, by cause) error {
	_, left := Left(at.descriptor)
	later := at.descriptor.Continues(m.self.Network, c.Descriptor)
	if !later && at.descriptor.ChannelID != c.WireID() && !c.Descriptor.Continues(m.self.Network, at.descriptor) {
		return fault.New(fault.Refused, "the owner has moved this channel to two relays, and you follow it on the other").
			Try("unfollow it, and follow this link")
	}
	if later {
		m.trail.readOld(ctx, c)
	}
	err := protocol.First(ctx.Err(), m.change(c.ID(), func(u *update) {
		u.moveTo(at.conn.Target(), at.conn.Info.Embedded, at.descriptor)
		if u.WireID() == at.descriptor.ChannelID {
			u.Host = at.conn.Target()
		}
		if by == byUser {
			m.share(u.tx, u.Channel)
		}
		m.Reload(u.tx)
	}))
	if err != nil || !later && !left {
		return err
	}
	return m.readToEnd(ctx, at.conn, c.ID())
}
