package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// maxArrivals keeps an approval, with its boxes, far below the size of a request.
const maxArrivals = 100

// letsIn reports whether an application is to be approved unasked. A former member's is only if they left by choice.
func (g Group) letsIn(p petition) bool {
	_, former := g.Known[p.Account]
	return p.proven && g.powersOf(p.invite).Approve != nil && (!former || g.Leavers[p.Account])
}

// approveByLink approves the applications that need nobody's word, and returns the petitions that
// are left for the user. Those include any that cannot be approved, as in a full group.
func (v *visit) approveByLink(ctx context.Context, g Group, found []petition) ([]petition, error) {
	for slices.ContainsFunc(found, g.letsIn) {
		var usedUp []group.Invite
		failure := v.administer(ctx, func(ctx context.Context, g Group) (action group.Action, boxes group.Boxes, err error) {
			var batch []petition
			batch, usedUp, err = v.nextArrivals(ctx, g)
			if err != nil || len(batch) == 0 {
				return nil, nil, err
			}
			return v.arrivalOf(g, batch)
		})
		if failure != nil && !session.Lasting(failure) && !errors.Is(failure, errNoSecret) {
			return nil, failure
		}
		head := g.Chain.Head
		var err error
		g, err = v.edit(v.id, func(u *update) {
			if failure == nil {
				u.dropTokens(usedUp...)
			}
		})
		if err == nil {
			found, err = v.petitions(ctx, g)
		}
		if err != nil || g.Chain.Head == head {
			return found, err
		}
	}
	return found, nil
}

// nextArrivals returns the applicants for one approval: the earliest, by one inviter's links, for whom
// the links and the group have room. usedUp lists the invites whose last uses they take.
func (v *visit) nextArrivals(ctx context.Context, g Group) (batch []petition, usedUp []group.Invite, _ error) {
	found, err := v.applications(ctx, g)
	if err != nil {
		return nil, nil, err
	}
	slices.SortStableFunc(found, func(a, b petition) int { return cmp.Compare(a.at, b.at) })
	room, left := min(g.Chain.Capacity-int64(len(g.Chain.Members)), maxArrivals), map[group.InviteID]int64{}
	for _, p := range found {
		if !g.letsIn(p) || int64(len(batch)) >= room || len(batch) > 0 && batch[0].invite.Inviter != p.invite.Inviter {
			continue
		}
		id := p.invite.ID
		if _, asked := left[id]; !asked {
			status, err := session.Call[group.InviteStatus](ctx, v.conn, group.MethodInviteResolve, group.InviteParams{Group: v.wire, Invite: id})
			if err != nil {
				return nil, nil, err
			}
			left[id] = p.invite.Limit() - status.Uses
		}
		left[id]--
		if left[id] >= 0 {
			batch = append(batch, p)
		}
		if left[id] == 0 {
			usedUp = append(usedUp, p.invite)
		}
	}
	return batch, usedUp, nil
}

func (v *visit) arrivalOf(g Group, batch []petition) (group.Action, group.Boxes, error) {
	secret, err := v.secret(g.Chain.Commitment)
	if err != nil {
		return nil, nil, err
	}
	approval, boxes := group.Approval{RawArrival: batch[0].arrival(true)}, group.Boxes{}
	for _, p := range batch {
		approval.Members = append(approval.Members, p.Passed())
		boxes[p.Account], err = group.ClientBox{Group: v.wire, Account: p.Account, Key: p.Key, Commitment: g.Chain.Commitment}.Seal(v.Network, rand.Reader, secret)
		if err != nil {
			return nil, nil, err
		}
	}
	return approval, boxes, nil
}

// arrival returns what an approval says of the applicant's link, which is nothing if that has no powers.
func (p petition) arrival(unasked bool) protocol.Doc {
	if powers := p.invite.Powers(); powers.Admit == nil && powers.Approve == nil {
		return nil
	}
	return protocol.MustEncode(group.Arrival{Inviter: p.invite.Inviter, Unasked: unasked})
}

// describeArrival returns the chat's line for an approval that names a link, or "".
func describeArrival(u *update, step group.Step) string {
	approval, _ := step.Action.(group.Approval)
	arrival := approval.Arrival()
	if _, known := u.Known[arrival.Inviter]; !known {
		return ""
	}
	whose := u.called(arrival.Inviter) + "'s"
	if arrival.Inviter == u.me {
		whose = "your"
	}
	subject, did := group.AccountsOf(approval.Members), " joined"
	if !arrival.Unasked {
		subject, did = []protocol.AccountID{step.Sender.Account}, " let "+u.called(subject...)+" in,"
	}
	line := u.called(subject...) + did + " by " + whose + " link"
	if subject[0] == u.me {
		return sentence(line)
	}
	return line
}

// noteDepartures keeps what links depend on: who has left by choice, and whose tokens are to be ended.
func noteDepartures(u *update, before group.State, step group.Step) {
	switch action := step.Action.(type) {
	case group.Leave:
		if u.Leavers == nil {
			u.Leavers = map[protocol.AccountID]bool{}
		}
		u.Leavers[action.Account] = true
	case group.Ban:
		for _, account := range action.Accounts {
			delete(u.Leavers, account)
		}
	case group.Approval:
		for _, m := range action.Members {
			delete(u.Leavers, m.Account)
		}
	}
	if !u.Chain.Members[u.me].Role.Manages() {
		return
	}
	for _, account := range step.Removed {
		if u.Departed == nil {
			u.Departed = map[protocol.AccountID]group.Role{}
		}
		u.Departed[account] = before.Members[account].Role
	}
}
