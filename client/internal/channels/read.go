package channels

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// Pages of news are large, as each costs a commit; pages of history are what fills a screen or two.
const (
	newerPage = 200
	olderPage = 50
)

// page is a verified part of a timeline.
type page struct {
	events []channel.Verified
	more   bool
	// head is the host's last sequence, if it says.
	head int64
	// latest is the highest revision that had to be looked up for it, if any.
	latest channel.Descriptor
	names  map[protocol.AccountID]name
}

// resolve fetches and verifies a revision of a channel's descriptor; nil means the current one.
func (m *Channels) resolve(ctx context.Context, conn *session.Conn, id channel.ID, revision *int64) (channel.Descriptor, error) {
	asked := channel.ResolveParams{ChannelID: id, Revision: revision}
	resolved, err := session.Call[channel.Resolved](ctx, conn, channel.MethodResolve, asked)
	if err == nil {
		err = session.InvalidAnswer(channel.MethodResolve, resolved.Verify(m.self.Network, conn.Descriptor.RelayID, asked))
	}
	if err != nil {
		return channel.Descriptor{}, refusedRead(err)
	}
	return resolved.Descriptor, nil
}

func refusedRead(err error) error {
	switch protocol.CodeOf(err) {
	case protocol.NotFound:
		return fault.New(fault.Refused, "the host does not have this channel").Try("ask the channel's owner for a new link").From(err)
	case protocol.BadRequest:
		return fault.New(fault.BadRelay, "the host has lost part of this channel").Try("unfollow it, and follow it again").From(err)
	}
	return err
}

// fetch reads and verifies one page, with the names of the people in it.
func (m *Channels) fetch(ctx context.Context, conn *session.Conn, c Channel, asked channel.ReadParams, floor int64) (page, error) {
	asked.ChannelID = c.WireID()
	answer, err := session.Call[channel.Page](ctx, conn, channel.MethodRead, asked)
	if err != nil {
		return page{}, refusedRead(err)
	}
	p := page{more: answer.HasMore, head: answer.Head}
	verifier := channel.Verifier{Network: m.self.Network, Host: c.Host.ID, Resolve: func(revision int64) (channel.Descriptor, error) {
		if revision == c.Descriptor.Revision {
			return c.Descriptor, nil
		}
		d, err := m.resolve(ctx, conn, c.WireID(), &revision)
		if protocol.CodeOf(err) == protocol.NotFound || fault.CodeOf(err) == fault.BadRelay {
			return d, nil
		}
		if d.Revision > p.latest.Revision {
			p.latest = d
		}
		return d, err
	}}
	p.events, err = verifier.Verify(asked, answer, floor)
	if protocol.CodeOf(err) == protocol.BadGateway {
		return page{}, fault.New(fault.BadRelay, "%s", session.Explain(err)).Try("tell the channel's owner")
	} else if err != nil {
		return page{}, err
	}
	p.names, err = m.lookUpNames(ctx, conn, c, p.events)
	return p, err
}

// readNewer stores the next page after what has been read, and says whether there is more.
func (m *Channels) readNewer(ctx context.Context, conn *session.Conn, id channel.ID, heard hosted.Report) (more bool, err error) {
	c, conn, err := m.current(ctx, conn, id)
	if err != nil {
		return false, err
	}
	if c.HostMayBeBehind {
		return true, m.restoreSettings(ctx, conn, c)
	}
	p, wentBack, err := m.fetchNewer(ctx, conn, c, heard)
	if wentBack {
		_, err = m.commit(c, (*update).goBack)
		return true, err
	}
	if err != nil {
		return false, err
	}
	// After so long, the event that renamed or closed the channel may be gone.
	lapsed := m.self.Now().Sub(c.CheckedAt) > retention(conn)
	var current channel.Descriptor
	if lapsed {
		current, err = m.resolve(ctx, conn, c.WireID(), nil)
		if err != nil {
			return false, err
		}
	}
	left := false
	overtaken, err := m.commit(c, func(u *update) {
		u.Lapsed = u.Lapsed || lapsed
		u.addNewer(p)
		u.adopt(current, 0)
		p.more = p.more || u.HostMayBeBehind
		if lapsed || !p.more && u.now.Sub(u.CheckedAt) > checkedPrecision {
			u.CheckedAt = u.now
		}
		c = u.Channel
		_, left = Left(c.Descriptor)
	})
	if left && !p.more && err == nil {
		return true, m.trail.moveOn(ctx, conn, c)
	}
	return p.more || overtaken, err
}

// current returns a channel and a connection to its host, which is conn unless it has moved.
func (m *Channels) current(ctx context.Context, conn *session.Conn, id channel.ID) (Channel, *session.Conn, error) {
	c, err := m.get(id)
	if err == nil && c.Host.ID != conn.Descriptor.RelayID {
		conn, err = m.connect(ctx, c.Host)
	}
	return c, conn, err
}

func retention(conn *session.Conn) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60 // keeps the product from overflowing
	return time.Duration(min(max(conn.Info.Limits.ChannelTimelineRetention, 1), century)) * time.Second
}

// readToEnd brings a channel up to date.
func (m *Channels) readToEnd(ctx context.Context, conn *session.Conn, id channel.ID) error {
	for {
		if more, err := m.readNewer(ctx, conn, id, hosted.Report{}); !more || err != nil {
			return err
		}
	}
}

// LoadOlder stores older history until it has added a post, and says whether the host may have more.
func (m *Channels) LoadOlder(ctx context.Context, id channel.ID) (more bool, err error) {
	for added := 0; ; {
		c, err := m.get(id)
		if err != nil || !c.Older || added > 0 {
			return c.Older, err
		}
		conn, err := m.connectNow(ctx, c.Host)
		if err != nil {
			return true, err
		}
		p, err := m.fetch(ctx, conn, c, channel.ReadParams{Before: &c.Oldest, Limit: new(int64(olderPage))}, 0)
		if err != nil {
			return true, explain(err)
		}
		if _, err := m.commit(c, func(u *update) { added = u.addOlder(p) }); err != nil {
			return true, err
		}
	}
}

// commit applies what was fetched from where the channel stood in was. If another reader has moved
// it on since, nothing is stored and overtaken is set.
func (m *Channels) commit(was Channel, apply func(*update)) (overtaken bool, err error) {
	err = m.self.Store.Update(func(tx *profile.Tx) error {
		c, err := Get(tx, was.ID())
		overtaken = c.Synced != was.Synced || c.Oldest != was.Oldest || c.WireID() != was.WireID()
		if err != nil || overtaken {
			return err
		}
		u := m.begin(tx, c)
		u.Problem = ""
		apply(u)
		if u.position != c.position || u.Descriptor.Revision != c.Descriptor.Revision {
			u.save(tx, m.self.Account, u.now)
		}
		return nil
	})
	return overtaken, err
}
