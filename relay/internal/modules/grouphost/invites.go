package grouphost

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
)

// inviteMemory is how long after an invite's expiry its holders are still told how it ended.
const inviteMemory = 30 * 24 * time.Hour

// inviteEnd says why an invite does not work, once it is gone from the invites.
type inviteEnd struct {
	Inviter protocol.AccountID `json:"inviter"`
	Invitee protocol.AccountID `json:"invitee,omitzero"`
	Reason  protocol.Reason    `json:"reason"`
}

var inviteRefusals = map[protocol.Reason]string{
	group.ReasonInviteUnknown: "the group has no such invite for this account",
	group.ReasonInviteExpired: "the invite has expired",
	group.ReasonInviteRevoked: "the invite has been revoked",
	group.ReasonInviteUsed:    "the invite has been used up",
}

var errNoInvite = protocol.Errorf(protocol.NotFound, "the group has no such invite, or it no longer works")

// usableInvite returns an invite with which account may apply now.
func (v view) usableInvite(id group.InviteID, account protocol.AccountID) (group.InviteStatus, error) {
	status, live, err := invites.Get(v.r, key(v.id, id))
	if err != nil || live && (status.Invite.Invitee == "" || status.Invite.Invitee == account) {
		return status, err
	}
	end, known, err := inviteEnds.Get(v.r, key(v.id, id))
	if err != nil {
		return status, err
	}
	if !known || end.Invitee != "" && end.Invitee != account {
		end.Reason = group.ReasonInviteUnknown
	}
	return status, protocol.Errorf(protocol.Forbidden, "%s", inviteRefusals[end.Reason]).Because(end.Reason)
}

func (c *change) putInvite(status group.InviteStatus) error {
	return invites.PutUntil(c.tx, key(c.id, status.Invite.ID), status, time.Unix(status.Invite.ExpiresAt, 0))
}

func (c *change) putInviteEnd(i group.Invite, reason protocol.Reason) error {
	return inviteEnds.PutUntil(c.tx, key(c.id, i.ID), inviteEnd{i.Inviter, i.Invitee, reason}, time.Unix(i.ExpiresAt, 0).Add(inviteMemory))
}

// endInvite stops an invite early, and with it the applications that rest on it.
func (c *change) endInvite(s group.State, i group.Invite, reason protocol.Reason) error {
	return protocol.First(invites.Delete(c.tx, key(c.id, i.ID)), c.putInviteEnd(i, reason), c.tellApplicants(s, i.ID))
}

func (h *Service) createInvite(ctx context.Context, call *api.Call, invite group.Invite) error {
	if life := int64(h.limits.inviteLife / time.Second); invite.ExpiresAt-invite.CreatedAt > life {
		return protocol.Errorf(protocol.BadRequest, "an invite on this relay lasts at most %d days", life/(24*60*60))
	}
	if err := protocol.First(
		invite.Verify(h.Network, call.Certificate),
		checkServable(call, invite.JSON(), maxPendingSize),
		h.CheckClock(invite.CreatedAt),
		protocol.Require(h.Now().Unix() < invite.ExpiresAt, "the invite has expired already"),
	); err != nil {
		return err
	}
	return h.write(ctx, invite.Group, func(c *change) error {
		s, role, err := c.stateFor(call.Account)
		if err == nil && !s.Policy.Allows(role, invite.Invitee != "") {
			err = group.Denied("the group's settings do not let ordinary members make this kind of invite")
		}
		if err := protocol.First(err, c.checkOpen()); err != nil {
			return err
		}
		if _, taken, err := inviteEnds.Get(c.r, key(c.id, invite.ID)); err != nil || taken {
			return protocol.First(err, conflict("the group has an invite with this ID already"))
		}
		return protocol.First(
			c.checkInviteQuota(call.Account, role),
			c.putInvite(group.InviteStatus{Invite: invite, Signer: call.Certificate}),
			c.putInviteEnd(invite, group.ReasonInviteExpired),
		)
	})
}

func (v view) checkInviteQuota(inviter protocol.AccountID, role group.Role) error {
	all, err := invites.Scan(v.r, under(v.id))
	own := 0
	for _, status := range all {
		if status.Value.Invite.Inviter == inviter {
			own++
		}
	}
	switch {
	case len(all) >= v.limits.invites:
		return overQuota("working invites to one group", int64(v.limits.invites))
	case own >= v.limits.memberInvites && !role.Manages():
		return overQuota("working invites by one member", int64(v.limits.memberInvites))
	}
	return err
}

func (h *Service) resolveInvite(ctx context.Context, call *api.Call, p group.InviteParams) (group.InviteStatus, error) {
	return read(ctx, h, p.Group, func(v view) (group.InviteStatus, error) {
		_, role, err := v.stateFor(call.Account)
		if err != nil {
			return group.InviteStatus{}, err
		}
		status, live, err := invites.Get(v.r, key(v.id, p.Invite))
		switch {
		case err != nil:
		case !live:
			err = errNoInvite
		case !role.Manages() && status.Invite.Inviter != call.Account:
			err = group.Denied("an ordinary member sees only its own invites")
		}
		return status, err
	})
}

func (h *Service) listInvites(ctx context.Context, call *api.Call, p group.ListParams) (group.InviteList, error) {
	return read(ctx, h, p.Group, func(v view) (list group.InviteList, err error) {
		_, role, err := v.stateFor(call.Account)
		if err != nil {
			return list, err
		}
		l := listing[group.InviteStatus]{invites, call.Account, reachOwn, func(r reach, status group.InviteStatus) (bool, error) {
			return r == reachAll || status.Invite.Inviter == call.Account, nil
		}}
		if role.Manages() {
			l.reach = reachAll
		}
		found, next, err := l.page(v, p)
		listed := map[protocol.DeviceID]bool{}
		for _, status := range found {
			signer := status.Signer.ID(h.Network)
			list.Invites = append(list.Invites, group.ListedInvite{Invite: status.Invite, Signer: signer, Uses: status.Uses})
			if !listed[signer] {
				list.Certificates, listed[signer] = append(list.Certificates, status.Signer), true
			}
		}
		list.Next = next
		return list, err
	})
}

func (h *Service) revokeInvite(ctx context.Context, call *api.Call, p group.InviteParams) error {
	return h.write(ctx, p.Group, func(c *change) error {
		s, role, err := c.stateFor(call.Account)
		if err != nil {
			return err
		}
		switch end, known, err := inviteEnds.Get(c.r, key(c.id, p.Invite)); {
		case err != nil:
			return err
		case !known:
			return errNoInvite
		case role != group.RoleOwner && end.Inviter != call.Account:
			return group.Denied("only the group's owner can revoke another member's invite")
		case c.Closed:
			return group.ErrClosed
		case end.Reason == group.ReasonInviteRevoked:
			return conflict("the invite has been revoked already").Because(end.Reason)
		}
		status, live, err := invites.Get(c.r, key(c.id, p.Invite))
		if err != nil || !live {
			return protocol.First(err, errNoInvite)
		}
		return c.endInvite(s, status.Invite, group.ReasonInviteRevoked)
	})
}
