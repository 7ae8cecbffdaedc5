package groups_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// made waits until the host has a change.
func (m member) made(sent string, err error) {
	m.t.Helper()
	m.Must(err)
	m.Must(refusal(m.Wait(testclient.Context(m.t), sent, client.TargetAccepted)))
}

// lawless has the member's client believe that it administers the group, so that it sends what another client could.
func (m member) lawless() {
	m.sync()
	m.inProfile(func(tx *profile.Tx, self *account.Self) {
		groups.AssumeRole(tx, group.ID(m.group), self.Account, group.RoleAdmin)
	})
	m.Open()
}

func (m member) awaitTimer(seconds int64) {
	m.t.Helper()
	wait.Until(m.t, fmt.Sprint(m.Name, "'s timer is ", seconds), func() bool { return m.chat().DisappearAfter == seconds })
}

func (m member) letPost(who client.Posting) {
	m.t.Helper()
	m.Must(m.UpdateGroup(testclient.Context(m.t), m.group, client.GroupUpdate{Posting: &who}))
}

func (m member) awaitPins(want ...string) (pinned []client.Message) {
	m.t.Helper()
	wait.Until(m.t, fmt.Sprint(m.Name, " has the pins ", want), func() bool {
		pinned = must(m.Pins(m.t.Context(), m.group))
		return slices.EqualFunc(pinned, want, func(m client.Message, text string) bool { return m.Text == text && m.Pinned })
	})
	return pinned
}

func TestAnAdministratorDeletesAnyonesMessage(t *testing.T) {
	_, all := crew(t, "Bob", "Carol")
	alice, bob, carol, ctx := all[0], all[1], all[2], t.Context()
	phone := member{bob.Link("phone").AwaitHistory(), t, bob.group}
	bob.say("spam")
	bob.say("ham")
	phone.sees("spam", "ham")
	wantError(t, refusal(carol.Delete(ctx, carol.find("spam").ID)), client.CodeNotAllowed, "administrator")
	alice.made(alice.Delete(ctx, alice.find("spam").ID))
	alice.find("You deleted a message from Bob")
	phone.find("Alice deleted a message from you")
	carol.find("Alice deleted a message from Bob")

	carol.lawless()
	carol.made(carol.Delete(ctx, carol.find("ham").ID))
	carol.say("after")
	for _, m := range []member{alice, bob, phone} {
		m.sees("ham", "after")
	}
}

func TestOnlyAdministratorsSetTheTimer(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob, ctx := all[0], all[1], t.Context()
	wantError(t, refusal(bob.SetDisappearing(ctx, bob.group, time.Minute)), client.CodeNotAllowed, "only administrators")
	alice.made(alice.SetDisappearing(ctx, alice.group, time.Hour))
	alice.admit(testclient.New(t, "Carol", host.Link())).awaitTimer(3600)

	bob.lawless()
	bob.made(bob.SetDisappearing(ctx, bob.group, 0))
	bob.say("for ever")
	if m := alice.find("for ever"); m.ExpiresAt.IsZero() || alice.chat().DisappearAfter != 3600 {
		t.Errorf("the message goes at %v, and the timer is %d", m.ExpiresAt, alice.chat().DisappearAfter)
	}
}

func TestATimerSetTooLateIsTakenBack(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob, ctx := all[0], all[1], t.Context()
	alice.made(alice.SetDisappearing(ctx, alice.group, time.Hour))
	alice.do(client.GroupPromote, bob)
	bob.sync()
	bob.Open(offline)
	alice.do(client.GroupDemote, bob)
	must(bob.SetDisappearing(ctx, bob.group, 0))
	bob.Say(bob.group, "for ever")
	bob.awaitTimer(0)
	bob.Open(online)
	bob.awaitTimer(3600)
	bob.find("Your timer change was not delivered, and is taken back: only administrators set a group's timer")
	for _, m := range all {
		m.awaitMessage(m.find("for ever").ID, func(m client.Message) bool { return !m.ExpiresAt.IsZero() })
	}
}

