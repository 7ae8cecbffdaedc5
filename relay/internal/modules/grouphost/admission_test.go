package grouphost

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

func TestInvitePolicyAndVisibility(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, admin, member := r.owner, r.join(group.RoleAdmin), r.join(group.RoleMember)
		try := func(shape group.InviteBody) error {
			return member.Do(group.MethodInviteCreate, member.newInvite(shape))
		}
		targeted := group.InviteBody{Invitee: r.user().account}
		r.because(protocol.Forbidden, group.ReasonRole, try(targeted), "a targeted invite")
		r.Want("", o.act(group.Update{Policy: new(group.PolicyTargeted)}), "allowing targeted invites")
		r.Want(protocol.Forbidden, try(group.InviteBody{}), "a shareable invite")
		first := member.invite(targeted)
		r.Want("", o.act(group.Update{Policy: new(group.PolicyShareable)}), "allowing any")
		second, admins := member.invite(group.InviteBody{}), admin.invite(group.InviteBody{})

		member.wantInvites(first, second)
		admin.wantInvites(first, second, admins)
		list := must(ask[group.InviteList](o, group.MethodInviteList, group.Ref{Group: r.group}))
		r.Want("", list.Verify(network), "verifying the list")
		r.equal("certificates", len(list.Certificates), 2)
		resolve := func(u *user, id group.InviteID) error {
			status, err := ask[group.InviteStatus](u, group.MethodInviteResolve, group.InviteParams{Group: r.group, Invite: id})
			return protocol.First(err, status.Invite.Verify(network, status.Signer))
		}
		r.Want("", protocol.First(resolve(member, first), resolve(admin, first)), "resolving")
		r.Want(protocol.Forbidden, resolve(member, admins), "resolving another's")
		r.Want(protocol.Forbidden, admin.revoke(first), "an administrator revoking another's")
		r.Want("", protocol.First(member.revoke(first), o.revoke(admins)), "revoking")
		r.Want(protocol.StateConflict, member.revoke(first), "revoking again")
		r.Want(protocol.NotFound, o.revoke(group.NewInviteID()), "revoking an unknown one")
		r.Want(protocol.NotFound, resolve(o, first), "resolving a revoked one")

		r.limits.memberInvites, r.limits.invites = 1, 2
		r.Restart()
		r.Want(protocol.RateLimited, try(targeted), "past a member's quota")
		o.invite(targeted)
		r.Want(protocol.RateLimited, o.Do(group.MethodInviteCreate, o.newInvite(targeted)), "past the group's quota")

		late := r.user()
		r.Want("", protocol.First(member.act(group.Leave{Account: member.account}), o.act(group.Update{Policy: new(group.PolicyAdmins)}),
			late.apply(second), o.approve(late)), "using an invite whose maker has left")
	})
}

func TestInviteFields(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, now := r.owner, r.Now().Unix()
		invite := o.newInvite(group.InviteBody{})
		for code, cases := range map[protocol.Code][][]string{
			protocol.BadRequest: {{"max_uses", "0"}, {"max_uses", "1", "invitee", quote(o.account)}, {"expires_at", quote(now)},
				{"expires_at", quote(now + 91*24*3600)}, {"created_at", quote(now - 9), "expires_at", quote(now)}, {"invitee", `""`}},
			protocol.ClockSkew: {{"created_at", quote(now - 3600)}, {"created_at", quote(now + 3600)}},
			protocol.Forbidden: {{"inviter", quote(r.user().account)}},
		} {
			for _, change := range cases {
				r.refused(code, change[0], func() error { return o.Do(group.MethodInviteCreate, o.Sign(invite.JSON(), change...)) })
			}
		}
		r.Want("", o.Do(group.MethodInviteCreate, invite), "inviting")
		r.Want("", o.revoke(invite.ID), "revoking")
		r.Want(protocol.StateConflict, o.Do(group.MethodInviteCreate, invite), "bringing it back")
	})
}

func TestADeadInviteSaysWhy(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o := r.owner
		for reason, end := range map[protocol.Reason]func(group.InviteID){
			group.ReasonInviteRevoked: func(id group.InviteID) { r.Want("", o.revoke(id), "revoking") },
			group.ReasonInviteExpired: func(group.InviteID) { r.wait(day) },
			group.ReasonInviteUsed: func(id group.InviteID) {
				u := r.user()
				r.Want("", protocol.First(u.apply(id), o.approve(u)), "using it")
			},
		} {
			id, waiting := o.invite(group.InviteBody{MaxUses: new(int64(1))}), r.user()
			look := func() error {
				return refusal(ask[group.Summary](waiting, group.MethodResolve, group.ResolveParams{Group: r.group, Invite: id}))
			}
			r.Want("", protocol.First(look(), waiting.apply(id)), "looking and applying")
			r.because(protocol.Forbidden, group.ReasonPending, refusal(waiting.sync(-1, nil)), "reading while waiting")
			end(id)
			r.because(protocol.Forbidden, reason, r.user().apply(id), "applying")
			r.because(protocol.Forbidden, reason, look(), "looking")
			r.because(protocol.Forbidden, reason, refusal(waiting.sync(-1, nil)), "reading")
			r.because(protocol.StateConflict, reason, o.approve(waiting), "approving")
			r.Want(protocol.NotFound, o.reject(group.MethodApplicationReject, waiting), "rejecting")
			o.wantApplicants()
			o.wantInvites()
		}
		targeted := o.invite(group.InviteBody{Invitee: r.user().account})
		r.because(protocol.Forbidden, group.ReasonInviteUnknown, r.user().apply(targeted), "someone else's invite")
		r.because(protocol.Forbidden, group.ReasonInviteUnknown, r.user().apply(group.NewInviteID()), "an unknown invite")
	})
}

