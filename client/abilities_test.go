package client_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func errorOf[T any](_ T, err error) error { return err }

// agrees checks that a call succeeded if it was on offer, and was refused if it was not.
func agrees(t *testing.T, what string, can client.Abilities, a client.Ability, err error) {
	t.Helper()
	refused := slices.Contains([]string{client.CodeNotAllowed, client.CodeRefused}, client.ErrorCode(err))
	if can.Has(a) && err != nil || !can.Has(a) && !refused {
		t.Errorf("%s: %s is offered: %v, and gave %v", what, a, can.Has(a), err)
	}
}

// tryChat does to a chat and one of its messages all that can be done there, deleting last.
func tryChat(ctx context.Context, t *testing.T, u *testclient.User, id string) {
	t.Helper()
	wait.Until(t, u.Name+" has the message", func() bool { return errorOf(u.Message(ctx, id)) == nil })
	m := sure(u.Message(ctx, id))
	chat := sure(u.Chat(ctx, m.Chat))
	what := u.Name + " in " + chat.Name
	agrees(t, what, chat.Can, client.CanSend, errorOf(u.Send(ctx, chat.ID, client.Outgoing{Text: "more"})))
	agrees(t, what, m.Can, client.CanReply, errorOf(u.Send(ctx, chat.ID, client.Outgoing{Text: "re", ReplyTo: id})))
	agrees(t, what, chat.Can, client.CanSetTimer, errorOf(u.SetDisappearing(ctx, chat.ID, time.Duration(chat.DisappearAfter)*time.Second+time.Hour)))
	agrees(t, what, m.Can, client.CanReact, errorOf(u.React(ctx, id, "👍", true)))
	agrees(t, what, m.Can, client.CanEdit, errorOf(u.Edit(ctx, id, "by "+u.Name)))
	if !m.Mine {
		agrees(t, what, m.Can, client.CanReport, u.ReportPost(ctx, id, "why not"))
	}
	agrees(t, what, m.Can, client.CanDelete, errorOf(u.Delete(ctx, id)))
}

func lastOf(ctx context.Context, t *testing.T, u *testclient.User, chat, text string) (id string) {
	t.Helper()
	wait.Until(t, u.Name+" has "+text, func() bool {
		for _, m := range sure(u.Messages(ctx, chat, client.Page{})) {
			if m.Text == text {
				id = m.ID
			}
		}
		return id != ""
	})
	return id
}

func TestAbilitiesInADirectChat(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	first, second := alice.Deliver(bob.ID, "first"), alice.Deliver(bob.ID, "second")
	tryChat(ctx, t, bob, lastOf(ctx, t, bob, alice.ID, "first"))
	tryChat(ctx, t, alice, first)
	for range 2 {
		can := sure(alice.Chat(ctx, bob.ID)).Can
		agrees(t, "a person", can, client.CanSetAlias, alice.SetAlias(ctx, bob.ID, "Rob"))
		agrees(t, "a person", can, client.CanVerify, alice.SetVerified(ctx, bob.ID, true))
		alice.Must(alice.RemoveContact(ctx, bob.ID))
	}
	tryChat(ctx, t, alice, second)
	if can := sure(alice.Chat(ctx, alice.ID)).Can; !can.Has(client.CanSend) || can.Has(client.CanBlock) {
		t.Errorf("the notes to self offer %v", can)
	}
}

func TestAbilitiesInAChannel(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	channel := sure(alice.CreateChannel(ctx, client.NewChannel{Name: "news"}))
	post := alice.Deliver(channel.ID, "post")
	sure(bob.FollowChannel(ctx, channel.Link))
	tryChat(ctx, t, bob, lastOf(ctx, t, bob, channel.ID, "post"))
	tryChat(ctx, t, alice, post)
	for _, u := range []*testclient.User{bob, alice} {
		can := sure(u.Channel(ctx, channel.ID)).Can
		agrees(t, u.Name, can, client.CanUpdate, u.UpdateChannel(ctx, channel.ID, client.ChannelUpdate{Name: &u.Name}))
		agrees(t, u.Name, can, client.CanAddModerator, u.SetChannelModerator(ctx, channel.ID, bob.ID, true))
		agrees(t, u.Name, can, client.CanClose, u.CloseChannel(ctx, channel.ID))
	}
	can := sure(alice.Channel(ctx, channel.ID)).Can
	agrees(t, "closed", can, client.CanUpdate, alice.UpdateChannel(ctx, channel.ID, client.ChannelUpdate{Name: new("late")}))
}

func TestAbilitiesInAGroup(t *testing.T) {
	server, alice, bob := pair(t)
	ctx, carol := testclient.Context(t), testclient.New(t, "Carol", server.Link())
	id := sure(alice.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	for _, u := range []*testclient.User{bob, carol} {
		sure(u.JoinGroup(ctx, sure(alice.InviteToGroup(ctx, id, client.GroupInviteOptions{})).Link))
		alice.Must(alice.ManageGroup(ctx, id, client.GroupApprove, u.ID))
	}
	alice.Must(alice.ManageGroup(ctx, id, client.GroupPromote, bob.ID))
	offered := map[string]client.Abilities{ // by who acts on whom
		"AliceBob": {"remove", "ban", "demote", "transfer"}, "AliceCarol": {"remove", "ban", "promote", "transfer"}, "BobCarol": {"remove", "ban"},
	}
	for _, u := range []*testclient.User{carol, bob, alice} {
		syncNow(u, t)
		g := sure(u.Group(ctx, id))
		agrees(t, u.Name, g.Can, client.CanUpdate, u.UpdateGroup(ctx, id, client.GroupUpdate{Name: &u.Name}))
		agrees(t, u.Name, g.Can, client.CanInviteByLink, errorOf(u.InviteToGroup(ctx, id, client.GroupInviteOptions{})))
		agrees(t, u.Name, g.Can, client.CanRotate, u.RotateGroup(ctx, id))
		agrees(t, u.Name, g.Can, client.CanForget, u.ForgetGroup(ctx, id))
		for _, who := range g.Members {
			if !slices.Equal(who.Can, offered[u.Name+who.Name]) {
				t.Errorf("%s can %v %s", u.Name, who.Can, who.Name)
			}
			for _, a := range []client.Ability{client.CanRemove, client.CanBan, client.CanTransfer} {
				if !who.Can.Has(a) {
					agrees(t, u.Name+" on "+who.Name, who.Can, a, u.ManageGroup(ctx, id, client.GroupAction(a), who.Account))
				}
			}
		}
	}
	bob.Must(bob.ManageGroup(ctx, id, client.GroupBan, carol.ID))
	banned := sure(bob.Group(ctx, id)).Banned[0]
	agrees(t, "banned", banned.Can, client.CanUnban, bob.ManageGroup(ctx, id, client.GroupUnban, carol.ID))
	for _, u := range []*testclient.User{alice, bob} {
		can := sure(u.Group(ctx, id)).Can
		agrees(t, u.Name, can, client.CanLeave, u.LeaveGroup(ctx, id))
	}
	can := sure(bob.Group(ctx, id)).Can
	agrees(t, "after leaving", can, client.CanSetNickname, bob.SetGroupNickname(ctx, id, "Rob"))
	agrees(t, "after leaving", can, client.CanForget, bob.ForgetGroup(ctx, id))
}
