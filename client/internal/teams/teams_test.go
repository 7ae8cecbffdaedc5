package teams_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestEveryoneIsBroughtIntoTheRooms(t *testing.T) {
	tm := newTeam(t)
	before := tm.room(tm.ann, "before", false)
	bob := tm.member("Bob")
	after := tm.room(tm.ann, "after", false)
	for _, id := range []string{before, after} {
		tm.awaitRoster(bob, id, "Ann* Bob")
		chat, info := must(bob.Chat(tm.ctx, id)), must(bob.Group(tm.ctx, id))
		if chat.Team != tm.id || chat.IsTeam || info.In != tm.id || info.History != client.TeamHistory || info.Can.Has(client.CanAddRoom) {
			t.Errorf("the room is %+v and %+v", chat, info)
		}
	}
	tm.wantRooms(bob, "after member", "before member")
	if !must(bob.Chat(tm.ctx, tm.id)).IsTeam || !must(tm.ann.Group(tm.ctx, tm.id)).Can.Has(client.CanAddRoom) {
		t.Error("the team does not show as one")
	}
	for _, u := range []*testclient.User{tm.ann, bob} {
		if unread := must(u.Unread(tm.ctx)); unread != (client.Unread{}) {
			t.Errorf("%s has %+v", u.Name, unread)
		}
	}
	bob.Deliver(before, "hello")
	tm.ann.Expect(before, "hello")
	wantError(t, refusal(bob.CreateGroup(tm.ctx, client.NewGroup{Name: "mine", In: tm.id})), client.CodeRefused, "administrators")
	wantError(t, refusal(bob.CreateGroup(tm.ctx, client.NewGroup{Name: "mine", Private: true})), client.CodeBadInput, "private")
	wantError(t, tm.ann.ManageGroup(tm.ctx, before, client.GroupPromote, bob.ID), client.CodeNotAllowed, "follow")
}

func TestWhoeverGoesOutOfARoomStaysOutUntilTheyAsk(t *testing.T) {
	tm := newTeam(t)
	left, removed, bob := tm.room(tm.ann, "left", false), tm.room(tm.ann, "removed", false), tm.member("Bob")
	tm.awaitRoster(bob, left, "Ann* Bob")
	tm.awaitRoster(bob, removed, "Ann* Bob")
	bob.Must(bob.LeaveGroup(tm.ctx, left))
	bob.Must(bob.ForgetGroup(tm.ctx, left))
	tm.ann.Must(tm.ann.ManageGroup(tm.ctx, removed, client.GroupRemove, bob.ID))
	tm.awaitState(bob, removed, client.GroupRemoved)
	laptop := bob.Link("laptop").AwaitHistory()
	tm.awaitRoster(tm.member("Cat"), left, "Ann* Cat") // so the list has come again
	tm.sync(bob, laptop, tm.ann)
	tm.wantRooms(bob, "left ", "removed removed")
	tm.wantRooms(laptop, "left ", "removed removed")

	// The device that asks need not be there for the answer.
	tm.ann.Stop()
	bob.Must(bob.JoinRoom(tm.ctx, tm.id, left))
	tm.sync(bob)
	bob.Stop()
	tm.ann.Open()
	tm.awaitRoster(laptop, left, "Ann* Bob Cat")
	laptop.Deliver(left, "back")
	tm.ann.Expect(left, "back")
}

func TestAPrivateRoomIsKnownOnlyToThoseInIt(t *testing.T) {
	tm := newTeam(t)
	bob, cat, dan := tm.member("Bob"), tm.member("Cat"), tm.member("Dan")
	id := tm.room(tm.ann, "board", true)
	tm.sync(bob)
	tm.wantRooms(bob)
	wantError(t, bob.JoinRoom(tm.ctx, tm.id, id), client.CodeNotFound, "no such room")
	must(tm.ann.InviteToGroup(tm.ctx, id, client.GroupInviteOptions{Contact: bob.ID}))
	tm.awaitRoster(bob, id, "Ann* Bob")
	tm.sync(cat)
	tm.wantRooms(cat)
	tm.do(client.GroupPromote, cat)
	tm.awaitRoster(cat, id, "Ann* Cat+ Bob")

	tm.apply(dan, id)
	tm.ann.Must(refusal(tm.ann.Accept(tm.ctx, tm.ann.AwaitRequest(dan.ID).ID)))
	tm.await(dan, id, "knows the room's team", func(g client.GroupInfo) bool { return g.In == tm.id && g.Private })

	bob.Must(bob.LeaveGroup(tm.ctx, id))
	wantError(t, bob.JoinRoom(tm.ctx, tm.id, id), client.CodeRefused, "private")
	must(tm.ann.InviteToGroup(tm.ctx, id, client.GroupInviteOptions{Contact: bob.ID}))
	tm.awaitRoster(bob, id, "Ann* Cat+ Bob Dan")
}

func TestNobodyOutsideTheTeamGetsIntoARoom(t *testing.T) {
	tm := newTeam(t)
	id, eve := tm.room(tm.ann, "general", false), tm.user("Eve")
	tm.apply(eve, id)
	wantError(t, tm.ann.ManageGroup(tm.ctx, id, client.GroupApprove, eve.ID), client.CodeNotFound, "no request")
	tm.awaitState(eve, id, client.GroupRejected)
	wantError(t, refusal(tm.ann.InviteToGroup(tm.ctx, id, client.GroupInviteOptions{Contact: eve.ID})), client.CodeRefused, "not in the team")
}

