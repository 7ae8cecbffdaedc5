package grouphost

import (
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

func TestCreate(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o := r.owner
		r.equal("the summary", must(ask[group.Summary](o, group.MethodResolve, group.Ref{Group: r.group})),
			group.Summary{Group: r.group, Name: "crew", Status: "active", Owner: o.account, Capacity: 600, Count: 1, Policy: group.PolicyAdmins})
		client, _ := o.currentSecrets()
		r.equal("the client secret", client, r.secret)
		p := o.creation()
		for _, change := range [][]string{
			{"name", `" "`}, {"name", quote(strings.Repeat("x", 257))}, {"description", `"\n"`}, {"description", quote(strings.Repeat("x", 4097))},
			{"member_capacity", "0"}, {"member_capacity", "1001"}, {"invite_policy", `"all"`}, {"nonce", quote(protocol.Random(16))},
			{"prev_hash", quote(protocol.Digest{})}, {"owner", quote(group.Enrolment{Account: o.account})},
		} {
			r.refused(protocol.BadRequest, change[0], func() error { return o.Do(group.MethodCreate, o.as(p, change...)) })
		}
		other := r.user()
		r.Want(protocol.Forbidden, other.Do(group.MethodCreate, other.as(p)), "creating for another account")
		r.Visitor = other.account
		r.Want(protocol.Forbidden, other.Do(group.MethodCreate, other.creation()), "creating as a visitor")
		r.Want("", o.Do(group.MethodCreate, p), "creating")
		r.Want(protocol.StateConflict, o.Do(group.MethodCreate, p), "creating again")

		r.limits.groups = 2
		r.Restart()
		r.Want(protocol.RateLimited, o.Do(group.MethodCreate, o.creation()), "a third group")
		r.Want("", protocol.First(o.act(group.Close{}), o.Do(group.MethodCreate, o.creation())), "a third, after closing one")
	})
}

func TestRolesDecideWhoMayAct(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	o, admin, admin2, member, member2 := r.owner, r.join(group.RoleAdmin), r.join(group.RoleAdmin), r.join(group.RoleMember), r.join(group.RoleMember)
	ownersOnly := []group.Action{
		group.Update{Name: new("x")}, group.RoleUpdate{Account: member2.account, Role: group.RoleAdmin}, group.Transfer{Account: member2.account},
		group.Close{}, group.Rotation{}, group.Removal{Accounts: accounts(member2, admin2)}, group.Ban{Accounts: accounts(admin2)},
		group.Removal{Accounts: accounts(admin)}, group.Removal{Accounts: accounts(o)}, group.Leave{Account: member2.account},
	}
	for u, actions := range map[*user][]group.Action{
		admin:  ownersOnly,
		member: append(ownersOnly, group.Removal{Accounts: accounts(member2)}, group.Ban{Accounts: accounts(r.user())}, group.Unban{Accounts: accounts(r.user())}),
		o:      {group.Leave{Account: o.account}, group.Removal{Accounts: accounts(o)}, group.Ban{Accounts: accounts(o)}, group.Transfer{Account: o.account}, group.Transfer{Account: r.user().account}},
	} {
		for _, action := range actions {
			r.refused(protocol.Forbidden, action.Method().Name, func() error { return u.act(action) })
		}
	}
	for _, action := range []group.Action{
		group.Removal{Accounts: accounts(member, r.user())}, group.RoleUpdate{Account: r.user().account, Role: group.RoleAdmin},
		group.RoleUpdate{Account: o.account, Role: group.RoleAdmin},
	} {
		r.refused(protocol.StateConflict, action.Method().Name, func() error { return o.act(action) })
	}

	epoch := r.state().Epoch
	same := o.sign(group.Update{Name: new("crew")})
	r.Want("", o.Do(group.MethodUpdate, same), "an update to the same value")
	r.Want(protocol.StateConflict, o.Do(group.MethodUpdate, same), "its replay")
	r.Want("", o.Do(group.MethodUpdate, o.as(o.sign(group.Update{Description: new("d")}), "owner", quote(member.account))), "an update with an unknown field")
	transfer := o.sign(group.Transfer{Account: member.account})
	r.Want("", o.Do(group.MethodTransfer, transfer), "transferring")
	r.equal("the former owner", r.state().Members[o.account].Role, group.RoleMember)
	r.Want("", member.act(group.Transfer{Account: o.account}), "transferring back")
	r.Want(protocol.StateConflict, o.Do(group.MethodTransfer, transfer), "replaying the first transfer")
	r.equal("the epoch", r.state().Epoch, epoch)

	leave := admin2.sign(group.Leave{Account: admin2.account})
	r.Want("", admin2.Do(group.MethodLeave, leave), "leaving")
	r.Want(protocol.Forbidden, admin2.Do(group.MethodLeave, leave), "leaving again")
	r.Want("", admin.act(group.Removal{Accounts: accounts(member, member2)}), "removing two")
	r.equal("the epoch", r.state().Epoch, epoch+2)
	r.because(protocol.Forbidden, group.ReasonNotMember, refusal(member.sync(-1, nil)), "reading after removal")
	admin.messages()
}

