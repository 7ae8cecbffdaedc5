package groups

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// MoveRequest is the kind of request that asks whether to follow a successor that the owner has not signed for.
const MoveRequest history.RequestKind = "group_move"

// dismissedMoves holds the successors that the user has declined to follow, by blinded group and then successor.
const dismissedMoves = profile.Table[bool]("group_dismissed_moves")

func moveRequestID(id group.ID) string { return history.DeriveID(string(id), string(MoveRequest)) }

// Offer takes a pointer that has come to the account. The caller has seen that it comes from the
// device that signed it, and that this device is one of its account's. An error means that nothing was stored.
func (mv *Mover) Offer(tx *profile.Tx, p group.Pointer) error {
	if err := p.Verify(mv.Network); err != nil {
		return err
	}
	for _, wire := range slices.Backward(append(slices.Clip(p.Former), p.Group)) {
		g, err := Get(tx, ChatOf(tx, wire))
		if err != nil {
			continue
		}
		signer := p.Signer.Account
		if !g.trusts(signer, mv.Account) && !g.Chain.Belonging(signer).Role.Manages() {
			return protocol.Errorf(protocol.Forbidden, "the pointer is not signed by the group's owner or an administrator")
		}
		_, err = mv.groups.change(tx, g.ID, func(u *update) {
			trusted := u.trusts(signer, u.me)
			stronger := u.Offered == nil || trusted || u.Offered.Signer.Account == signer
			dismissed := !trusted && dismissedMoves.Has(tx, within(tx, u.ID, string(p.Group)))
			if (u.Membership == Joined || u.Membership == Closed) && u.leadsOn(p) && stronger && !dismissed {
				repeated := u.Offered != nil && u.Offered.Group == p.Group && !trusted
				u.Offered, u.Asked = &p, u.Asked && repeated
				tx.OnCommit(mv.groups.movesDue.Fire)
			}
		})
		return err
	}
	return protocol.Errorf(protocol.NotFound, "the pointer is for no group of this account")
}

// trusts reports whether an account's pointer is followed unasked: the owner's, as far as the user knows.
func (g Group) trusts(signer, me protocol.AccountID) bool {
	if f := g.Following; f != nil && f.Pointer != nil && g.Chain.ID != g.Successor {
		return signer == me || signer == f.Pointer.Signer.Account
	}
	return signer == me || signer == g.Chain.Owner
}

// judge decides on an offered pointer. The old host is read first if it answers, as that may show
// another owner, or the last messages.
func (mv *Mover) judge(ctx context.Context, id group.ID) error {
	_, old, err := mv.readOld(ctx, id)
	if err != nil {
		return err
	}
	return mv.change(ctx, id, func(u *update) {
		switch p := u.Offered; {
		case p == nil:
		case !u.leadsOn(*p) || u.Membership != Joined && u.Membership != Closed:
			dropOffer(u)
		case u.trusts(p.Signer.Account, u.me):
			u.Membership, u.Ended = Joined, ""
			follow(u, *p)
		case u.Membership == Closed || !u.Chain.Belonging(p.Signer.Account).Role.Manages():
			dropOffer(u)
		default:
			ask(u, *p, old != nil)
		}
	})
}

func ask(u *update, p group.Pointer, hostAnswers bool) {
	signer, note := p.Signer.Account, "to "+hosted.Address(p.Host.Endpoint)+", without its owner"
	if hostAnswers {
		note += ", although its host still answers"
	}
	u.Asked = true
	if u.m.overseer.Answers(u.tx, &u.Group, signer) {
		return
	}
	history.PutRequest(u.tx, history.Request{
		ID: moveRequestID(u.ID), Kind: MoveRequest, Incoming: true, Account: signer, Name: contacts.NameOf(u.tx, signer, u.Known[signer]),
		Group: u.chat, GroupName: u.Name(), Note: note, At: u.now,
	})
}

func dropOffer(u *update) {
	if u.Offered != nil {
		history.DeleteRequest(u.tx, moveRequestID(u.ID))
	}
	u.Offered, u.Asked = nil, false
}