func TestApplications(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, member, a, b, c := r.owner, r.join(group.RoleMember), r.user(), r.user(), r.user()
		invite := o.invite(group.InviteBody{MaxUses: new(int64(2))})
		r.because(protocol.StateConflict, group.ReasonMember, member.apply(invite), "applying as a member")
		unusable := must(group.ApplicationBody{Enrolment: group.Enrolment{Account: a.account}, Group: r.group, Invite: invite}.Sign(network, a.Device))
		r.Want(protocol.BadRequest, a.Do(group.MethodApplicationSubmit, unusable), "a key that nothing can be sealed to")
		r.Want(protocol.Forbidden, b.Do(group.MethodApplicationSubmit, b.Sign(unusable.JSON())), "applying for another account")
		r.Want("", protocol.First(a.apply(invite), b.apply(invite), c.apply(invite)), "applying")
		r.wait(time.Minute)
		r.refused("", "an identical application", func() error { return a.apply(invite) })
		o.wantApplicants(a, b, c)
		for _, listed := range must(ask[group.ApplicationList](o, group.MethodApplicationList, group.Ref{Group: r.group})).Applications {
			r.Want("", listed.Application.Verify(network, listed.Signer), "verifying an application")
		}
		r.Want(protocol.Forbidden, refusal(ask[group.ApplicationList](member, group.MethodApplicationList, group.Ref{Group: r.group})), "listing as a member")
		r.Want(protocol.Forbidden, member.approve(a), "approving as a member")
		r.Want(protocol.Forbidden, member.reject(group.MethodApplicationReject, a), "rejecting as a member")

		listed := o.approval(false, a)
		a.private = group.NewSecret()
		r.Want("", a.apply(invite), "replacing an application")
		approve := func(p group.ApproveParams) func() error {
			return func() error { return o.Do(group.MethodApplicationApprove, p) }
		}
		r.refused(protocol.StateConflict, "approving the replaced one", approve(listed))
		r.refused(protocol.StateConflict, "more than the invite has left", approve(o.approval(false, a, b, c)))
		r.refused(protocol.NotFound, "one who has not applied", approve(o.approval(false, a, r.user())))
		p := o.approval(false, a)
		p.Commitment[0]++
		r.refused(protocol.StateConflict, "another secret", approve(p))
		p = o.approval(false, a)
		p.Boxes[b.account] = p.Boxes[a.account]
		r.refused(protocol.BadRequest, "a box too many", approve(p))
		p.Boxes = group.Boxes{a.account: {Alg: protocol.KeyBoxAlg, Enc: a.private}}
		r.refused(protocol.BadRequest, "an empty box", approve(p))
		r.refused(protocol.NotFound, "rejecting a stranger too", func() error { return o.reject(group.MethodApplicationReject, c, r.user()) })

		r.Want("", o.reject(group.MethodApplicationReject, c), "rejecting")
		r.because(protocol.Forbidden, group.ReasonNotMember, refusal(c.sync(-1, nil)), "reading after the rejection")
		p, epoch := o.approval(false, a, b), r.state().Epoch
		r.Want("", approve(p)(), "approving two")
		r.equal("the epoch", r.state().Epoch, epoch+1)
		r.Want(protocol.StateConflict, approve(p)(), "the same again")
		r.Want(protocol.NotFound, o.approve(a), "signed anew")
		client, _ := a.currentSecrets()
		r.equal("the newcomer's secret", client, r.secret)
	})
}

func TestVoidApplicationsGiveWay(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	r.limits.applications = 1
	r.Restart()
	first, second, a, b := r.owner.invite(group.InviteBody{}), r.owner.invite(group.InviteBody{}), r.user(), r.user()
	r.Want("", a.apply(first), "applying")
	r.Want(protocol.RateLimited, b.apply(second), "applying to a full list")
	r.Want("", protocol.First(r.owner.revoke(first), b.apply(second)), "applying once the other is void")
}

