package groups_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestEachRefusalSaysWhatItIs(t *testing.T) {
	host, all := crew(t, "Bob")
	ctx, alice, bob := t.Context(), all[0], all[1]
	carol, dave := member{testclient.New(t, "Carol", host.Link()), t, alice.group}, member{testclient.New(t, "Dave", host.Link()), t, alice.group}
	join := func(link string) error { return refusal(carol.JoinGroup(ctx, link)) }
	resize := func(n int) error { return alice.UpdateGroup(ctx, alice.group, client.GroupUpdate{Capacity: &n}) }

	brief := alice.invite(client.GroupInviteOptions{Expires: time.Minute})
	carol.Open(func(o *client.Options) { o.Hooks.Now = func() time.Time { return time.Now().Add(2 * time.Minute) } })
	wantError(t, join(brief.Link), client.CodeExpiredLink, "expired on")
	carol.Open(func(o *client.Options) { o.Hooks.Now = nil })
	alice.Must(alice.RevokeGroupInvite(ctx, alice.group, brief.Link))
	wantError(t, join(brief.Link), client.CodeRefused, "has been revoked")
	once := alice.invite(client.GroupInviteOptions{MaxUses: 1})
	dave.Must(refusal(dave.JoinGroup(ctx, "\ufeff"+once.File)))
	alice.do(client.GroupApprove, dave)
	wantError(t, join(once.Link), client.CodeRefused, "has been used up")
	link := alice.link()
	alice.Must(resize(3))
	wantError(t, join(link), client.CodeRefused, "is full")
	alice.Must(resize(4))
	alice.do(client.GroupBan, carol)
	wantError(t, join(link), client.CodeRefused, "you are banned")
	wantError(t, join(link[:150]), client.CodeBadLink, "cut off")
	wantError(t, join(alice.InviteLink()), client.CodeBadLink, "a contact invite")
	if chats := must(carol.Chats(ctx, 0)); len(chats) != 1 {
		t.Errorf("refusals left a chat behind: %+v", chats)
	}
	alice.do(client.GroupUnban, carol)
	carol.Must(join(link))
	alice.Must(resize(3))
	wantError(t, alice.try(client.GroupApprove, carol), client.CodeRefused, "is full")

	for says, err := range map[string]error{
		"administrators can admit members":  bob.try(client.GroupApprove, carol),
		"administrators can remove members": bob.try(client.GroupRemove, dave),
		"administrators can ban members":    bob.try(client.GroupBan, dave),
		"administrators can lift bans":      bob.try(client.GroupUnban, dave),
		"owner can change roles":            bob.try(client.GroupDemote, dave),
		"owner can transfer it":             bob.try(client.GroupTransfer, dave),
		"owner can rotate":                  bob.RotateGroup(ctx, bob.group),
		"owner can close it":                bob.CloseGroup(ctx, bob.group),
		"owner can change its settings":     bob.UpdateGroup(ctx, bob.group, client.GroupUpdate{Name: new("mine")}),
		"owner can revoke":                  bob.RevokeGroupInvite(ctx, bob.group, link),
		"the owner cannot leave":            alice.LeaveGroup(ctx, alice.group),
		"nobody can ban the group's owner":  alice.try(client.GroupBan, alice),
		"not a member of this group yet":    carol.try(client.GroupRemove, bob),
	} {
		wantError(t, err, client.CodeRefused, says)
	}
	for says, err := range map[string]error{
		"name is blank":              refusal(alice.CreateGroup(ctx, client.NewGroup{Name: " \n"})),
		"not UTF-8":                  refusal(alice.CreateGroup(ctx, client.NewGroup{Name: "\xff"})),
		"the limit is 4096":          refusal(alice.CreateGroup(ctx, client.NewGroup{Name: "x", Description: strings.Repeat("x", 4097)})),
		"invite policy must be":      refusal(alice.CreateGroup(ctx, client.NewGroup{Name: "x", Policy: "all"})),
		"at most 1000 members":       resize(1001),
		"must be at least 1":         resize(0),
		"lasts at most 90 days":      refusal(alice.InviteToGroup(ctx, alice.group, client.GroupInviteOptions{Expires: 100 * 24 * time.Hour})),
		"at least a second":          refusal(alice.InviteToGroup(ctx, alice.group, client.GroupInviteOptions{Expires: -time.Hour})),
		"not an account ID":          alice.ManageGroup(ctx, alice.group, client.GroupBan, "bob"),
		"can be done to a member":    alice.try("shun", bob),
		"must change at least one p": alice.UpdateGroup(ctx, alice.group, client.GroupUpdate{}),
	} {
		wantError(t, err, client.CodeBadInput, says)
	}
	wantError(t, alice.ForgetGroup(ctx, alice.group), client.CodeNotAllowed, "still in this group")
	wantError(t, alice.RotateGroup(ctx, alice.ID), client.CodeNotFound, "not one of your groups")

	alice.Must(alice.CloseGroup(ctx, alice.group))
	if note := carol.awaitState(client.GroupRejected).Note; !strings.Contains(note, "closed") {
		t.Errorf("the applicant is told %q", note)
	}
	wantError(t, join(link), client.CodeRefused, "is closed")
	bob.awaitState(client.GroupClosed)
	wantError(t, refusal(bob.Send(ctx, bob.group, client.Outgoing{Text: "hello?"})), client.CodeNotAllowed, "is closed")
	wantError(t, alice.try(client.GroupPromote, bob), client.CodeRefused, "is closed")
	bob.Must(bob.ForgetGroup(ctx, bob.group))
	wantError(t, refusal(bob.Chat(ctx, bob.group)), client.CodeNotFound, "")
}

