package groups

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/groupratchet"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// maxTries bounds how often an operation is made anew because others got in first.
const maxTries = 12

// plan decides, from the group as it is now, what to do. It returns no action if nothing is left
// to do. boxes, if it has any, go with an approval.
type plan func(ctx context.Context, g Group) (action group.Action, boxes group.Boxes, err error)

// just plans one action, unless done says that its aim has been reached.
func just(action group.Action, done func(group.State) bool) plan {
	return func(_ context.Context, g Group) (group.Action, group.Boxes, error) {
		if done != nil && done(g.Chain) {
			return nil, nil, nil
		}
		return action, nil, nil
	}
}

// administer adds an operation to the chain. Nothing is sent twice unseen: after a conflict or a
// lost answer it reads the timeline, plans again and signs again.
func (v *visit) administer(ctx context.Context, next plan) error {
	g, err := v.current(ctx)
	for try := 1; err == nil; try++ {
		failure := v.attempt(ctx, g, next)
		if failure == nil {
			return nil
		}
		head, code := g.Chain.Head, protocol.CodeOf(failure)
		unanswered := code == "" && v.conn.Err() != nil
		if try == maxTries || !unanswered && !session.Lasting(failure) && fault.CodeOf(failure) != fault.NotFound {
			return failure
		}
		if unanswered {
			if err := v.reconnect(ctx, g, try); err != nil {
				return fault.New(fault.Unreachable, "the host did not answer, so it is not known whether it made the change: %s", session.Explain(err)).
					Try("look at the group once the host is back")
			}
		}
		// Another of the owner's devices may be rotating too, and have replaced this one's boxes.
		contended := code == protocol.StateConflict && g.rotationDue(v.Account) && try < 5 && wake.Sleep(ctx, wake.Backoff(try), nil)
		g, err = v.current(ctx)
		if err == nil && !unanswered && !contended && g.Chain.Head == head {
			return failure
		}
	}
	return err
}

func (v *visit) reconnect(ctx context.Context, g Group, try int) error {
	if !wake.Sleep(ctx, wake.Backoff(min(try, 3)), nil) {
		return ctx.Err()
	}
	conn, err := v.connectNow(ctx, g.Host)
	if err == nil {
		v.conn = conn
	}
	return err
}

// attempt plans, checks, signs and sends one operation, and reads it back.
func (v *visit) attempt(ctx context.Context, g Group, next plan) error {
	self := v.Self
	action, boxes, err := next(ctx, g)
	if err != nil || action == nil {
		return err
	}
	action, err = v.Keeper.vouch(g, action)
	if err != nil {
		return err
	}
	op, err := g.Chain.Sign(self.Network, self.Device, action)
	if err != nil {
		return broken(err)
	}
	after, _, err := g.Chain.Next(self.Network, self.Account, op, g.Next)
	if err != nil {
		return broken(err)
	}
	params := op.JSON()
	if boxes != nil {
		params = protocol.MustEncode(group.ApproveParams{Approval: op, Commitment: g.Chain.Commitment, Boxes: boxes})
	}
	if err := v.call(action.Method(), func() error { return send(ctx, v.conn, action.Method(), params) }); err != nil {
		return err
	}
	_, err = v.edit(v.id, func(u *update) {
		if _, left := action.(group.Leave); left {
			u.end(Left, youLeft)
		} else {
			u.Promised = &after.Head
		}
	})
	if err != nil {
		return err
	}
	g, err = v.readToEnd(ctx)
	if g.Paused != "" {
		return err
	}
	if after.Closed && g.Membership != Closed { // a host need not show a closed group
		_, err = v.edit(v.id, func(u *update) { u.end(Closed, groupClosed) })
		return err
	}
	if err == nil { // a newcomer's key, or a new one, leaves before the process can exit
		_, _ = v.Keeper.keep(ctx, v, groupratchet.Patient) // or after the nudge
	}
	v.watcher.Nudge(string(v.id)) // the change is made; if it could not be read back, it will be
	return nil
}

// call runs the hook around a request.
func (m *Groups) call(method protocol.Method, request func() error) error {
	if m.beforeStep == nil {
		return request()
	}
	if err := m.beforeStep(method.Name); err != nil {
		return err
	}
	return protocol.First(request(), m.beforeStep(method.Name+"-done"))
}

