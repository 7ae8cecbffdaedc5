package grouphost

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
)

// recovery is a member's request for a new key. The sweep removes it some time after its expiry.
type recovery struct {
	group.ListedRecovery
	Timer int64 `json:"timer"`
}

var errNoRecovery = protocol.Errorf(protocol.NotFound, "that member has no key recovery waiting")

// pendingRecovery returns an account's request, or errNoRecovery.
func (v view) pendingRecovery(account protocol.AccountID) (recovery, error) {
	r, _, err := recoveries.Get(v.r, key(v.id, account))
	if err == nil && v.now.Unix() >= r.ExpiresAt {
		err = errNoRecovery
	}
	return r, err
}

// notifyRecoveries tells those who, by their roles in s, see the requests of these accounts.
func (c *change) notifyRecoveries(s group.State, accounts ...protocol.AccountID) {
	audience := append([]protocol.AccountID{s.Owner}, accounts...)
	for _, account := range accounts {
		if s.Members[account].Role != group.RoleMember {
			continue
		}
		for other, m := range s.Members {
			if m.Role == group.RoleAdmin {
				audience = append(audience, other)
			}
		}
		break
	}
	c.notify(group.NotifyRecoveries, audience)
}

// dropRecoveries deletes those of these accounts' requests that exist.
func (c *change) dropRecoveries(s group.State, accounts ...protocol.AccountID) error {
	var dropped []protocol.AccountID
	for _, account := range accounts {
		r, found, err := recoveries.Get(c.r, key(c.id, account))
		if found {
			dropped = append(dropped, account)
			err = protocol.First(recoveries.Delete(c.tx, key(c.id, account)), c.tx.Remove(c.timers(), r.Timer))
		}
		if err != nil {
			return err
		}
	}
	if dropped != nil {
		c.notifyRecoveries(s, dropped...)
	}
	return nil
}

func (h *Service) submitRecovery(ctx context.Context, call *api.Call, request group.Recovery) (group.Period, error) {
	if err := protocol.First(request.Verify(h.Network, call.Certificate), checkServable(call, request.JSON(), maxPendingSize)); err != nil {
		return group.Period{}, err
	}
	var r recovery
	err := h.write(ctx, request.Group, func(c *change) error {
		s, _, err := c.stateFor(call.Account)
		isNew := protocol.Require(request.Key != s.Members[call.Account].Key, "the new member key is the one in use")
		if err := protocol.First(err, c.checkOpen(), isNew); err != nil {
			return err
		}
		var replacing bool
		r, replacing, err = recoveries.Get(c.r, key(c.id, call.Account))
		if err != nil {
			return err
		}
		if c.now.Unix() < r.ExpiresAt && r.Request.JSON().Equal(request.JSON()) {
			return nil
		}
		if replacing {
			if err := c.tx.Remove(c.timers(), r.Timer); err != nil {
				return err
			}
		}
		period := group.Period{AcceptedAt: c.now.Unix(), ExpiresAt: c.now.Add(h.limits.recoveryLife).Unix()}
		r.ListedRecovery = group.ListedRecovery{Request: request, Signer: call.Certificate, Period: period}
		r.Timer, err = c.startTimer(call.Account, time.Unix(period.ExpiresAt, 0))
		if err != nil {
			return err
		}
		c.notifyRecoveries(s, call.Account)
		return recoveries.Put(c.tx, key(c.id, call.Account), r)
	})
	return r.Period, err
}

func (h *Service) listRecoveries(ctx context.Context, call *api.Call, p group.ListParams) (group.RecoveryList, error) {
	return read(ctx, h, p.Group, func(v view) (group.RecoveryList, error) { return v.recoveryList(call.Account, p) })
}

func (v view) recoveryList(caller protocol.AccountID, p group.ListParams) (list group.RecoveryList, _ error) {
	s, role, err := v.stateFor(caller)
	if err != nil {
		return list, err
	}
	reaches := map[group.Role]reach{group.RoleOwner: reachAll, group.RoleAdmin: reachOrdinary, group.RoleMember: reachOwn}
	found, next, err := listing[recovery]{recoveries, caller, reaches[role], func(r reach, item recovery) (bool, error) {
		account := item.Request.Account
		seen := r == reachAll || account == caller || r == reachOrdinary && s.Members[account].Role == group.RoleMember
		return seen && v.now.Unix() < item.ExpiresAt, nil
	}}.page(v, p)
	for _, r := range found {
		list.Requests = append(list.Requests, r.ListedRecovery)
	}
	list.Next = next
	return list, err
}

func (h *Service) approveRecoveries(ctx context.Context, call *api.Call, p group.ApproveParams) error {
	return h.administer(ctx, call, group.MethodRecoveryApprove, p.Approval, func(c *change, st step) error {
		if p.Commitment != st.before.Commitment {
			return errOldSecret
		}
		devices := map[protocol.AccountID]protocol.DeviceID{}
		for _, m := range p.Members() {
			r, err := c.pendingRecovery(m.Account)
			if err != nil {
				return err
			}
			if r.Request.Key != m.Key {
				return conflict("the request has been replaced by one with another key")
			}
			devices[m.Account] = r.Signer.ID(h.Network)
		}
		next, err := c.commit(st)
		if err != nil {
			return err
		}
		for account, first := range devices {
			err = protocol.First(err, c.enrol(next, account, first, p.Boxes[account]), c.dropRecoveries(next, account))
		}
		return err
	})
}

func (h *Service) rejectRecoveries(ctx context.Context, call *api.Call, p group.RejectParams) error {
	return h.write(ctx, p.Group, func(c *change) error {
		s, role, err := c.stateFor(call.Account)
		for _, account := range p.Accounts {
			// Permission comes first, or the answer would show who has asked.
			target, in := s.Members[account]
			if err == nil && account != call.Account && !role.Oversees(target.Role) && (in || !role.Manages()) {
				err = group.Denied("the caller's role does not allow rejecting that member's key recovery")
			}
		}
		if err := protocol.First(err, c.checkOpen()); err != nil {
			return err
		}
		for _, account := range p.Accounts {
			if _, err := c.pendingRecovery(account); err != nil {
				return err
			}
		}
		return c.dropRecoveries(s, p.Accounts...)
	})
}