func TestAnApplicantIsToldTheOutcome(t *testing.T) {
	host, all := crew(t)
	ctx, alice := t.Context(), all[0]
	bob := alice.applicant(testclient.New(t, "Bob", host.Link()))
	told := func(state client.GroupState, says string) {
		t.Helper()
		if info := bob.awaitState(state); !strings.Contains(info.Note, says) || !bob.chat().ReadOnly {
			t.Errorf("Bob is told %q, want %q", info.Note, says)
		}
	}
	alice.AwaitRequest(bob.ID)
	alice.do(client.GroupReject, bob)
	told(client.GroupRejected, "turned down")
	wantError(t, alice.try(client.GroupApprove, bob), client.CodeNotFound, "no request waiting")

	invite := alice.invite(client.GroupInviteOptions{MaxUses: 5})
	for range 2 {
		bob.Must(refusal(bob.JoinGroup(ctx, invite.Link)))
	}
	alice.AwaitRequest(bob.ID)
	if list := must(alice.GroupInvites(ctx, alice.group)); !slices.ContainsFunc(list, func(i client.GroupInvite) bool { return i.Link == invite.Link && i.MaxUses == 5 }) {
		t.Errorf("the invites are %+v", list)
	}
	alice.Must(alice.RevokeGroupInvite(ctx, alice.group, invite.ID))
	told(client.GroupRejected, "revoked")
	wait.Until(t, "the request is gone", func() bool { return len(must(alice.GroupRequests(ctx, alice.group))) == 0 })

	// An application cannot be withdrawn, so one who has stopped waiting leaves as soon as it is approved.
	alice.applicant(bob.User)
	bob.Must(bob.LeaveGroup(ctx, bob.group))
	alice.do(client.GroupApprove, bob)
	alice.find("Bob left")
	told(client.GroupLeft, "you left")

	alice.admit(bob.User)
	alice.do(client.GroupBan, bob)
	told(client.GroupRemoved, "banned")
	if banned := alice.info().Banned; len(banned) != 1 || banned[0].Name != "Bob" {
		t.Errorf("the bans are %+v", banned)
	}
}
