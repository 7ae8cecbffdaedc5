package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// RecoveryRequest is the kind of request by which a member asks for a new key.
const RecoveryRequest history.RequestKind = "group_recovery"

// maxListPages bounds the reading of a list that a host may make up.
const maxListPages = 50

// petition is an application or a key recovery whose signature has been verified.
type petition struct {
	group.Enrolment
	kind history.RequestKind
	at   int64
	// invite is an application's, and has been verified too.
	invite group.Invite
	// proven is set if the applicant has the pass of an invite that approves.
	proven bool
	// verdict is the overseer's, on an application.
	verdict Verdict
	// device has signed an application, in which ratchet is its request for the key chain.
	device  protocol.DeviceID
	ratchet protocol.Doc
}

// listAll calls each with every page of one of a group's lists. each returns the page's cursor.
func listAll[R any](ctx context.Context, v *visit, method protocol.Method, each func(R) (group.Cursor, error)) error {
	params := group.ListParams{Group: v.wire}
	for range maxListPages {
		page, err := session.Call[R](ctx, v.conn, method, params)
		if err == nil {
			params.Cursor, err = each(page)
		}
		if err != nil || params.Cursor == "" {
			return err
		}
	}
	return nil
}

// applications returns those that could be approved. One that does not verify, or whose invite no
// member signed, is the host's invention and is left out.
func (v *visit) applications(ctx context.Context, g Group) (found []petition, err error) {
	invites := map[group.InviteID]group.Invite{}
	err = listAll(ctx, v, group.MethodApplicationList, func(list group.ApplicationList) (group.Cursor, error) {
		for _, entry := range list.Applications {
			a := entry.Application
			if _, in := g.Chain.Members[a.Account]; in || g.Chain.Bans[a.Account] || a.Group != v.wire || a.Verify(v.Network, entry.Signer) != nil {
				continue
			}
			invite, fetched := invites[a.Invite]
			if !fetched {
				invite, err = v.inviteByMember(ctx, g, a.Invite)
				if err != nil {
					return "", err
				}
				invites[a.Invite] = invite
			}
			if !invite.IsZero() && cmp.Or(invite.Invitee, a.Account) == a.Account {
				found = append(found, petition{a.Enrolment, history.GroupApplication, entry.AcceptedAt, invite, a.Proves(invite), AskUser, entry.Signer.ID(v.Network), a.RawRatchet})
			}
		}
		return list.Next, nil
	})
	if err == nil {
		err = v.Keeper.noteApplications(g, found)
	}
	if err != nil {
		return nil, err
	}
	return screen(ctx, v, g, found)
}

// inviteByMember returns an invite that works and that a member, present or past, signed; else none.
func (v *visit) inviteByMember(ctx context.Context, g Group, id group.InviteID) (group.Invite, error) {
	status, err := session.Call[group.InviteStatus](ctx, v.conn, group.MethodInviteResolve, group.InviteParams{Group: v.wire, Invite: id})
	if err != nil && protocol.CodeOf(err) != protocol.NotFound {
		return group.Invite{}, err
	}
	invite := status.Invite
	if _, known := g.Known[invite.Inviter]; !known || invite.ID != id || invite.Group != v.wire ||
		v.Now().Unix() >= invite.ExpiresAt || invite.Verify(v.Network, status.Signer) != nil {
		return group.Invite{}, nil
	}
	return invite, nil
}

func (v *visit) recoveries(ctx context.Context, g Group) (found []petition, err error) {
	err = listAll(ctx, v, group.MethodRecoveryList, func(list group.RecoveryList) (group.Cursor, error) {
		for _, entry := range list.Requests {
			r := entry.Request
			if member, in := g.Chain.Members[r.Account]; in && member.Key != r.Key && r.Group == v.wire && r.Verify(v.Network, entry.Signer) == nil {
				found = append(found, petition{Enrolment: r.Enrolment, kind: RecoveryRequest, at: entry.AcceptedAt})
			}
		}
		return list.Next, nil
	})
	return found, err
}

// petitions returns all that the user's role lets it see.
func (v *visit) petitions(ctx context.Context, g Group) (found []petition, err error) {
	manages := g.Chain.Members[v.Account].Role.Manages()
	if manages || g.Recovering != nil {
		found, err = v.recoveries(ctx, g)
	}
	if manages && err == nil {
		var more []petition
		more, err = v.applications(ctx, g)
		found = append(found, more...)
	}
	return found, err
}

// refreshRequests brings the user's requests into line with the host's lists, and approves those
// whom the user invited by name or a link lets in, and the new keys of members who have removed a device.
func (v *visit) refreshRequests(ctx context.Context, g Group) error {
	if g.listsAreEmpty(v.heard) || !v.shouldAsk(v.id, v.conn) {
		return nil
	}
	defer (tokens{v}).tidyTokens(ctx, g)
	found, err := v.petitions(ctx, g)
	if err == nil {
		found, err = letIn(ctx, v, found)
	}
	if err == nil {
		found, err = v.approveByLink(ctx, g, found)
	}
	if err != nil {
		v.askAgain(v.id)
		return err
	}
	var granted bool
	found = slices.DeleteFunc(found, func(p petition) bool {
		if p.kind == RecoveryRequest && g.grantDue(v.Account, p.Enrolment, v.Now()) && v.administer(ctx, v.grant(p.Enrolment)) == nil {
			granted = true
			return true
		}
		// If that fails, as it does in a full group, it is left to the user.
		return p.kind == history.GroupApplication && g.Invited[p.Account] == p.invite.ID && v.administer(ctx, v.approval(p.Account)) == nil
	})
	own := slices.ContainsFunc(found, func(p petition) bool { return g.Recovering != nil && p.Key == *g.Recovering })
	if g.Recovering != nil && !own {
		if _, err := v.readToEnd(ctx); err != nil { // it may have been approved just now
			v.askAgain(v.id)
			return err
		}
	}
	_, err = v.edit(v.id, func(u *update) {
		if u.Recovering != nil && !own {
			u.Recovering = nil
			if u.Replacing != nil && u.Replacing.Submitted {
				u.Replacing = nil
			}
			history.AddNotice(u.tx, u.chat, history.NoticeEvent, "Your request for a new key was turned down, withdrawn or has expired", u.now)
		}
		if u.Membership == Joined {
			u.setRequests(found)
		}
	})
	if err == nil && granted {
		return v.administer(ctx, v.rotation)
	}
	return err
}