func TestRolesAndOwnershipFollowTheTeam(t *testing.T) {
	tm := newTeam(t)
	bob, cat := tm.administrator("Bob"), tm.member("Cat")
	id := tm.room(bob, "bobs", false)
	tm.awaitRoster(cat, id, "Ann* Bob+ Cat")
	tm.do(client.GroupDemote, bob)
	tm.awaitRoster(cat, id, "Ann* Bob Cat")
	tm.do(client.GroupTransfer, cat)
	tm.awaitRoster(bob, id, "Cat* Ann Bob")
}

func TestABanAndItsEndReachEveryRoom(t *testing.T) {
	tm := newTeam(t)
	open, own, bob := tm.room(tm.ann, "open", false), tm.room(tm.ann, "own", false), tm.member("Bob")
	tm.awaitRoster(bob, open, "Ann* Bob")
	tm.awaitRoster(bob, own, "Ann* Bob")
	tm.ann.Must(tm.ann.ManageGroup(tm.ctx, own, client.GroupBan, bob.ID))
	tm.do(client.GroupBan, bob)
	if g := must(tm.ann.Group(tm.ctx, open)); roster(g) != "Ann*" || len(g.Banned) != 1 || g.RotationDue {
		t.Errorf("when the ban returns, the room is %+v", g)
	}
	tm.awaitState(bob, open, client.GroupRemoved)
	tm.do(client.GroupUnban, bob)
	tm.awaitRoster(tm.admit(bob), open, "Ann* Bob")
	if len(must(tm.ann.Group(tm.ctx, own)).Banned) != 1 {
		t.Error("the room's own ban was lifted with the team's")
	}
}

func TestAnotherAdministratorFinishesARemoval(t *testing.T) {
	tm := newTeam(t)
	id, bob, cat, dan := tm.room(tm.ann, "general", false), tm.administrator("Bob"), tm.member("Cat"), tm.member("Dan")
	for _, u := range []*testclient.User{bob, cat, dan} {
		tm.awaitRoster(u, id, "Ann* Bob+ Cat Dan")
	}
	bob.Stop()
	tm.ann.Stop()
	tm.ann.Open(stopAtSecondRemoval)
	wantError(t, tm.ann.ManageGroup(tm.ctx, tm.id, client.GroupRemove, dan.ID), client.CodeUnfinished, "general")
	tm.ann.Stop()
	tm.awaitState(dan, id, client.GroupRemoved)

	tm.awaitRoster(cat, tm.id, "Ann* Bob+ Cat")
	sent := cat.Say(id, "not for Dan")
	wait.Until(t, "the message is held", func() bool {
		return strings.Contains(must(cat.Message(tm.ctx, sent)).Reason, "Dan is no longer in the team")
	})
	bob.Open()
	tm.awaitRoster(cat, id, "Ann* Bob+ Cat")
	bob.Expect(id, "not for Dan")
}

func stopAtSecondRemoval(o *client.Options) {
	removed := false
	o.Hooks.Step = func(step string) error {
		if removed && step == "group.member.remove" {
			return errors.New("killed")
		}
		removed = removed || step == "group.member.remove-done"
		return nil
	}
}

func TestWhoeverLeavesTheTeamHandsOverTheirRooms(t *testing.T) {
	tm := newTeam(t)
	bob, cat := tm.administrator("Bob"), tm.member("Cat")
	tm.ann.Stop()
	id := tm.room(bob, "bobs", false)
	tm.awaitRoster(cat, id, "Bob* Cat")
	cat.Stop() // or she may remove him, once the room is hers, before he has left it
	bob.Must(bob.LeaveGroup(tm.ctx, tm.id))
	if state := must(bob.Group(tm.ctx, id)).State; state != client.GroupLeft && state != client.GroupRemoved { // the heir may be quicker
		t.Errorf("Bob is %s in his room", state)
	}
	cat.Open()
	tm.ann.Open()
	tm.awaitRoster(cat, id, "Ann* Cat")
}

func TestClosingATeamClosesItsRooms(t *testing.T) {
	tm := newTeam(t)
	first, second, bob := tm.room(tm.ann, "first", false), tm.room(tm.ann, "second", false), tm.member("Bob")
	tm.awaitRoster(bob, second, "Ann* Bob")
	tm.ann.Must(tm.ann.CloseGroup(tm.ctx, first))
	tm.ann.Must(tm.ann.UpdateGroup(tm.ctx, second, client.GroupUpdate{Name: new("renamed")}))
	cat := tm.member("Cat")
	tm.awaitRoster(cat, second, "Ann* Bob Cat")
	tm.wantRooms(cat, "renamed member")
	tm.ann.Must(tm.ann.CloseGroup(tm.ctx, tm.id))
	tm.awaitState(bob, second, client.GroupClosed)
}

func TestARevokedInviteIsReplaced(t *testing.T) {
	tm := newTeam(t)
	id := tm.room(tm.ann, "general", false)
	tm.ann.Must(tm.ann.RevokeGroupInvite(tm.ctx, id, must(tm.ann.GroupInvites(tm.ctx, id))[0].ID))
	tm.awaitRoster(tm.member("Bob"), id, "Ann* Bob")
}
