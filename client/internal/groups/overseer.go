package groups

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Overseer ties some groups to others, as a team does its rooms.
type Overseer interface {
	// Look completes the summary of a group's chat.
	Look(*profile.Tx, *Group, *history.Look)
	// Changed is told that a group's roster, or the user's place in it, has changed.
	Changed(*profile.Tx, *Group)
	// Hold says why nothing may be sealed for a group now, or returns "".
	Hold(context.Context, Group) (string, error)
	// Screen returns what decides on the applications that have just been listed, or nil to leave
	// them all to the user. It runs in the group's turn, so it may visit only other groups.
	Screen(context.Context, Group) (func(protocol.AccountID, group.Invite) Verdict, error)
	// Answers is told before the user is asked whether to follow an account's pointer. If it reports
	// true the user is not asked, and it sees to [Mover.Answer] itself.
	Answers(*profile.Tx, *Group, protocol.AccountID) bool
}

// Verdict is what an [Overseer] decides on an application.
type Verdict int

// The verdicts.
const (
	AskUser Verdict = iota
	LetIn
	TurnDown
)

// screen has the overseer decide on applications, and rejects those that it turns down.
func screen(ctx context.Context, v *visit, g Group, found []petition) ([]petition, error) {
	if len(found) == 0 {
		return nil, nil
	}
	decide, err := v.overseer.Screen(ctx, g)
	if err != nil {
		return nil, err
	}
	var kept []petition
	for _, p := range found {
		if decide != nil {
			p.verdict = decide(p.Account, p.invite)
		}
		if p.verdict == AskUser {
			p.verdict = g.verdictAfterMove(p)
		}
		if p.verdict != TurnDown {
			kept = append(kept, p)
			continue
		}
		// One at a time, as a host refuses the whole of a list if somebody else has answered one.
		err := send(ctx, v.conn, group.MethodApplicationReject, group.RejectParams{Group: v.wire, Accounts: []protocol.AccountID{p.Account}})
		if err != nil && protocol.CodeOf(err) != protocol.NotFound {
			return nil, err
		}
	}
	return kept, nil
}

func (p petition) isLetIn() bool { return p.verdict == LetIn }

// letIn approves together those whom the overseer lets in, and returns the petitions that are left
// to the user. They include those for whom the group has no room.
func letIn(ctx context.Context, v *visit, found []petition) (rest []petition, err error) {
	const most = 200
	if !slices.ContainsFunc(found, petition.isLetIn) {
		return found, nil
	}
	listed, tried := found, false
	err = v.administer(ctx, func(ctx context.Context, g Group) (_ group.Action, _ group.Boxes, err error) {
		if tried { // another administrator may have been quicker
			listed, err = v.petitions(ctx, g)
		}
		tried, rest = true, nil
		secret, have := protocol.Key32{}, false
		err = protocol.First(err, v.Store.View(func(tx *profile.Tx) error {
			secret, have = clientSecret(tx, v.id, g.Chain.Commitment)
			return nil
		}))
		if err != nil {
			return nil, nil, err
		}
		var approval group.Approval
		boxes := group.Boxes{}
		for _, p := range listed {
			_, in := g.Chain.Members[p.Account]
			switch {
			case !p.isLetIn() || !in && int64(len(g.Chain.Members)+len(boxes)) >= g.Chain.Capacity:
				rest = append(rest, p)
			case !in && !g.Chain.Bans[p.Account] && have && len(boxes) < most: // an approval has the list read again
				approval.Members = append(approval.Members, p.Passed())
				boxes[p.Account], err = group.ClientBox{Group: v.wire, Account: p.Account, Key: p.Key, Commitment: g.Chain.Commitment}.Seal(v.Network, rand.Reader, secret)
			}
			if err != nil {
				return nil, nil, err
			}
		}
		if len(boxes) == 0 {
			return nil, nil, nil
		}
		return approval, boxes, nil
	})
	// An applicant's second device may have replaced the application since it was listed.
	if code := protocol.CodeOf(err); code == protocol.StateConflict || code == protocol.NotFound {
		err = fault.New(fault.Unfinished, "an application changed while it was being approved")
	}
	return rest, err
}
