package grouphost

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
)

// application is an account's request to join. If its invite ends early it is void, but stays
// until the invite would have expired, so that the applicant can be told why.
type application struct {
	group.ListedApplication
	Timer int64 `json:"timer"`
}

var (
	errPending       = protocol.Errorf(protocol.Forbidden, "this account's application has not been approved yet").Because(group.ReasonPending)
	errNoApplication = protocol.Errorf(protocol.NotFound, "that account has no application waiting")
)

// applicationState returns the refusal that tells an applicant where it stands: errPending while it can
// still be approved.
func (v view) applicationState(a application) error {
	if v.Closed {
		return protocol.Errorf(protocol.Forbidden, "the group is closed").Because(group.ReasonClosed)
	}
	_, err := v.usableInvite(a.Application.Invite, a.Application.Account)
	return protocol.First(err, errPending)
}

func (v view) isPending(a application) (bool, error) {
	err := v.applicationState(a)
	if protocol.CodeOf(err) == "" {
		return false, err
	}
	return errors.Is(err, errPending), nil
}

func (c *change) notifyManagers(s group.State) {
	var managers []protocol.AccountID
	for account, m := range s.Members {
		if m.Role.Manages() {
			managers = append(managers, account)
		}
	}
	c.notify(group.NotifyApplications, managers)
}

// dropApplications deletes those of these accounts' applications that exist, and tells all concerned.
func (c *change) dropApplications(s group.State, accounts ...protocol.AccountID) error {
	dropped := false
	for _, account := range accounts {
		a, found, err := applications.Get(c.r, key(c.id, account))
		if found {
			dropped = true
			c.notifyAccess(account)
			err = protocol.First(applications.Delete(c.tx, key(c.id, account)), c.tx.Remove(c.timers(), a.Timer))
		}
		if err != nil {
			return err
		}
	}
	if dropped {
		c.notifyManagers(s)
	}
	return nil
}

// tellApplicants announces that the applications made with an invite, or with "" all, are void.
func (c *change) tellApplicants(s group.State, invite group.InviteID) error {
	all, err := applications.Scan(c.r, under(c.id))
	told := false
	for _, a := range all {
		if invite == "" || a.Value.Application.Invite == invite {
			told = true
			c.notifyAccess(a.Value.Application.Account)
		}
	}
	if told {
		c.notifyManagers(s)
	}
	return err
}

func (h *Service) submitApplication(ctx context.Context, call *api.Call, request group.Application) error {
	if err := protocol.First(request.Verify(h.Network, call.Certificate), checkServable(call, request.JSON(), maxPendingSize)); err != nil {
		return err
	}
	return h.write(ctx, request.Group, func(c *change) error {
		s, _, err := c.stateFor(call.Account)
		if !errors.Is(err, group.ErrNotMember) {
			return protocol.First(err, conflict("this account is a member already").Because(group.ReasonMember))
		}
		status, err := c.usableInvite(request.Invite, call.Account)
		if err := protocol.First(err, c.checkOpen()); err != nil {
			return err
		}
		earlier, replacing, err := applications.Get(c.r, key(c.id, call.Account))
		switch {
		case err != nil || earlier.Application.JSON().Equal(request.JSON()):
			return err
		case replacing:
			err = c.tx.Remove(c.timers(), earlier.Timer)
		default:
			err = c.makeRoom(s)
		}
		if err != nil {
			return err
		}
		a := application{ListedApplication: group.ListedApplication{Application: request, Signer: call.Certificate, AcceptedAt: c.now.Unix()}}
		a.Timer, err = c.startTimer(call.Account, time.Unix(status.Invite.ExpiresAt, 0))
		if err != nil {
			return err
		}
		c.notifyManagers(s)
		return applications.Put(c.tx, key(c.id, call.Account), a)
	})
}