func TestCapacity(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, a, b := r.owner, r.user(), r.user()
		r.join(group.RoleMember)
		invite := o.invite(group.InviteBody{})
		resize := func(n int64) error { return o.act(group.Update{Capacity: &n}) }
		r.Want("", protocol.First(resize(1), a.apply(invite), b.apply(invite)), "going below the count")
		r.because(protocol.StateConflict, group.ReasonFull, o.approve(a), "approving")
		r.Want("", resize(3), "making room for one")
		r.refused(protocol.StateConflict, "approving two", func() error { return o.approve(a, b) })
		r.Want("", protocol.First(o.approve(a), resize(50)), "approving one")
		r.limits.members = 3
		r.Restart()
		r.refused(protocol.BadRequest, "growing past a lowered limit", func() error { return resize(51) })
		r.Want("", protocol.First(resize(50), resize(40), o.approve(b)), "keeping or lowering the capacity")
	})
}

func TestBans(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, member, applicant, outsider := r.owner, r.join(group.RoleAdmin), r.user(), r.user()
		invite := o.invite(group.InviteBody{})
		r.Want("", protocol.First(applicant.apply(invite), refusal(member.askRecovery())), "asking")
		before, epoch := must(o.send()), r.state().Epoch
		r.Want("", o.act(group.Ban{Accounts: accounts(applicant, outsider)}), "banning outsiders")
		r.equal("the epoch", r.state().Epoch, epoch)
		r.Want("", o.act(group.Ban{Accounts: accounts(member, outsider)}), "banning a member")
		r.equal("the epoch", r.state().Epoch, epoch+1)
		o.wantApplicants()
		o.wantRecoveries()
		r.because(protocol.Forbidden, group.ReasonBanned, member.apply(invite), "applying while banned")
		r.because(protocol.Forbidden, group.ReasonBanned,
			refusal(ask[group.Summary](member, group.MethodResolve, group.ResolveParams{Group: r.group, Invite: invite})), "looking with an invite")

		r.limits.bans = 2
		r.Restart()
		r.Want("", o.act(group.Ban{Accounts: accounts(outsider)}), "repeating a ban over a lowered limit")
		r.refused(protocol.StateConflict, "one ban more", func() error { return o.act(group.Ban{Accounts: accounts(outsider, r.user())}) })

		r.Want("", o.act(group.Unban{Accounts: accounts(member, applicant, r.user())}), "unbanning")
		o.wantApplicants()
		r.Want(protocol.Forbidden, refusal(member.sync(-1, nil)), "reading after the unban")
		r.Want("", protocol.First(member.apply(invite), o.approve(member)), "joining again")
		r.equal("the role", r.state().Members[member.account].Role, group.RoleMember)
		after := must(o.send())
		r.equal("messages", member.messages(), []int64{after})
		r.equal("the owner's messages", o.messages(), []int64{before, after})
	})
}

func TestCloseIsFinal(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, applicant := r.owner, r.user()
		invite := o.invite(group.InviteBody{})
		r.Want("", applicant.apply(invite), "applying")
		calls := r.validCalls()
		sent, epoch := must(o.submit(calls[group.MethodSend])), r.state().Epoch
		r.Want("", o.act(group.Close{}), "closing")
		r.Restart()
		for m, params := range calls {
			if m.Verb != "GET" && m.Verb != "" && m != group.MethodCreate && m != group.MethodLeave {
				r.refused(protocol.StateConflict, m.Name, func() error { return refusal(o.Call(m, protocol.MustEncode(params))) })
			}
		}
		r.because(protocol.StateConflict, group.ReasonClosed, r.user().apply(invite), "applying")
		r.because(protocol.Forbidden, group.ReasonClosed, refusal(applicant.sync(-1, nil)), "an applicant's reading")
		r.because(protocol.Forbidden, group.ReasonNotMember, refusal(r.user().sync(-1, nil)), "a stranger's reading")
		r.equal("the epoch", r.state().Epoch, epoch)
		r.equal("messages", o.messages(), []int64{sent})
		r.equal("a new device's keys", o.otherDevice().epochs(), []int64(nil))
	})
}

func TestAFullChainCanStillBeLeftAndClosed(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	member := r.join(group.RoleMember)
	r.limits.chainBytes = 100
	r.Restart()
	r.Want(protocol.RateLimited, r.owner.act(group.Update{Name: new("x")}), "updating")
	r.Want("", protocol.First(member.act(group.Leave{Account: member.account}), r.owner.act(group.Close{})), "leaving and closing")
}
