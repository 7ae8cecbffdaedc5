package channels

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Create makes a channel on host, and follows it. With the same nonce it is the same channel,
// however often it is called.
func (m *Channels) Create(ctx context.Context, nonce protocol.Bytes, host session.Target, s channel.Settings) (channel.ID, error) {
	d, err := channel.NewDescriptor(m.self.Network, m.self.Device, channel.Origin{Nonce: nonce, Creator: m.self.Account, RelayID: host.ID}, s, m.self.Now())
	if err != nil {
		return "", badSettings(err)
	}
	return d.ChannelID, m.persist(ctx, host, func(conn *session.Conn, unsure bool) (sent bool, err error) {
		if unsure {
			_, err = m.follow(ctx, conn, d.ChannelID, byUser)
			if protocol.CodeOf(err) != protocol.NotFound {
				return false, err
			}
		}
		_, err = conn.Raw(ctx, channel.MethodCreate, d.JSON())
		if err == nil || protocol.CodeOf(err) == protocol.StateConflict {
			_, err = m.follow(ctx, conn, d.ChannelID, byUser)
		}
		return true, err
	})
}

func badSettings(err error) error {
	switch protocol.CodeOf(err) {
	case protocol.BadRequest:
		return fault.New(fault.BadInput, "%s", session.Explain(err))
	case protocol.RequestTooLarge:
		return fault.New(fault.TooLong, "the channel's settings must fit in %d bytes", channel.MaxDescriptorSize).Try("shorten the description")
	}
	return refusedBySettings(err)
}

// Follow adds the channel in a link, with its latest posts.
func (m *Channels) Follow(ctx context.Context, text string) (channel.ID, error) {
	return m.followLink(ctx, text, byUser)
}

func (m *Channels) followLink(ctx context.Context, text string, by cause) (channel.ID, error) {
	l, err := link.ParseChannel(text, m.self.Network)
	if err != nil {
		return "", err
	}
	conn, err := m.connectNow(ctx, session.TargetOf(l.Relay.RelayHint))
	if err != nil {
		return "", err
	}
	id, err := m.follow(ctx, conn, l.ID, by)
	return id, explain(err)
}

// follow adds the channel that a host has under wire, or what that has moved to, and returns its chat.
func (m *Channels) follow(ctx context.Context, conn *session.Conn, wire channel.ID, by cause) (channel.ID, error) {
	d, err := m.resolve(ctx, conn, wire, nil)
	if err != nil {
		return "", err
	}
	var known Channel
	var isKnown bool
	if err := m.self.Store.View(func(tx *profile.Tx) error {
		known, isKnown = m.trail.chatOf(tx, d)
		return nil
	}); err != nil {
		return "", err
	}
	at := site{conn, d}
	if isKnown {
		return known.ID(), m.trail.rejoin(ctx, known, at, by)
	}
	for _, left := Left(d); left; _, left = Left(at.descriptor) {
		at, err = m.trail.successorOf(ctx, at)
		if err != nil {
			return "", err
		}
	}
	return at.descriptor.IDs(m.self.Network)[0], m.add(ctx, at.conn, at.descriptor, by)
}

// add stores a channel with its latest posts.
func (m *Channels) add(ctx context.Context, conn *session.Conn, d channel.Descriptor, by cause) error {
	c, id := Channel{Host: conn.Target(), Descriptor: d, Embedded: conn.Info.Embedded}, d.IDs(m.self.Network)[0]
	if base := d.Lineage().Base; base > 0 {
		c.Chat, c.Base, c.LeftAt = id, base, base
	}
	c.position = position{Oldest: protocol.MaxInteger, Older: true, CheckedAt: m.self.Now()}
	latest, err := m.fetch(ctx, conn, c, channel.ReadParams{Limit: new(int64(olderPage))}, 0)
	if err != nil {
		return err
	}
	return m.self.Store.Update(func(tx *profile.Tx) error {
		if by == bySibling && following.Get(tx, string(id)) == "" { // it has been unfollowed meanwhile
			return nil
		}
		defer m.Reload(tx)
		if known, err := Get(tx, id); err == nil {
			if by == byUser {
				m.share(tx, known)
			}
			return nil
		}
		if by == bySibling {
			latest = asFollowed(tx, c, latest)
		}
		u := m.begin(tx, c)
		u.save(tx, m.self.Account, u.now) // the chat must be there before its messages
		u.addOlder(latest)
		for _, e := range latest.events {
			u.Synced = e.Sequence
			if e.Descriptor != nil {
				u.adopt(*e.Descriptor, e.Sequence)
			}
		}
		u.noteLast(latest)
		if latest.head > u.Synced {
			u.Synced, u.Last = latest.head, protocol.Digest{}
		}
		u.save(tx, m.self.Account, u.now)
		if by == byUser {
			m.share(tx, u.Channel)
		}
		return nil
	})
}

// Unfollow removes a channel from the profile.
func (m *Channels) Unfollow(id channel.ID) error {
	return m.self.Store.Update(func(tx *profile.Tx) error {
		err := m.unfollow(tx, id)
		if err == nil {
			following.Put(tx, m.values, string(id), "")
		}
		return err
	})
}

func (m *Channels) unfollow(tx *profile.Tx, id channel.ID) error {
	if _, err := Get(tx, id); err != nil {
		return err
	}
	if len(outbox.Unsent(tx, string(id))) > 0 {
		return fault.New(fault.NotAllowed, "a post to this channel is still in the outbox").Try("wait until it has gone, or cancel it")
	}
	for _, e := range outbox.List(tx) {
		if e.Chat == string(id) {
			outbox.Forget(tx, e)
		}
	}
	forget(tx, id)
	m.Reload(tx)
	return nil
}
