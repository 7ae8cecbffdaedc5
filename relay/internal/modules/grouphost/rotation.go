package grouphost

import (
	"context"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
)

// staging is a rotation being prepared. It is the present owner's, as a transfer deletes it, and
// is based on the present secret, as only its own commit replaces that.
type staging struct {
	Commitment protocol.Digest `json:"commitment"`
	ExpiresAt  int64           `json:"expires_at"`
}

var errStagingExpired = conflict("the prepared rotation has expired")

func (c *change) dropStaging() error {
	return protocol.First(stagings.Delete(c.tx, string(c.id)), deleteAll(c.tx, stagedBoxes, string(c.id)))
}

func (h *Service) prepareRotation(ctx context.Context, call *api.Call, p group.PrepareParams) (group.Prepared, error) {
	var result group.Prepared
	err := h.write(ctx, p.Group, func(c *change) error {
		s, err := c.state()
		if err := protocol.First(err, s.Permits(call.Account, group.Rotation{})); err != nil {
			return err
		}
		if p.Base != s.Commitment {
			return conflict("base_commitment is not the group's present one")
		}
		staged, _, err := stagings.Get(c.r, string(c.id))
		switch {
		case err != nil:
		case staged.ExpiresAt == 0 || staged.Commitment != p.Commitment:
			staged = staging{p.Commitment, c.now.Add(h.limits.stagingLife).Unix()}
			err = protocol.First(c.dropStaging(), stagings.Put(c.tx, string(c.id), staged))
		case c.now.Unix() >= staged.ExpiresAt:
			err = errStagingExpired
		}
		for account, box := range p.Boxes {
			_, in := s.Members[account]
			err = protocol.First(err,
				protocol.Require(in, "a box is for an account that is not a member"),
				stagedBoxes.Put(c.tx, key(c.id, account), box))
		}
		if err != nil {
			return err
		}
		all, err := c.r.Scan(string(stagedBoxes), under(c.id))
		result = group.Prepared{Prepared: int64(len(all)), ExpiresAt: staged.ExpiresAt}
		return err
	})
	return result, err
}

func (h *Service) commitRotation(ctx context.Context, call *api.Call, op group.Operation) error {
	return h.administer(ctx, call, group.MethodRotationCommit, op, func(c *change, st step) error {
		rotation := op.Action.(group.Rotation)
		next, err := c.commit(st)
		if err == nil && rotation.OwnerKey != nil {
			err = protocol.First(group.CheckKey(*rotation.OwnerKey), c.dropRecoveries(next, next.Owner))
		}
		if err != nil {
			return err
		}
		switch staged, found, err := stagings.Get(c.r, string(c.id)); {
		case err != nil:
			return err
		case !found || staged.Commitment != rotation.Commitment:
			return conflict("no rotation to that secret has been prepared")
		case c.now.Unix() >= staged.ExpiresAt:
			return errStagingExpired
		}
		for account := range next.Members {
			if err := c.activateBox(next, account); err != nil {
				return err
			}
		}
		return c.dropStaging()
	})
}

func (c *change) activateBox(s group.State, account protocol.AccountID) error {
	box, found, err := stagedBoxes.Get(c.r, key(c.id, account))
	if err == nil && !found {
		err = conflict("the prepared rotation has no box for some member")
	}
	if err != nil {
		return err
	}
	m, err := c.member(account)
	if err != nil {
		return err
	}
	return c.setBox(s, account, m, box)
}
