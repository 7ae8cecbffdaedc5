package channels

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// maxTries bounds how often one change is tried after a conflict or a lost answer.
const maxTries = 4

// persist runs try on a connection to host until it has a result. try reports whether it sent its
// request. It is told if an earlier one went unanswered, and must then look before it sends again.
func (m *Channels) persist(ctx context.Context, host session.Target, try func(conn *session.Conn, unsure bool) (sent bool, err error)) error {
	unsure := false
	for tries := 1; ; tries++ {
		sent := false
		conn, err := m.connectNow(ctx, host)
		if err == nil {
			sent, err = try(conn, unsure)
		}
		unanswered := sent && err != nil && outbox.Failure(err).Kind == outbox.NoAnswer
		unsure = unsure || unanswered
		lost := unanswered || unsure && fault.CodeOf(err) == fault.Unreachable
		if !lost && protocol.CodeOf(err) != protocol.StateConflict {
			return explain(err)
		}
		if tries < maxTries && wake.Sleep(ctx, wake.Backoff(tries), nil) {
			continue
		}
		if lost {
			return fault.New(fault.Unreachable, "the host did not confirm the change, and may or may not have made it").
				Try("look at the channel once its host answers again")
		}
		return explain(err)
	}
}

// plan returns the request that makes a change to a channel as it now stands, or nil if the change
// is in effect. unsure is set if an earlier request of this plan went unanswered.
type plan func(tx *profile.Tx, c Channel, unsure bool) (protocol.Doc, error)

// write makes a change that is not safe to repeat. Each try is planned on a timeline just read.
func (m *Channels) write(ctx context.Context, id channel.ID, method protocol.Method, next plan) error {
	c, err := m.get(id)
	if err != nil {
		return err
	}
	return m.persist(ctx, c.Host, func(conn *session.Conn, unsure bool) (sent bool, err error) {
		if err := m.readToEnd(ctx, conn, id); err != nil {
			return false, err
		}
		at, conn, err := m.current(ctx, conn, id)
		if err != nil {
			return false, err
		}
		var request protocol.Doc
		err = m.self.Store.View(func(tx *profile.Tx) error {
			c, err := Get(tx, id)
			if err == nil && (c.leaving() || c.WireID() != at.WireID()) {
				err = errMoving
			}
			if err == nil {
				request, err = next(tx, c, unsure)
			}
			return err
		})
		if err != nil || request == nil {
			return false, err
		}
		if _, err := conn.Raw(ctx, method, request); err != nil {
			return true, err
		}
		if m.readToEnd(ctx, conn, id) != nil { // the change is made, and shows once reading works
			m.Nudge(string(id))
		}
		return true, nil
	})
}

// Revise changes the settings of a channel that the user owns. edit may run more than once.
func (m *Channels) Revise(ctx context.Context, id channel.ID, edit func(*channel.Settings)) error {
	return m.write(ctx, id, channel.MethodUpdate, func(_ *profile.Tx, c Channel, _ bool) (protocol.Doc, error) {
		d, s := c.Descriptor, c.Descriptor.Settings
		if err := d.CheckOwner(m.self.Account); err != nil {
			return nil, refusedBySettings(err)
		}
		s.Moderators = slices.Clone(s.Moderators)
		edit(&s)
		if sameSettings(s, d.Settings) {
			return nil, nil
		}
		next, err := d.Revise(m.self.Network, m.self.Device, s, m.self.Now())
		return next.JSON(), badSettings(err)
	})
}

func sameSettings(a, b channel.Settings) bool {
	return a.Name == b.Name && a.Description == b.Description && slices.Equal(a.Moderators, b.Moderators)
}

// Close ends a channel that the user owns.
func (m *Channels) Close(ctx context.Context, id channel.ID) error {
	return m.write(ctx, id, channel.MethodClose, func(_ *profile.Tx, c Channel, _ bool) (protocol.Doc, error) {
		if err := c.Descriptor.CheckOwner(m.self.Account); err != nil || c.Descriptor.Status == channel.Closed {
			return nil, refusedBySettings(err)
		}
		params, err := c.Descriptor.Close(m.self.Network, m.self.Device, m.self.Now())
		if err != nil {
			return nil, refusedBySettings(err)
		}
		return protocol.Encode(params)
	})
}

// SetModerator makes an account a moderator of a channel that the user owns, or takes that away.
func (m *Channels) SetModerator(ctx context.Context, id channel.ID, who protocol.AccountID, moderator bool) error {
	return m.Revise(ctx, id, func(s *channel.Settings) {
		if !moderator {
			s.Moderators = slices.DeleteFunc(s.Moderators, func(other protocol.AccountID) bool { return other == who })
		} else if !slices.Contains(s.Moderators, who) {
			s.Moderators = append(s.Moderators, who)
		}
	})
}