func TestCursors(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, admin, member := r.owner, r.join(group.RoleAdmin), r.join(group.RoleMember)
		r.Want("", o.act(group.Update{Policy: new(group.PolicyShareable)}), "allowing invites")
		for _, u := range []*user{o, admin, member, member} {
			u.invite(group.InviteBody{})
		}
		page := func(u *user, m protocol.Method, cursor group.Cursor, limit int64) (group.InviteList, error) {
			return ask[group.InviteList](u, m, group.ListParams{Group: r.group, Cursor: cursor, Limit: &limit})
		}
		wide, own := must(page(admin, group.MethodInviteList, "", 1)).Next, must(page(member, group.MethodInviteList, "", 1)).Next
		r.Want(protocol.BadRequest, refusal(page(admin, group.MethodApplicationList, wide, 1)), "a cursor of another list")
		r.Want(protocol.BadRequest, refusal(page(admin, group.MethodInviteList, own, 1)), "another member's cursor")
		r.Want(protocol.BadRequest, refusal(page(admin, group.MethodInviteList, "abc", 1)), "a made-up cursor")
		r.Want(protocol.BadRequest, refusal(page(admin, group.MethodInviteList, "a/b", 1)), "a malformed cursor")
		r.Want(protocol.BadRequest, refusal(page(admin, group.MethodInviteList, "", 0)), "a limit of 0")
		r.equal("the rest, with a huge limit", len(must(page(admin, group.MethodInviteList, wide, protocol.MaxInteger)).Invites), 3)

		r.Want("", protocol.First(o.act(group.RoleUpdate{Account: admin.account, Role: group.RoleMember}),
			o.act(group.RoleUpdate{Account: member.account, Role: group.RoleAdmin})), "swapping roles")
		r.Want(protocol.Forbidden, refusal(page(admin, group.MethodInviteList, wide, 1)), "a cursor that sees too much now")
		r.equal("the rest of a narrower traversal", len(must(page(member, group.MethodInviteList, own, 9)).Invites), 1)
		r.wait(day)
		r.equal("a list that has emptied", must(page(o, group.MethodInviteList, wide, 9)).Next, group.Cursor(""))
	})
}

func TestRecovery(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, admin, admin2, member, member2 := r.owner, r.join(group.RoleAdmin), r.join(group.RoleAdmin), r.join(group.RoleMember), r.join(group.RoleMember)
		approve := func(u *user, others ...*user) error {
			return u.Do(group.MethodRecoveryApprove, u.approval(true, others...))
		}
		r.Want(protocol.BadRequest, refusal(member.repeatRecovery()), "asking for the key in use")
		r.Want(protocol.NotFound, approve(o, member), "approving what was not asked")
		must(o.send())
		oldDevice := member
		member = member.otherDevice()
		period := must(member.askRecovery())
		r.wait(time.Hour)
		r.equal("an identical request", must(member.repeatRecovery()), period)
		for _, u := range []*user{o, admin, admin2, member2} {
			must(u.askRecovery())
		}
		o.wantRecoveries(o, admin, admin2, member, member2)
		admin.wantRecoveries(admin, member, member2)
		member.wantRecoveries(member)
		for _, pair := range [][2]*user{{admin, admin}, {admin, admin2}, {admin, o}, {member, member}} {
			r.refused(protocol.Forbidden, "approving", func() error { return approve(pair[0], pair[1]) })
		}
		for _, pair := range [][2]*user{{admin, admin2}, {admin, o}, {member, member2}, {member, r.user()}} {
			r.refused(protocol.Forbidden, "rejecting", func() error { return pair[0].reject(group.MethodRecoveryReject, pair[0], pair[1]) })
		}
		r.Want("", protocol.First(admin.reject(group.MethodRecoveryReject, admin, member2), o.reject(group.MethodRecoveryReject, admin2)), "withdrawing and rejecting")
		r.refused(protocol.NotFound, "rejecting again", func() error { return o.reject(group.MethodRecoveryReject, member, admin2) })

		stale := admin.approval(true, member)
		must(member.askRecovery())
		r.refused(protocol.StateConflict, "approving a replaced request", func() error { return admin.Do(group.MethodRecoveryApprove, stale) })
		r.Want("", approve(admin, member), "approving")
		after, epoch := must(o.send()), r.state().Epoch
		client, _ := member.currentSecrets()
		r.equal("the recovered secret", client, r.secret)
		r.equal("the asking device's messages", member.messages(), []int64{after})
		r.equal("the other device's messages", oldDevice.messages(), []int64(nil))
		r.equal("the other device's keys", oldDevice.epochs(), []int64{epoch})

		r.wait(r.limits.recoveryLife)
		o.wantRecoveries()
		r.Want(protocol.NotFound, approve(o, o), "approving an expired request")
		r.Want(protocol.NotFound, o.reject(group.MethodRecoveryReject, o), "withdrawing an expired request")
		r.Want("", protocol.First(refusal(o.repeatRecovery()), approve(o, o)), "the owner approving its own")
	})
}