// setRequests makes the group's entries in the user's requests those for these petitions.
func (u *update) setRequests(petitions []petition) {
	var ids []string
	role := u.Chain.Members[u.me].Role
	for _, p := range petitions {
		r := history.Request{
			ID: history.DeriveID(u.chat, string(p.kind), string(p.Account)), Kind: p.kind, Incoming: true,
			Account: p.Account, Name: contacts.NameOf(u.tx, p.Account, cmp.Or(u.Known[p.Account], p.Name())),
			Group: u.chat, GroupName: u.Name(), At: u.timeOf(p.at).In(time.UTC),
		}
		if p.kind == history.GroupApplication {
			r.Note = "invited by " + u.called(p.invite.Inviter)
		} else if p.Account == u.me || !role.Oversees(u.Chain.Members[p.Account].Role) {
			continue
		} else if u.KeyRequests[p.Account].asksFor(p.Key) {
			r.Note = "has removed a device"
		}
		old, known := history.GetRequest(u.tx, r.ID)
		if !known && (history.GetTotals(u.tx).Requests >= history.MaxRequests || contacts.Get(u.tx, p.Account).Blocked) {
			continue
		}
		ids = append(ids, r.ID)
		if known {
			r.Name, r.At = old.Name, old.At
		} else {
			u.m.Inbox.Arrived(u.tx)
		}
		if r != old {
			history.PutRequest(u.tx, r)
		}
	}
	for _, id := range u.Requests {
		if !slices.Contains(ids, id) {
			history.DeleteRequest(u.tx, id)
		}
	}
	u.Requests = ids
}

var errNoPetition = fault.New(fault.NotFound, "that account has no request waiting in this group").
	Try("another administrator may have answered it, or its invite may have ended")

// approval is the plan that approves an account's application or recovery, as the host has it now.
func (v *visit) approval(who protocol.AccountID) plan {
	var first *group.Member
	return func(ctx context.Context, g Group) (group.Action, group.Boxes, error) {
		member, in := g.Chain.Members[who]
		if first == nil {
			first = &member
		}
		if member.Key != first.Key && in {
			return nil, nil, nil // another administrator was quicker
		}
		list := v.applications
		if in {
			list = v.recoveries
		}
		found, err := list(ctx, g)
		i := slices.IndexFunc(found, func(p petition) bool { return p.Account == who })
		switch {
		case err != nil || i < 0 && in: // a member who asks for nothing has been approved already
			return nil, nil, err
		case i < 0:
			return nil, nil, errNoPetition
		case in && g.overtaken(who, found[i].Key):
			return nil, nil, fault.New(fault.NotAllowed, "they have yet to fetch the latest messages, which a new key would cut off").
				Try("wait: the owner's Godwit approves it once they have")
		}
		secret, err := v.secret(g.Chain.Commitment)
		if err != nil {
			return nil, nil, err
		}
		named := []group.Enrolment{found[i].Passed()}
		box, err := group.ClientBox{Group: v.wire, Account: who, Key: found[i].Key, Commitment: g.Chain.Commitment}.Seal(v.Network, rand.Reader, secret)
		if in {
			return group.RecoveryApproval{Members: named}, group.Boxes{who: box}, err
		}
		return group.Approval{Members: named, RawArrival: found[i].arrival(false)}, group.Boxes{who: box}, err
	}
}

// decide approves or rejects an account's application or recovery.
func (v *visit) decide(ctx context.Context, who protocol.AccountID, approve bool) error {
	g, err := v.current(ctx)
	if err != nil {
		return err
	}
	var action group.Action = group.Approval{}
	rejection := group.MethodApplicationReject
	if _, in := g.Chain.Members[who]; in {
		action, rejection = group.RecoveryApproval{Members: []group.Enrolment{{Account: who}}}, group.MethodRecoveryReject
	}
	if err := g.Chain.Permits(v.Account, action); err != nil && (approve || who != v.Account) {
		return broken(err)
	}
	if approve {
		err = v.administer(ctx, v.approval(who))
	} else {
		err = send(ctx, v.conn, rejection, group.RejectParams{Group: v.wire, Accounts: []protocol.AccountID{who}})
		if protocol.CodeOf(err) == protocol.NotFound {
			err = errNoPetition
		}
	}
	v.askAgain(v.id)
	if g, readErr := v.current(ctx); readErr != nil || v.refreshRequests(ctx, g) != nil {
		v.watcher.Nudge(string(v.id)) // the decision stands, and the list follows later
	}
	return err
}

// Answer accepts or dismisses one of the requests that concern a group.
func (m *Groups) Answer(ctx context.Context, request history.Request, accept bool) error {
	switch {
	case request.Kind == history.GroupInvitation:
		return m.answerInvitation(ctx, request.ID, accept)
	case accept:
		return m.Manage(ctx, group.ID(request.Group), Approve, request.Account)
	}
	if err := m.Manage(ctx, group.ID(request.Group), Reject, request.Account); fault.CodeOf(err) != fault.NotFound {
		return err
	}
	return nil
}
