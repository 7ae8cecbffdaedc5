package grouphost

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (u *user) subscribe(ids ...group.ID) error {
	return u.Do(group.MethodSubscribe, group.SubscribeParams{Groups: ids})
}

// heard returns the kinds of notification that have come since it was last called. They keep their
// order, so a marker shows that no earlier one is still to come.
func (u *user) heard() string {
	u.Want("", u.Env.Store.Update(u.Context(), nil, func(tx relaystore.Tx) error {
		api.Notify(tx, api.Notice{Topic: api.AccountTopic(u.account), Method: "marker", Params: protocol.Doc("{}")})
		return nil
	}), "sending the marker")
	for len(u.Heard) == 0 || u.Heard[len(u.Heard)-1].Method != "marker" {
		u.Receive()
	}
	var kinds []string
	for _, n := range u.Heard[:len(u.Heard)-1] {
		parts := strings.Split(n.Method, ".")
		kinds = append(kinds, parts[len(parts)-2])
	}
	u.Heard = nil
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), "+")
}

func TestSubscribe(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	r.limits.subscriptions = 3
	r.Restart()
	o, stranger := r.owner.otherDevice(), r.user()
	foreign, unknown := stranger.creation(), o.creation().Create.Group
	r.Want("", stranger.Do(group.MethodCreate, foreign), "creating another group")
	failure := func(ids ...group.ID) (e *protocol.Error) {
		before := r.stored()
		e, _ = errors.AsType[*protocol.Error](o.subscribe(ids...))
		r.equal("the store after a refusal", r.stored(), before)
		return e
	}
	e := failure(r.group, foreign.Create.Group)
	r.equal("a foreign group", []any{e.Code, e.Data.GroupIDs}, []any{protocol.Forbidden, []string{string(foreign.Create.Group)}})
	e = failure(foreign.Create.Group, r.group, unknown)
	r.equal("an unknown one too", []any{e.Code, e.Data.GroupIDs}, []any{protocol.NotFound, []string{string(foreign.Create.Group), string(unknown)}})

	must(r.owner.send())
	r.Want("", o.subscribe(r.group), "subscribing")
	for _, ids := range [][]group.ID{{r.group, r.group}, {"grp_x"}, {r.group, unknown, foreign.Create.Group, o.creation().Create.Group}} {
		e = failure(ids...)
		r.equal("a bad set", []any{e.Code, e.Data}, []any{protocol.BadRequest, protocol.ErrorData{}})
	}
	first := must(r.owner.send())
	o.Receive()
	r.equal("the notification", string(o.Heard[0].Params), quote(group.TimelineChanged{Group: r.group, Head: first}))
	r.equal("after the refusals", o.heard(), "timeline")

	r.Want("", o.subscribe(), "clearing")
	second := must(r.owner.send())
	r.equal("after clearing", o.heard(), "")
	r.equal("messages since it first subscribed", o.messages(), []int64{first, second})

	r.Want("", o.subscribe(r.group), "subscribing again")
	r.host.limits.subscriptions = 0
	r.Want("", o.subscribe(r.group), "keeping a set over a lowered limit")
	r.Want("", o.subscribe(), "clearing it")
	r.Want(protocol.BadRequest, o.subscribe(r.group), "adding to it")
}

func TestWhoIsNotified(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	o, admin, member, other, applicant := r.owner, r.join(group.RoleAdmin), r.join(group.RoleMember), r.join(group.RoleMember), r.user()
	users := []*user{o, admin, member, other, applicant}
	invite := o.invite(group.InviteBody{})
	r.Want("", applicant.apply(invite), "applying")
	for _, u := range users[:4] {
		r.Want("", u.subscribe(r.group), "subscribing")
		u.heard()
	}
	step := func(what string, err error, want ...string) {
		t.Helper()
		r.Want("", err, what)
		for i, u := range users {
			if got := u.heard(); got != want[i] {
				t.Errorf("%s: user %d heard %q, want %q", what, i, got, want[i])
			}
		}
	}
	const timeline, application, recovery, access = "timeline", "application", "recovery", "access"
	step("an identical application", applicant.apply(invite), "", "", "", "", "")
	step("a rejection", o.reject(group.MethodApplicationReject, applicant), application, application, "", "", access)
	step("an application", applicant.apply(invite), application, application, "", "", "")
	step("a revocation", o.revoke(invite), application, application, "", "", access)
	step("another application", applicant.apply(o.invite(group.InviteBody{})), application, application, "", "", "")
	r.Pass(day)
	step("its expiry", nil, application, application, "", "", access)
	step("a preparation", refusal(o.prepare(group.NewSecret(), o)), "", "", "", "", "")

	step("a member's recovery", refusal(member.askRecovery()), recovery, recovery, recovery, "", "")
	step("an identical one", refusal(member.repeatRecovery()), "", "", "", "", "")
	step("the owner's", refusal(o.askRecovery()), recovery, "", "", "", "")
	step("its withdrawal", o.reject(group.MethodRecoveryReject, o), recovery, "", "", "", "")
	r.Pass(r.limits.recoveryLife)
	step("the expiry of the member's", nil, recovery, recovery, recovery, "", "")
	step("another", refusal(member.askRecovery()), recovery, recovery, recovery, "", "")
	both := recovery + "+" + timeline
	step("a removal", o.act(group.Removal{Accounts: accounts(member)}), both, both, access, timeline, "")

	m := other.message(r.state().Epoch, 1)
	step("a message", refusal(other.submit(m)), timeline, timeline, "", timeline, "")
	step("its repeat", refusal(other.submit(m)), "", "", "", "", "")
	both = application + "+" + timeline
	step("an approval", protocol.First(applicant.apply(o.invite(group.InviteBody{})), admin.approve(applicant)), both, both, "", timeline, access)
}
