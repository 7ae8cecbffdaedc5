package groups

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Rejoin applies to the successor of a stored group that has moved without the user, so that it stays one chat.
// A member is left to follow a pointer.
func (a Agent) Rejoin(ctx context.Context, id group.ID, host session.Target, base int64, invite group.InviteBody) error {
	m, private := a.groups, group.NewSecret()
	application, err := m.Keeper.sign(id, group.ApplicationBody{Enrolment: m.enrolment(private), Group: invite.Group, Invite: invite.ID})
	if err != nil {
		return err
	}
	conn, err := m.connect(ctx, host)
	if err != nil {
		return explain(err)
	}
	err = m.inTurn(ctx, id, nil, func(v *visit) error {
		_, err := v.edit(id, func(u *update) {
			if u.Membership == Joined || base <= max(u.Base, u.Chain.Sequence) {
				return
			}
			switchTo(u, invite.Group, base, conn.Target())
			u.addKey(private)
			u.Following, u.Membership, u.Ended, u.Leaving = nil, Pending, "", false
			u.Opening, u.AppliedUntil = &opening{group.MethodApplicationSubmit, application.JSON()}, invite.ExpiresAt
		})
		return err
	})
	if err != nil {
		return err
	}
	g, err := a.Read(ctx, id)
	if err == nil && g.Membership == Rejected {
		return fault.New(fault.Refused, "%s", g.Ended)
	}
	return err
}

// WithdrawQuestion takes a group's [MoveRequest] from the user. Its pointer waits for [Mover.Answer].
func WithdrawQuestion(tx *profile.Tx, id group.ID) { history.DeleteRequest(tx, moveRequestID(id)) }
