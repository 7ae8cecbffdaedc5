package grouphost

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
)

// replay lets the members' signed record win over a host that has lost its end. The lost operations
// become new events, so a member that never saw them reads them like any others.
func (h *Service) replay(ctx context.Context, call *api.Call, p group.ReplayParams) (result group.Replayed, _ error) {
	err := h.write(ctx, p.Group, func(c *change) error {
		before, err := c.state()
		if err != nil {
			return err
		}
		var lost []group.SignedOperation
		if i := slices.IndexFunc(p.Operations, func(s group.SignedOperation) bool {
			return s.Operation.Prev != nil && *s.Operation.Prev == before.Head
		}); i >= 0 {
			lost = p.Operations[i:]
		}
		if p.Beyond != nil && *p.Beyond > c.Leap {
			if err := c.leapNow(); err != nil {
				return err
			}
		}
		after := before
		for _, s := range lost {
			after, err = c.redo(after, s)
			if err != nil {
				return err
			}
		}
		if _, err := after.Member(call.Account); err != nil {
			return err
		}
		result.Leap = c.Leap
		if len(lost) > 0 {
			if err := c.restoreBoxes(before, after, p.Boxes); err != nil {
				return err
			}
		}
		m, err := c.member(call.Account)
		if err != nil || m.Replayed == c.Leap {
			return err
		}
		m.Replayed = c.Leap
		return members.Put(c.tx, key(c.id, call.Account), m)
	})
	return result, err
}

// replayGrace outlasts the longest back-off of a client, twice over.
const replayGrace = 30 * time.Second

// awaitReplays gives members who are online the time to bring back what a restored host has lost. A
// new operation ahead of that would fork the chain.
func (c *change) awaitReplays(s group.State) error {
	since := c.started
	if c.embedded { // which may never run for so long
		since = time.UnixMicro(c.Leap)
	}
	if waited := c.now.Sub(since); !c.Restored || waited < 0 || waited > replayGrace {
		return nil
	}
	for account := range s.Members {
		m, _, err := members.Get(c.r, key(c.id, account))
		if err != nil {
			return err
		}
		if m.Replayed != c.Leap {
			return protocol.Errorf(protocol.TemporarilyUnavailable, "it has just been restored, and waits half a minute for the members' record of this group")
		}
	}
	return nil
}

// leapNow is for a host that was put back without being told. Each leap shows in the members' chats,
// so nobody can have many.
func (c *change) leapNow() error {
	now := c.now.UnixMicro()
	if now-c.Leap < time.Minute.Microseconds() || now <= c.Epoch {
		return protocol.Errorf(protocol.RateLimited, "this group has only just gone on from a later sequence")
	}
	return c.leapTo(now)
}

// redo commits a lost operation. Its device may have been removed since it signed, and whoever has
// that device can sign anything now. So that is taken on trust only just after the operator's restore.
func (c *change) redo(s group.State, lost group.SignedOperation) (group.State, error) {
	op, signer := lost.Operation, lost.Signer
	if err := protocol.First(signer.Verify(c.Network), op.Verify(c.Network, signer), s.Authorize(signer.Account, op)); err != nil {
		return s, err
	}
	var author api.Call
	author.Account, author.Device, author.Certificate = signer.Account, signer.ID(c.Network), signer
	if devices, _ := c.accounts.Devices(c.r, signer.Account); !c.Restored && devices[author.Device].Account == "" {
		return s, conflict("this relay cannot tell that the operation's device is still its account's")
	}
	if c.ChainBytes+int64(len(op.JSON())) > c.limits.chainBytes {
		return s, overQuota("bytes of one group's administration events", c.limits.chainBytes)
	}
	if err := protocol.First(checkServable(&author, op.JSON(), maxEventSize), c.applyPlain(step{&author, op, s})); err != nil {
		return s, err
	}
	return c.state()
}

// restoreBoxes starts an epoch in which every member has a box for the present secret.
func (c *change) restoreBoxes(before, after group.State, given group.Boxes) error {
	if err := c.rotate(); err != nil {
		return err
	}
	for account, now := range after.Members {
		m, found, err := members.Get(c.r, key(c.id, account))
		if err != nil {
			return err
		}
		if found && before.Members[account].Key == now.Key && before.Commitment == after.Commitment {
			continue
		}
		box, ok := given[account]
		if !found {
			m = member{Devices: map[protocol.DeviceID]device{}, Since: c.Leap}
		}
		if err := protocol.First(
			protocol.Require(ok, "a member has no box"), c.setBox(after, account, m, box),
			memberships.Put(c.tx, key(account, c.id), c.id), c.dropApplications(after, account),
		); err != nil {
			return err
		}
	}
	return nil
}
