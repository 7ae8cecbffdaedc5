package channelhost

import (
	"context"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// owned is keyed by [ownerPrefix] and channel ID. It counts a channel against its owner's limit
// until the last of its events has expired.
const owned relaystore.Table[protocol.None] = "channel.owned"

func ownerPrefix(owner protocol.AccountID) string { return string(owner) + "/" }
func ownerScope(owner protocol.AccountID) string  { return "channel.owner/" + string(owner) }

func (h *Service) create(ctx context.Context, call *api.Call, d channel.Descriptor) (protocol.None, error) {
	err := protocol.First(
		protocol.Require(d.Revision == 0 && d.Status == channel.Active, "a new channel has revision 0 and is active"),
		protocol.Require(d.CreatedAt == d.UpdatedAt, "created_at and updated_at must be equal"),
		d.Verify(h.Network, h.ID, call.Certificate),
	)
	if err != nil {
		return protocol.None{}, err
	}
	return protocol.None{}, h.Store.Update(ctx, []string{scopeOf(d.ChannelID), ownerScope(d.Creator)}, func(tx relaystore.Tx) error {
		if err := h.admit(tx, d); err != nil {
			return err
		}
		t := &timeline{Service: h, tx: tx, id: d.ChannelID, now: h.Now()}
		if err := t.install(call, d); err != nil {
			return err
		}
		return protocol.First(
			channels.Put(tx, string(t.id), t.summary),
			owned.Put(tx, ownerPrefix(d.Creator)+string(t.id), protocol.None{}))
	})
}

// admit decides whether a new channel may be made here.
func (h *Service) admit(r relaystore.Reader, d channel.Descriptor) error {
	_, exists, err := channels.Get(r, string(d.ChannelID))
	if err != nil {
		return err
	}
	if exists {
		return protocol.Errorf(protocol.StateConflict, "this channel already exists")
	}
	others, err := owned.Scan(r, relaystore.Keys{Prefix: ownerPrefix(d.Creator), Limit: h.limits.channels})
	if err := protocol.First(err, h.accounts.MayCreate(r, d.Creator), h.checkClock(d.CreatedAt)); err != nil {
		return err
	}
	if len(others) >= h.limits.channels {
		return protocol.Errorf(protocol.RateLimited, "an account has at most %d channels on this relay", h.limits.channels).Because(channel.ReasonQuota)
	}
	return nil
}

func (h *Service) update(ctx context.Context, call *api.Call, d channel.Descriptor) (protocol.None, error) {
	// As the ID is derived from nonce, creator and relay, verifying it shows that they are unchanged.
	err := protocol.First(
		protocol.Require(d.Status == channel.Active, "status must stay active; use channel.close"),
		d.Verify(h.Network, h.ID, call.Certificate),
	)
	if err != nil {
		return protocol.None{}, err
	}
	return h.write(ctx, d.ChannelID, func(t *timeline) error {
		err := protocol.First(
			protocol.Require(d.CreatedAt == t.current.CreatedAt, "created_at must not change"),
			t.current.CheckNext(d.Revision),
			h.checkClock(d.UpdatedAt),
		)
		// A full channel can still dismiss the moderator who filled it.
		if err == nil && len(d.Moderators) >= len(t.current.Moderators) {
			err = t.checkRoom(d.JSON())
		}
		if err != nil {
			return err
		}
		return t.install(call, d)
	})
}

func (h *Service) close(ctx context.Context, call *api.Call, p channel.CloseParams) (protocol.None, error) {
	return h.write(ctx, p.ChannelID, func(t *timeline) error {
		final, err := t.current.Final(p)
		if err := protocol.First(t.current.CheckOwner(call.Account), err, h.checkClock(p.UpdatedAt)); err != nil {
			return err
		}
		if err := final.Verify(h.Network, h.ID, call.Certificate); err != nil {
			return err
		}
		return protocol.First(
			t.install(call, final),
			owned.PutUntil(t.tx, ownerPrefix(call.Account)+string(t.id), protocol.None{}, h.deadline(t.now)))
	}, ownerScope(call.Account))
}

func (h *Service) resolve(ctx context.Context, _ *api.Call, p channel.ResolveParams) (channel.Resolved, error) {
	return core.View(ctx, h.Store, func(r relaystore.Reader) (channel.Resolved, error) {
		s, err := findChannel(r, p.ChannelID)
		if err != nil {
			return channel.Resolved{}, err
		}
		if p.Revision != nil {
			s.Revision = *p.Revision
		}
		resolved, found, err := revisions.Get(r, numbered(p.ChannelID, s.Revision))
		if err == nil && !found {
			err = protocol.Errorf(protocol.NotFound, "this relay does not have that revision")
		}
		return resolved, err
	})
}