// doDueWork does what the group, read to its end, is waiting for this device to do.
func (v *visit) doDueWork(ctx context.Context, g Group) error {
	switch {
	case g.Membership != Joined:
		return nil
	case g.Leaving:
		return v.leave(ctx)
	case g.rotationDue(v.Account):
		if err := v.administer(ctx, v.rotation); err != nil {
			return err
		}
	case g.KeyMissing && !g.KeyAsked && g.Chain.Owner != v.Account && !v.HasOtherDevices(): // so nobody has the key
		_, err := v.recoverKey(ctx, g)
		return err
	}
	g, err := v.replaceKey(ctx, g)
	if err == nil {
		g, err = expelAgain(ctx, v, g)
	}
	if err == nil {
		err = v.refreshRequests(ctx, g)
	}
	if err != nil || len(g.Chain.Awaited) == 0 || g.Chain.Owner != v.Account {
		return err
	}
	return restoreRoles(ctx, v)
}

// Verb is something that is done to one account.
type Verb string

// The verbs.
const (
	Approve  Verb = "approve"
	Reject   Verb = "reject"
	Remove   Verb = "remove"
	Ban      Verb = "ban"
	Unban    Verb = "unban"
	Promote  Verb = "promote"
	Demote   Verb = "demote"
	Transfer Verb = "transfer"
)

// action returns the operation by which the verb is done to an account, and the test that it has
// been. A verb that answers a request has none.
func (verb Verb) action(who protocol.AccountID) (_ group.Action, done func(group.State) bool) {
	only := []protocol.AccountID{who}
	has := func(role group.Role) func(group.State) bool {
		return func(s group.State) bool { return s.Members[who].Role == role && s.Belonging(who).Role == role }
	}
	switch verb {
	case Remove:
		return group.Removal{Accounts: only}, has("")
	case Ban:
		return group.Ban{Accounts: only}, func(s group.State) bool { return s.Bans[who] }
	case Unban:
		return group.Unban{Accounts: only}, func(s group.State) bool { return !s.Bans[who] }
	case Promote:
		return group.RoleUpdate{Account: who, Role: group.RoleAdmin}, has(group.RoleAdmin)
	case Demote:
		return group.RoleUpdate{Account: who, Role: group.RoleMember}, has(group.RoleMember)
	case Transfer:
		return group.Transfer{Account: who}, has(group.RoleOwner)
	}
	return nil, nil
}

// Manage does something to one account of a group.
func (m *Groups) Manage(ctx context.Context, id group.ID, verb Verb, who protocol.AccountID) error {
	if verb == Approve || verb == Reject {
		return m.visitNow(ctx, id, func(v *visit) error { return v.decide(ctx, who, verb == Approve) })
	}
	action, done := verb.action(who)
	if action == nil {
		return fault.New(fault.BadInput, "%q is not something that can be done to a member", verb)
	}
	return m.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err == nil {
			err = broken(g.Chain.Permits(m.Account, action))
		}
		if _, known := g.Known[who]; err == nil && verb == Remove && !known {
			err = fault.New(fault.NotFound, "that account is not a member of the group")
		}
		// The next owner may be away for long.
		if err == nil && verb == Transfer {
			err = v.administer(ctx, v.rotation)
		}
		if absent := slices.Contains(g.Chain.Absent(), who); err == nil && absent && verb == Remove {
			err = removeAbsent(ctx, v, who)
		} else if err == nil && absent && verb != Ban {
			err = fault.New(fault.NotAllowed, "they have yet to follow the group to its new host")
		}
		if err == nil {
			err = v.administer(ctx, just(action, done))
		}
		if err != nil || verb != Remove && verb != Ban {
			return err
		}
		g, err = v.readToEnd(ctx)
		if err == nil {
			err = v.doDueWork(ctx, g)
		}
		return unfinished(err, "they are out, but the group's secret has not been replaced yet")
	})
}

// End closes a group for good.
func (m *Groups) End(ctx context.Context, id group.ID) error {
	err := m.visitNow(ctx, id, func(v *visit) error { return (tokens{v}).closeWithLinks(ctx) })
	if g, _ := m.get(id); g.Membership == Closed && g.Chain.Owner == m.Account {
		return nil // also if it was the answer that was lost
	}
	return err
}