func TestWhereOnlyAdministratorsPost(t *testing.T) {
	_, all := crew(t, "Bob", "Carol")
	alice, bob, carol, ctx := all[0], all[1], all[2], t.Context()
	earlier := bob.say("earlier")
	bob.Open(offline)
	queued := bob.Say(bob.group, "queued")
	alice.letPost("admins")
	alice.say("news")
	bob.Open(online)
	bob.awaitMessage(queued, func(m client.Message) bool { return m.State == client.Failed && !m.MayHaveArrived })

	news := bob.find("news").ID
	wantError(t, refusal(bob.Send(ctx, bob.group, client.Outgoing{Text: "more"})), client.CodeNotAllowed, "only administrators post")
	wantError(t, refusal(bob.Edit(ctx, earlier, "more")), client.CodeNotAllowed, "only administrators post")
	wantError(t, refusal(bob.PinMessage(ctx, news, true)), client.CodeNotAllowed, "only administrators post")
	if chat := bob.chat(); !chat.Listening || chat.Can.Has(client.CanSend) {
		t.Errorf("got %+v", chat)
	}
	bob.made(bob.React(ctx, news, "👍", true))
	bob.made(bob.Delete(ctx, earlier))
	alice.awaitMessage(alice.find("news").ID, func(m client.Message) bool { return len(m.Reactions) == 1 })

	carol.lawless()
	carol.say("heckling")
	alice.find("Carol wrote here, where only administrators post. It is not shown, and their app may not have told them.")
	alice.sees("news")
}

func TestWhatARuleOvertakesIsNeverDelivered(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	bob.sync()
	bob.Open(offline)
	alice.letPost("admins")
	bob.inProfile(func(tx *profile.Tx, self *account.Self) { groups.SealUnread(tx, self, group.ID(bob.group), "late") })
	bob.Open(offline)
	wantError(t, refusal(bob.Wait(testclient.Context(t), "late", client.TargetAccepted)), client.CodeRefused, "only administrators post")
}

func TestPinsReachDevicesAndNewcomers(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob, ctx := all[0], all[1], t.Context()
	rules, gone := bob.say("rulez"), bob.say("gone")
	bob.made(bob.PinMessage(ctx, rules, true))
	alice.made(alice.PinMessage(ctx, alice.find("gone").ID, true))
	bob.made(bob.Edit(ctx, rules, "rules"))
	alice.find("Bob pinned a message")
	bob.awaitPins("gone", "rules")
	bob.made(bob.Delete(ctx, gone))
	alice.awaitPins("rules")
	alice.made(alice.SetDisappearing(ctx, alice.group, time.Hour))
	alice.made(alice.PinMessage(ctx, alice.say("fleeting"), true))
	member{alice.Link("phone").AwaitHistory(), t, alice.group}.awaitPins("fleeting", "rules")

	carol := alice.admit(testclient.New(t, "Carol", host.Link()))
	if m := carol.awaitPins("rules")[0]; m.Name != "Bob" || m.PassedOnByName != "Alice" || m.Unread {
		t.Errorf("got %+v", m)
	}
	bob.made(bob.Edit(ctx, rules, "new rules"))
	carol.made(carol.PinMessage(ctx, carol.awaitPins("new rules")[0].ID, false))
	bob.awaitPins("fleeting")
}

func TestAVerifiedCopyReplacesAPinnedOne(t *testing.T) {
	_, all := crew(t)
	all[0].inProfile(func(tx *profile.Tx, _ *account.Self) {
		m := history.Message{ID: "m", Chat: all[0].group, Text: "told", Pin: history.Pin{On: true, Revision: 1}, PassedOnBy: &history.Author{Name: "Bob"}}
		history.Backfill(tx, m, 5)
		chat, _ := history.GetChat(tx, m.Chat)
		chat.AddEarlier(tx, history.Message{ID: "m", Chat: m.Chat, Text: "proven"}, 5)
		if got := history.Pinned(tx, chat); len(got) != 1 || got[0].Text != "proven" || got[0].PassedOnBy != nil {
			t.Errorf("got %+v", got)
		}
	})
}

func TestPinsHaveALimit(t *testing.T) {
	_, all := crew(t)
	alice := all[0]
	for i := range client.MaxPins {
		must(alice.PinMessage(t.Context(), alice.Say(alice.group, fmt.Sprint(i)), true))
	}
	wantError(t, refusal(alice.PinMessage(t.Context(), alice.Say(alice.group, "more"), true)), client.CodeNotAllowed, "at most 25")
}
