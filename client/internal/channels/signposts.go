package channels

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// signposted returns the successor that the owner's profile names, as the relay via serves it.
func (m trail) signposted(ctx context.Context, via *session.Conn, d channel.Descriptor) (_ site, found bool) {
	owner, _ := m.self.ProfileVia(ctx, via, d.Creator) // without it there is no signpost
	for _, sealed := range channel.Signposts(owner) {
		if s, ok := channel.OpenSignpost(m.self.Network, d.IDs(m.self.Network)[0], sealed); ok && s.Base > d.Lineage().Base {
			next, err := m.trail.successorAt(ctx, d, s.Pointer)
			return next, err == nil
		}
	}
	return site{}, false
}

// mayAskHome reports whether a channel's host is in trouble, and the home relay would learn nothing
// from being asked for its owner's profile.
func (m trail) mayAskHome(tx *profile.Tx, c Channel) bool {
	owner := c.Descriptor.Creator
	return c.Problem != "" && !c.Closed() && (owner == m.self.Account || contacts.Get(tx, owner).MayWrite())
}

// seek follows a channel by its signpost, if there is one.
func (mv *Mover) seek(ctx context.Context, c Channel) error {
	home, err := mv.m.self.HomeConn(ctx)
	if err != nil {
		return err
	}
	if next, found := mv.m.trail.signposted(ctx, home, c.Descriptor); found {
		return mv.m.trail.rejoin(ctx, c, next, bySibling)
	}
	return nil
}

// lacksSignpost reports whether the user has moved a channel, and may not have said so in the profile at the present home.
func (m trail) lacksSignpost(c Channel) bool {
	return c.Base > 0 && c.Descriptor.Creator == m.self.Account && c.SignpostAt != m.self.State().Home.ID
}

// putSignpost says in the user's profile where a channel is. The oldest signposts make room for it.
func (mv *Mover) putSignpost(ctx context.Context, c Channel) error {
	self := mv.m.self
	if !mv.m.trail.lacksSignpost(c) {
		return nil
	}
	if err := mv.publishing.Take(ctx); err != nil {
		return err
	}
	defer mv.publishing.Release()
	home, err := self.HomeConn(ctx)
	if err != nil {
		return err
	}
	own, err := self.ProfileVia(ctx, home, self.Account)
	if err != nil {
		return err
	}
	host, err := profile.Read(self.Store, func(tx *profile.Tx) protocol.RelayHint { return hosted.Latest(tx, c.Host) })
	if err != nil {
		return err
	}
	there := false
	others := slices.DeleteFunc(channel.Signposts(own), func(sealed protocol.Bytes) bool {
		s, ok := channel.OpenSignpost(self.Network, c.ID(), sealed)
		there = there || ok && s.Base >= c.Base
		return ok
	})
	ours := channel.Signpost{Pointer: channel.Pointer{Channel: c.WireID(), Host: host}, Base: c.Base}
	for list := slices.Insert(others, 0, ours.Seal(self.Network, c.ID())); !there && len(list) > 0; list = list[:len(list)-1] {
		body := own.ProfileBody
		body.Signposts, body.UpdatedAt = protocol.MustEncode(list), max(self.Now().Unix(), own.UpdatedAt)
		signed, err := protocol.NewProfile(self.Network, self.Device, body)
		if err != nil || len(body.Signposts) > maxSignposts {
			continue
		}
		if _, err := home.Raw(ctx, protocol.ProfilePublish, signed.JSON()); err != nil {
			return err
		}
		there = true
	}
	return mv.m.change(c.ID(), func(u *update) {
		if u.WireID() == c.WireID() {
			u.SignpostAt = home.Descriptor.RelayID
		}
	})
}

// maxSignposts, in bytes, leaves half of a profile for the rest.
const maxSignposts = 4 << 10
