package channels

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/link"
)

// farewellLife is how long a dead host is tried.
const farewellLife = 90 * 24 * time.Hour

// farewell is a host that has yet to be told that a channel has left it, and how far it had been read.
type farewell struct {
	Host         session.Target
	Descriptor   channel.Descriptor
	Base, Synced int64
	To           channel.Pointer
	Since        time.Time
}

// sayFarewell posts the new link, puts the pointer into the descriptor, which outlasts all posts, and closes the channel.
func (mv *Mover) sayFarewell(ctx context.Context, conn *session.Conn, wire channel.ID, to channel.Pointer) error {
	self := mv.m.self
	d, err := mv.m.resolve(ctx, conn, wire, nil)
	if err != nil || d.Status == channel.Closed {
		return err
	}
	if _, pointed := d.Pointer(); !pointed {
		d, err = mv.point(ctx, conn, d, to)
	}
	if err := protocol.First(err, mv.step("channel-close")); err != nil {
		return err
	}
	closing, err := d.Close(self.Network, self.Device, self.Now())
	if err == nil {
		_, err = session.Call[protocol.None](ctx, conn, channel.MethodClose, closing)
	}
	return err
}

func (mv *Mover) point(ctx context.Context, conn *session.Conn, d channel.Descriptor, to channel.Pointer) (channel.Descriptor, error) {
	self, s := mv.m.self, d.Settings
	s.Description = "This channel has moved to " + hosted.Address(to.Host.Endpoint) + ". Follow it there: " +
		link.Channel{Relay: link.Relay{Network: self.Network, RelayHint: to.Host}, ID: to.Channel, Name: d.Name}.String()
	last, err := channel.NewPost(self.Network, self.Device, channel.PostBody{
		ChannelID: d.ChannelID, MessageID: channel.DeriveMessageID(self.Network, to.Channel, "farewell", 0), Moved: protocol.MustEncode(true),
		Content: channel.Content{Body: &protocol.Body{ContentType: protocol.PlainText, Text: s.Description}},
	})
	if err != nil {
		return d, err
	}
	_, err = conn.Raw(ctx, channel.MethodPost, last.JSON())
	if protocol.ReasonOf(err) == channel.ReasonQuota { // a full channel takes only a revision that dismisses somebody
		s.Moderators = nil
	} else if err != nil && protocol.CodeOf(err) != protocol.StateConflict {
		return d, err
	}
	next, err := d.Point(self.Network, self.Device, to, s, self.Now())
	if err == nil {
		_, err = conn.Raw(ctx, channel.MethodUpdate, next.JSON())
	}
	return next, err
}

// sayLate tells a host that did not answer during the move, and takes over what was posted there since.
func (mv *Mover) sayLate(ctx context.Context, id channel.ID, f farewell) error {
	timed, cancel := context.WithTimeout(ctx, oldHostPatience)
	defer cancel()
	conn, err := mv.m.connect(timed, f.Host)
	if err == nil {
		err = mv.sayFarewell(ctx, conn, f.Descriptor.ChannelID, f.To)
	}
	if err == nil {
		err = mv.inTurn(ctx, id, func(ctx context.Context, _ Channel) error { return mv.fetchLate(ctx, conn, id, f) })
	}
	lost := protocol.CodeOf(err) == protocol.NotFound || protocol.CodeOf(err) == protocol.BadRequest
	if err != nil && !lost && mv.m.self.Now().Sub(f.Since) < farewellLife {
		return err
	}
	return mv.m.change(id, func(u *update) {
		u.Farewells = slices.DeleteFunc(u.Farewells, func(other farewell) bool { return other.To.Channel == f.To.Channel })
	})
}

// fetchLate stores a former host's last posts and has them copied. Changes to posts that have been
// copied already are made again.
func (mv *Mover) fetchLate(ctx context.Context, conn *session.Conn, id channel.ID, f farewell) error {
	old := Channel{Chat: id, Host: f.Host, Descriptor: f.Descriptor, Base: f.Base}
	for after, more := f.Synced, true; more; {
		p, err := mv.m.fetch(ctx, conn, old, channel.ReadParams{After: &after, Limit: new(int64(newerPage))}, f.Descriptor.Revision)
		if err != nil || len(p.events) == 0 {
			return err
		}
		after, more = p.events[len(p.events)-1].Sequence, p.more
		var again []func() error
		err = mv.m.change(id, func(u *update) {
			again = nil
			late := mv.m.begin(u.tx, old)
			for _, e := range p.events {
				if e.Post != nil && late.addPost(e, true) {
					u.CopyFrom = 1
				}
				if repeat := late.takeLate(ctx, e, u.Base); repeat != nil {
					again = append(again, repeat)
				}
			}
		})
		for _, repeat := range again {
			if failure := repeat(); !final(failure) && fault.CodeOf(failure) != fault.NotFound {
				err = protocol.First(err, failure)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeLate applies a former host's edit or deletion. If the post has a copy beyond base, it
// returns the call that changes the copy instead. An edit at the new host wins.
func (u *update) takeLate(ctx context.Context, e channel.Verified, base int64) (repeat func() error) {
	switch {
	case e.Delete != nil:
		if known, _ := u.postAt(u.Base + e.Delete.Sequence); known.Copy > base {
			return func() error { return u.m.Delete(ctx, known.Message) }
		}
		u.delete(*e.Delete)
	case e.Edit != nil:
		known, _ := u.postAt(u.Base + e.Edit.Sequence)
		if known.Copy < base {
			u.edit(e)
		} else if known.State != nil && !known.State.Revised() && e.Edit.Body != nil {
			return func() error { return u.m.Edit(ctx, known.Message, e.Edit.Body.Text) }
		}
	}
	return nil
}