// makeRoom refuses another application to a full list, unless void ones can give way.
func (c *change) makeRoom(s group.State) error {
	records, err := c.r.Scan(string(applications), under(c.id))
	if err != nil || len(records) < c.limits.applications {
		return err
	}
	var void []protocol.AccountID
	for _, record := range records {
		a, err := applications.Decode(record)
		if err != nil {
			return err
		}
		if pending, err := c.isPending(a); err != nil {
			return err
		} else if !pending {
			void = append(void, a.Application.Account)
		}
	}
	if len(records)-len(void) >= c.limits.applications {
		return overQuota("waiting applications to one group", int64(c.limits.applications))
	}
	return c.dropApplications(s, void...)
}

func (v view) stateForManager(account protocol.AccountID) (group.State, error) {
	s, role, err := v.stateFor(account)
	if err == nil && !role.Manages() {
		err = group.Denied("only the group's owner and administrators deal with applications")
	}
	return s, err
}

func (h *Service) listApplications(ctx context.Context, call *api.Call, p group.ListParams) (group.ApplicationList, error) {
	return read(ctx, h, p.Group, func(v view) (group.ApplicationList, error) { return v.applicationList(call.Account, p) })
}

func (v view) applicationList(caller protocol.AccountID, p group.ListParams) (list group.ApplicationList, _ error) {
	if _, err := v.stateForManager(caller); err != nil {
		return list, err
	}
	pending := func(_ reach, a application) (bool, error) { return v.isPending(a) }
	found, next, err := listing[application]{applications, caller, reachAll, pending}.page(v, p)
	for _, a := range found {
		list.Applications = append(list.Applications, a.ListedApplication)
	}
	list.Next = next
	return list, err
}

func (h *Service) approveApplications(ctx context.Context, call *api.Call, p group.ApproveParams) error {
	return h.administer(ctx, call, group.MethodApplicationApprove, p.Approval, func(c *change, st step) error {
		if p.Commitment != st.before.Commitment {
			return errOldSecret
		}
		devices := map[protocol.AccountID]protocol.DeviceID{}
		for _, m := range p.Members() {
			signer, err := c.redeem(st.before, m)
			if err != nil {
				return err
			}
			devices[m.Account] = signer.ID(h.Network)
		}
		next, err := c.commit(st)
		if err != nil {
			return err
		}
		for account, first := range devices {
			err = protocol.First(err, c.enrol(next, account, first, p.Boxes[account]))
		}
		return err
	})
}

// redeem takes the application that an approval names, and one use of its invite. It returns the
// certificate of the device that applied.
func (c *change) redeem(s group.State, m group.Enrolment) (protocol.Certificate, error) {
	a, found, err := applications.Get(c.r, key(c.id, m.Account))
	switch {
	case err != nil:
		return a.Signer, err
	case !found:
		return a.Signer, errNoApplication
	case a.Application.Key != m.Key:
		return a.Signer, conflict("the application has been replaced by one with another key")
	}
	status, err := c.usableInvite(a.Application.Invite, m.Account)
	if reason := protocol.ReasonOf(err); reason != "" {
		err = conflict(inviteRefusals[reason]).Because(reason)
	}
	if err := protocol.First(err, a.Application.Verify(c.Network, a.Signer), c.dropApplications(s, m.Account)); err != nil {
		return a.Signer, err
	}
	status.Uses++
	if status.Uses == status.Invite.Limit() {
		return a.Signer, c.endInvite(s, status.Invite, group.ReasonInviteUsed)
	}
	return a.Signer, c.putInvite(status)
}

func (h *Service) rejectApplications(ctx context.Context, call *api.Call, p group.RejectParams) error {
	return h.write(ctx, p.Group, func(c *change) error {
		s, err := c.stateForManager(call.Account)
		if err := protocol.First(err, c.checkOpen()); err != nil {
			return err
		}
		for _, account := range p.Accounts {
			a, pending, err := applications.Get(c.r, key(c.id, account))
			if pending {
				pending, err = c.isPending(a)
			}
			if err != nil || !pending {
				return protocol.First(err, errNoApplication)
			}
		}
		return c.dropApplications(s, p.Accounts...)
	})
}