// Answer follows the pointer that a [MoveRequest] asks about, or drops it.
func (mv *Mover) Answer(ctx context.Context, id group.ID, accept bool) error {
	err := mv.change(ctx, id, func(u *update) {
		if accept && u.Offered != nil && u.leadsOn(*u.Offered) {
			follow(u, *u.Offered)
		}
		if !accept && u.Offered != nil {
			dismissedMoves.Put(u.tx, within(u.tx, u.ID, string(u.Offered.Group)), true)
		}
		dropOffer(u)
	})
	if err != nil || !accept {
		return err
	}
	return unfinished(mv.enter(ctx, id), "the new host has not been reached yet")
}

// Pointer returns a pointer to a group that has moved, with an invite that has at least half of its
// life left. Its signer must administer the group, and only the owner's is followed unasked.
func (mv *Mover) Pointer(ctx context.Context, id group.ID) (p group.Pointer, err error) {
	err = mv.groups.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err != nil {
			return err
		}
		if last := g.Pointer; last != nil && last.Group == v.wire && last.Signer.ID(mv.Network) == mv.DeviceID &&
			last.ExpiresAt-mv.Now().Unix() > inviteLife(v.conn)/2 {
			p = *last
			return nil
		}
		p, err = mv.point(ctx, v.conn, v.wire, g.Chain.Lineage)
		if err == nil {
			_, err = v.edit(id, func(u *update) { u.Pointer = &p })
		}
		return err
	})
	return p, err
}

func inviteLife(conn *session.Conn) int64 {
	return min(conn.Info.Limits.MaxGroupInviteTTL, 90*24*60*60)
}

// point makes an invite to a successor, and signs a pointer with it.
func (mv *Mover) point(ctx context.Context, conn *session.Conn, wire group.ID, lineage group.Lineage) (group.Pointer, error) {
	now := mv.Now().Unix()
	invite, err := group.InviteBody{
		ID: group.NewInviteID(), Group: wire, Inviter: mv.Account, CreatedAt: now, ExpiresAt: now + inviteLife(conn), RawMove: protocol.MustEncode(true),
	}.Sign(mv.Network, mv.Device)
	if err == nil {
		err = send(ctx, conn, group.MethodInviteCreate, invite)
	}
	if err != nil {
		return group.Pointer{}, err
	}
	return group.PointerBody{
		Group: wire, Lineage: lineage, Host: conn.Target().Hint(), Invite: invite.ID, ExpiresAt: invite.ExpiresAt, Signer: mv.Devices()[mv.DeviceID],
	}.Sign(mv.Network, mv.Device)
}

// PlainPointer returns what somebody on another client is told of a move: a sentence with a link.
func (mv *Mover) PlainPointer(name string, p group.Pointer) (string, error) {
	to, err := mv.link(name, p)
	return "The group " + name + " has moved to " + hosted.Address(p.Host.Endpoint) + ". Join it there with this link, which lets in only its members: " + to, err
}

// Link returns the link with which the members of a group that has moved get in at its new host.
func (mv *Mover) Link(ctx context.Context, id group.ID) (string, error) {
	g, err := mv.groups.get(id)
	if err == nil {
		err = g.usable()
	}
	switch {
	case err != nil:
		return "", err
	case g.Chain.Base == 0:
		return "", fault.New(fault.NotAllowed, "this group has not moved")
	case !g.Chain.Members[mv.Account].Role.Manages():
		return "", fault.New(fault.Refused, "only the group's owner or an administrator can give out the link to its new host")
	}
	p, err := mv.Pointer(ctx, id)
	if err != nil {
		return "", explain(err)
	}
	return mv.link(g.Name(), p)
}

// link makes the pointer's invite anew, as an applicant needs only its IDs.
func (mv *Mover) link(name string, p group.Pointer) (string, error) {
	invite, err := group.InviteBody{ID: p.Invite, Group: p.Group, Inviter: mv.Account, CreatedAt: min(mv.Now().Unix(), p.ExpiresAt-1), ExpiresAt: p.ExpiresAt}.
		Sign(mv.Network, mv.Device)
	to := link.Group{Relay: link.Relay{Network: mv.Network, RelayHint: p.Host}, Host: p.Host.Key.RelayID(), Invite: invite, Name: name}
	return to.String(), err
}
