package grouphost

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (h *Service) checkOperation(call *api.Call, method protocol.Method, op group.Operation) error {
	return protocol.First(
		protocol.Require(op.Action.Method() == method, "$type is not the one that "+method.Name+" takes"),
		op.Verify(h.Network, call.Certificate),
		checkServable(call, op.JSON(), maxEventSize),
	)
}

func (h *Service) checkCapacity(capacity int64) error {
	if capacity > h.limits.members {
		return protocol.Errorf(protocol.BadRequest, "a group on this relay has at most %d members", h.limits.members)
	}
	return nil
}

func (h *Service) create(ctx context.Context, call *api.Call, p group.CreateParams) error {
	if err := h.checkOperation(call, group.MethodCreate, p.Create); err != nil {
		return err
	}
	id := p.Create.Group
	s, _, err := group.State{ID: id, Host: h.ID}.Next(h.Network, call.Account, p.Create, 0)
	if err := protocol.First(err, h.checkCapacity(s.Capacity), group.CheckKey(s.Members[call.Account].Key)); err != nil {
		return err
	}
	return h.Store.Update(ctx, []string{scope(id), scope(call.Account)}, func(tx relaystore.Tx) error {
		v, err := h.open(tx, id)
		if !errors.Is(err, errNoGroup) {
			return protocol.First(err, conflict("the group exists already"))
		}
		own, err := tx.Scan(string(created), under(call.Account))
		if err := protocol.First(err, h.accounts.MayCreate(tx, call.Account)); err != nil {
			return err
		}
		if len(own) >= h.limits.groups {
			return overQuota("open groups made by one account", int64(h.limits.groups))
		}
		c := &change{v, tx}
		c.Creator = call.Account
		return protocol.First(
			c.newSecret(),
			c.record(call, p.Create.JSON()),
			c.enrol(s, call.Account, call.Device, p.Box),
			states.Put(tx, string(id), s),
			created.Put(tx, key(call.Account, id), id),
			headers.Put(tx, string(id), c.header),
		)
	})
}

// record appends an administration event.
func (c *change) record(call *api.Call, payload protocol.Doc) error {
	c.ChainBytes += int64(len(payload))
	_, err := c.append(call, payload, time.Time{})
	return err
}

// step is an operation that is authorised, and follows the chain's head.
type step struct {
	call   *api.Call
	op     group.Operation
	before group.State
}

// administer checks an operation's signature, its signer's role and its place in the chain. Then it
// runs fn, which checks what only the host knows and calls [change.commit].
func (h *Service) administer(ctx context.Context, call *api.Call, method protocol.Method, op group.Operation, fn func(*change, step) error) error {
	if err := h.checkOperation(call, method, op); err != nil {
		return err
	}
	return h.write(ctx, op.Group, func(c *change) error {
		s, err := c.state()
		if err := protocol.First(err, s.Authorize(call.Account, op)); err != nil {
			return err
		}
		// However long the chain is, it stays possible to get out.
		if method != group.MethodLeave && method != group.MethodClose && c.ChainBytes+int64(len(op.JSON())) > h.limits.chainBytes {
			return overQuota("bytes of one group's administration events", h.limits.chainBytes)
		}
		if err := c.awaitReplays(s); err != nil {
			return err
		}
		c.Restored = false
		return fn(c, step{call, op, s})
	})
}

// commit makes a step the group's next event, with all that follows for any who are removed.
func (c *change) commit(st step) (group.State, error) {
	head, err := c.r.Head(c.timeline())
	if err != nil {
		return group.State{}, err
	}
	next, effect, err := st.before.Next(c.Network, st.call.Account, st.op, head+1)
	if err == nil && effect.NewEpoch {
		err = c.nextEpoch()
	}
	if err != nil {
		return group.State{}, err
	}
	if len(effect.Removed) > 0 {
		api.Unsubscribe(c.tx, c.topic(), effect.Removed...)
	}
	for _, account := range effect.Removed {
		c.notifyAccess(account)
		err = protocol.First(err,
			c.dropKeys(account),
			members.Delete(c.tx, key(c.id, account)),
			wakeRequests.Delete(c.tx, key(c.id, account)),
			memberships.Delete(c.tx, key(account, c.id)))
	}
	next.Epoch, c.Closed = c.Epoch, next.Closed
	return next, protocol.First(err,
		c.dropRecoveries(st.before, effect.Removed...),
		states.Put(c.tx, string(c.id), next),
		c.record(st.call, st.op.JSON()))
}

// applyPlain carries out the operations that come with no key material.
func (c *change) applyPlain(st step) error {
	next, err := c.commit(st)
	if err != nil {
		return err
	}
	switch action := st.op.Action.(type) {
	case group.Update:
		if next.Capacity > st.before.Capacity {
			return c.checkCapacity(next.Capacity)
		}
	case group.Ban:
		if len(next.Bans) > max(c.limits.bans, len(st.before.Bans)) {
			return protocol.Errorf(protocol.StateConflict, "a group on this relay has at most %d bans", c.limits.bans)
		}
		return c.dropApplications(next, action.Accounts...)
	case group.Transfer:
		return c.dropStaging()
	case group.Close:
		return protocol.First(c.dropStaging(), created.Delete(c.tx, key(c.Creator, c.id)), c.tellApplicants(next, ""))
	}
	return nil
}

var errOldSecret = conflict("the boxes are not for the group's present secret")
