package grouphost

import (
	"strings"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// validCalls returns parameters for every method, as the owner could call it now.
func (r *rig) validCalls() map[protocol.Method]any {
	o, member, applicant := r.owner, r.join(group.RoleMember), r.user()
	invite := o.invite(group.InviteBody{})
	r.Want("", protocol.First(applicant.apply(invite), refusal(member.askRecovery())), "asking")
	id, next := r.group, group.NewSecret()
	must(o.prepare(next, o, member))
	calls := map[protocol.Method]any{
		group.MethodResolve: group.Ref{Group: id}, group.MethodSync: group.Ref{Group: id}, group.MethodKeySync: group.Ref{Group: id},
		group.MethodInviteList: group.Ref{Group: id}, group.MethodApplicationList: group.Ref{Group: id}, group.MethodRecoveryList: group.Ref{Group: id},
		group.MethodCreate:             o.creation(),
		group.MethodInviteCreate:       o.newInvite(group.InviteBody{}),
		group.MethodInviteResolve:      group.InviteParams{Group: id, Invite: invite},
		group.MethodInviteRevoke:       group.InviteParams{Group: id, Invite: invite},
		group.MethodApplicationSubmit:  must(group.ApplicationBody{Enrolment: o.enrolment(), Group: id, Invite: invite}.Sign(network, o.Device)),
		group.MethodApplicationApprove: o.approval(false, applicant),
		group.MethodApplicationReject:  group.RejectParams{Group: id, Accounts: accounts(applicant)},
		group.MethodRecoverySubmit:     must(group.RecoveryBody{Enrolment: group.Enrolment{Account: o.account, Key: group.PublicKey(next)}, Group: id}.Sign(network, o.Device)),
		group.MethodRecoveryApprove:    o.approval(true, member),
		group.MethodRecoveryReject:     group.RejectParams{Group: id, Accounts: accounts(member)},
		group.MethodRotationPrepare: group.PrepareParams{
			Group: id, Base: r.state().Commitment, Commitment: group.Commit(network, id, next), Boxes: group.Boxes{o.account: o.box(id, next)}},
		group.MethodSend:      o.message(r.state().Epoch, 10),
		group.MethodSubscribe: group.SubscribeParams{Groups: []group.ID{id}},
	}
	for _, action := range []group.Action{
		group.Update{Name: new("x")}, group.RoleUpdate{Account: member.account, Role: group.RoleAdmin}, group.Transfer{Account: member.account},
		group.Leave{Account: o.account}, group.Removal{Accounts: accounts(member)}, group.Ban{Accounts: accounts(member)},
		group.Unban{Accounts: accounts(member)}, group.Rotation{Commitment: group.Commit(network, id, next)}, group.Close{},
	} {
		calls[action.Method()] = o.sign(action)
	}
	r.equal("the number of methods", len(calls), 28)
	if !r.Socket {
		delete(calls, group.MethodSubscribe)
	}
	return calls
}

// edit changes the part of a call that is signed, or else the whole of it.
func edit(params any, fn func(part protocol.Doc) protocol.Doc) protocol.Doc {
	doc := protocol.MustEncode(params)
	for _, name := range []string{"create", "approval"} {
		if part := doc.Get(name); part != nil {
			return doc.With(name, fn(part))
		}
	}
	return fn(doc)
}

// as makes a call another user's own, with some members replaced.
func (u *user) as(params any, changes ...string) protocol.Doc {
	return edit(params, func(part protocol.Doc) protocol.Doc {
		if part.Get("device_signature") == nil {
			return u.Sign(part, changes...).Without("device_signature")
		}
		for _, name := range []string{"account", "inviter"} {
			if string(part.Get(name)) == quote(u.r.owner.account) {
				part = part.With(name, protocol.MustEncode(u.account))
			}
		}
		return u.Sign(part, changes...)
	})
}

func TestEveryMethodChecksItsRequest(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, banned, stranger := r.owner, r.join(group.RoleAdmin), r.user()
		r.Want("", o.act(group.Ban{Accounts: accounts(banned)}), "banning")
		anonymous, accountOnly, sibling := o.otherDevice(), o.otherDevice(), o.otherDevice()
		anonymous.Mode, accountOnly.Mode = "", protocol.AccountMode
		for m, params := range r.validCalls() {
			try := func(code protocol.Code, what string, u *user, doc protocol.Doc) {
				r.refused(code, m.Name+" "+what, func() error { return refusal(u.Call(m, doc)) })
			}
			whole := protocol.MustEncode(params)
			try(protocol.Unauthorized, "without a session", anonymous, whole)
			try(protocol.Forbidden, "in an account session", accountOnly, whole)
			for name := range whole.Members() {
				if name != "name" { // which is optional in an update
					try(protocol.BadRequest, "without "+name, o, whole.Without(name))
				}
			}
			if strings.Contains(string(whole), "device_signature") {
				try(protocol.InvalidSignature, "signed by another device", sibling, whole)
				try(protocol.InvalidSignature, "with a field added", o, edit(params, func(d protocol.Doc) protocol.Doc { return d.With("x", protocol.Doc("1")) }))
				try(protocol.BadRequest, "of another type", o, o.as(params, "$type", `"meshline.group.future"`))
				try(protocol.BadRequest, "with $context", o, o.as(params, "$context", quote(network)))
				try(protocol.BadRequest, "nested too deeply", o, o.as(params, "x", strings.Repeat("[", 13)+strings.Repeat("]", 13)))
				try(protocol.RequestTooLarge, "that no page could hold", o, o.as(params, "x", quote(strings.Repeat("x", maxEventSize))))
			}
			if m == group.MethodCreate || m == group.MethodSubscribe {
				continue
			}
			try(protocol.BadRequest, "with a malformed group", o, o.as(params, "group_id", `"grp_x"`))
			try(protocol.NotFound, "for an unknown group", o, o.as(params, "group_id", quote(o.creation().Create.Group)))
			try(protocol.Forbidden, "by a banned account", banned, banned.as(params))
			if m != group.MethodApplicationSubmit {
				try(protocol.Forbidden, "by a stranger", stranger, stranger.as(params))
			}
			if strings.Contains(string(whole), "prev_hash") && m != group.MethodLeave {
				try(protocol.StateConflict, "on an old head", o, o.as(params, "prev_hash", quote(protocol.Digest{})))
				try(protocol.BadRequest, "with a malformed head", o, o.as(params, "prev_hash", `"sha256:x"`))
			}
		}
		r.Want(protocol.BadRequest, o.Do(group.MethodUnban, o.sign(group.Close{})), "an operation sent to another method")
	})
}

func TestAFailedCommitLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	calls := r.validCalls()
	r.DiskFull.Store(true)
	for m, params := range calls {
		switch {
		case m.Verb == "GET" || m.Verb == "", m == group.MethodLeave, m == group.MethodApplicationSubmit: // the owner writes nothing by these
		default:
			r.refused(protocol.InternalError, m.Name, func() error { return refusal(r.owner.Call(m, protocol.MustEncode(params))) })
		}
	}
	r.DiskFull.Store(false)
	r.Restart()
	r.Want("", r.owner.Do(group.MethodApplicationApprove, calls[group.MethodApplicationApprove]), "the same approval, with room on the disk")
	r.owner.messages()
}

func TestOneOfConcurrentRequestsWins(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	admins := []*user{r.owner, r.join(group.RoleAdmin), r.join(group.RoleAdmin), r.join(group.RoleAdmin)}
	invite := r.owner.invite(group.InviteBody{})
	var approvals []group.ApproveParams
	for _, admin := range admins {
		applicant := r.user()
		r.Want("", applicant.apply(invite), "applying")
		approvals = append(approvals, admin.approval(false, applicant))
	}
	var wg sync.WaitGroup
	errs := make([]error, len(admins))
	for i, admin := range admins {
		wg.Go(func() { errs[i] = admin.Do(group.MethodApplicationApprove, approvals[i]) })
	}
	wg.Wait()
	outcomes := map[protocol.Reason]int{}
	for _, err := range errs {
		outcomes[protocol.ReasonOf(err)]++
	}
	r.equal("outcomes", outcomes, map[protocol.Reason]int{"": 1, group.ReasonStaleHead: 3})
	r.equal("members", len(r.state().Members), 5)
	r.equal("uses", must(ask[group.InviteStatus](r.owner, group.MethodInviteResolve, group.InviteParams{Group: r.group, Invite: invite})).Uses, int64(1))
}
