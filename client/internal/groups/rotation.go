package groups

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// boxBatch keeps a request well under a megabyte.
const boxBatch = 1000

// rotationDue reports whether me is the owner, and has the client secret to replace.
func (g Group) rotationDue(me protocol.AccountID) bool {
	return g.Chain.Owner == me && (g.Exposed || g.Rotating || g.Rekeying)
}

// rotation is the plan that replaces the client secret, if that is due.
//
// Every try makes a new secret and seals it to the members of one verified state, and the commit
// names that state's head. So a secret that was sealed to someone who has gone since is never used.
// It is stored first, as a host that goes back may lose the owner's own box before that was fetched.
func (v *visit) rotation(ctx context.Context, g Group) (group.Action, group.Boxes, error) {
	self := v.Self
	if !g.rotationDue(self.Account) {
		return nil, nil, nil
	}
	secret, keys := group.NewSecret(), map[protocol.AccountID]protocol.Key32{}
	rotation := group.Rotation{Commitment: group.Commit(self.Network, v.wire, secret)}
	for account, member := range g.Chain.Members {
		keys[account] = member.Key
	}
	if _, err := v.edit(v.id, func(u *update) {
		clientSecrets.Put(u.tx, within(u.tx, v.id, rotation.Commitment.String()), secret)
		if _, have := g.privateKey(keys[self.Account]); g.Rekeying || !have {
			rotation.OwnerKey = new(u.newKey())
			keys[self.Account] = *rotation.OwnerKey
		}
	}); err != nil {
		return nil, nil, err
	}
	for accounts := range slices.Chunk(slices.Sorted(maps.Keys(keys)), boxBatch) {
		params := group.PrepareParams{Group: v.wire, Base: g.Chain.Commitment, Commitment: rotation.Commitment, Boxes: group.Boxes{}}
		for _, account := range accounts {
			box, err := group.ClientBox{Group: v.wire, Account: account, Key: keys[account], Commitment: rotation.Commitment}.Seal(self.Network, rand.Reader, secret)
			if err != nil {
				return nil, nil, fault.New(fault.Refused, "the secret cannot be replaced, as the key of %s is unusable", account).Try("remove that member")
			}
			params.Boxes[account] = box
		}
		if err := v.call(group.MethodRotationPrepare, func() error {
			_, err := session.Call[group.Prepared](ctx, v.conn, group.MethodRotationPrepare, params)
			return err
		}); err != nil {
			return nil, nil, err
		}
	}
	return rotation, nil, nil
}

// Rotate replaces the client secret and the key chain of a group that the user owns.
func (m *Groups) Rotate(ctx context.Context, id group.ID) error {
	return m.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err == nil {
			err = broken(g.Chain.Permits(m.Account, group.Rotation{}))
		}
		if err != nil {
			return err
		}
		return v.rotate(ctx, func(u *update) {
			u.Rotating = true
			u.locks.Rotate()
		})
	})
}

// rotate stores the wish for a rotation, and then tries it.
func (v *visit) rotate(ctx context.Context, wish func(*update)) error {
	if _, err := v.edit(v.id, wish); err != nil {
		return err
	}
	defer v.watcher.Nudge(string(v.id))
	return unfinished(v.administer(ctx, v.rotation), "the group's secret has not been replaced yet")
}

// Recover gets the user a new member key.
func (m *Groups) Recover(ctx context.Context, id group.ID) (g Group, err error) {
	err = m.visitNow(ctx, id, func(v *visit) error {
		g, err = v.current(ctx)
		if err == nil {
			g, err = v.recoverKey(ctx, g)
		}
		return err
	})
	return g, err
}

func (v *visit) recoverKey(ctx context.Context, g Group) (Group, error) {
	self := v.Self
	// The owner needs nobody's approval, and could not seal a secret that it has lost: it makes a new one.
	if g.Chain.Owner == self.Account {
		if err := v.rotate(ctx, func(u *update) { u.Rekeying = true }); err != nil {
			return g, err
		}
		return v.get(v.id)
	}
	var key protocol.Key32
	if _, err := v.edit(v.id, func(u *update) {
		if u.Recovering != nil {
			key = *u.Recovering
		} else {
			key = u.newKey()
		}
	}); err != nil {
		return g, err
	}
	if _, err := v.submitRecovery(ctx, key); err != nil {
		return g, err
	}
	return v.edit(v.id, func(u *update) { u.Recovering, u.KeyAsked = &key, u.KeyMissing })
}

// submitRecovery asks the group's administrators for key to become the user's member key.
func (v *visit) submitRecovery(ctx context.Context, key protocol.Key32) (group.Period, error) {
	request, err := group.RecoveryBody{Enrolment: group.Enrolment{Account: v.Account, Key: key}, Group: v.wire}.Sign(v.Network, v.Device)
	if err != nil {
		return group.Period{}, err
	}
	return session.Call[group.Period](ctx, v.conn, group.MethodRecoverySubmit, request)
}
