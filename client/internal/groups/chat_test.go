package groups_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func (m member) wantUnread(count int, mentioned bool) {
	m.t.Helper()
	if chat := m.chat(); chat.Unread != count || chat.Mentioned != mentioned {
		m.t.Errorf("%s has %d unread, mentioned %t; want %d, %t", m.Name, chat.Unread, chat.Mentioned, count, mentioned)
	}
}

func TestNeitherAJoinNorOwnMessageIsUnread(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	laptop := member{bob.Link("laptop").AwaitHistory(), t, bob.group}
	alice.say("read this")
	bob.Must(bob.MarkRead(t.Context(), bob.find("read this").ID))
	alice.admit(testclient.New(t, "Carol", host.Link()))
	laptop.say("from my laptop")
	bob.find("Alice let Carol in")
	bob.find("from my laptop")
	bob.Open()
	bob.sync()
	if unread := must(bob.Unread(t.Context())); unread != (client.Unread{}) {
		t.Errorf("Bob has %+v", unread)
	}
}

func TestUnreadCountsMentionsAndReplies(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	alice.say("before Carol")
	carol := alice.admit(testclient.New(t, "Carol", host.Link()))
	bob.find("Alice let Carol in")
	bob.wantUnread(1, false)
	carol.wantUnread(0, false)

	// The reply is written before its parent has been sent.
	alice.Open(offline)
	question := alice.Say(alice.group, "lunch, @BOB?")
	alice.Must(refusal(alice.Send(t.Context(), alice.group, client.Outgoing{Text: "at noon", ReplyTo: question})))
	alice.sync()
	if reply := bob.find("at noon"); reply.Quote == nil || reply.Quote.Text != "lunch, @BOB?" || reply.Name != "Alice" {
		t.Errorf("Bob has the reply as %+v", reply)
	}
	carol.sees("lunch, @BOB?", "at noon")
	alice.wantUnread(0, false)
	bob.wantUnread(3, true)
	carol.wantUnread(2, false)
	bob.Must(bob.MarkRead(t.Context(), bob.find("lunch, @BOB?").ID))
	bob.Open()
	bob.wantUnread(1, false)

	// A reply to what a newcomer cannot read is shown without its quote.
	bob.Must(refusal(bob.Send(t.Context(), bob.group, client.Outgoing{Text: "true", ReplyTo: bob.find("before Carol").ID})))
	if mine, theirs := alice.find("true"), carol.find("true"); mine.Quote == nil || !mine.Quote.Mine || theirs.Quote != nil {
		t.Errorf("the quotes are %+v and %+v", mine.Quote, theirs.Quote)
	}
}

func TestEditsAndDeletionsReachTheGroup(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	first, second := alice.say("teh"), alice.say("oops")
	alice.Must(refusal(alice.Edit(t.Context(), first, "the")))
	alice.Must(refusal(alice.Delete(t.Context(), second)))
	alice.say("end")
	bob.find("end")
	if texts := bob.Texts(bob.group); texts[0] != "the" || slices.Contains(texts, "oops") {
		t.Errorf("Bob has %q", texts)
	}
}

func TestNicknames(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	rename := func(nickname string) { bob.Must(bob.SetGroupNickname(t.Context(), bob.group, nickname)) }
	called := func(reader member, want string) {
		t.Helper()
		text := fmt.Sprint("message ", len(bob.History(bob.group)))
		if bob.say(text); reader.find(text).Name != want {
			t.Errorf("%s calls Bob %q, want %q", reader.Name, reader.find(text).Name, want)
		}
	}
	rename(" Bobby\r\n")
	called(alice, "Bobby")
	alice.wantUnread(1, false)
	alice.say("@bobby look")
	bob.find("@bobby look")
	bob.wantUnread(1, true)
	wantError(t, refusal(alice.FindInGroup(t.Context(), alice.group, "Bobby")), client.CodeNotFound, "Bobby")
	if found := must(alice.FindInGroup(t.Context(), alice.group, " BOB ")); found != bob.ID {
		t.Errorf("Bob is found as %s", found)
	}

	carol := alice.admit(testclient.New(t, "Carol", host.Link()))
	bob.find("Alice let Carol in")
	called(carol, "Bobby")
	rename("аlice") // with a Cyrillic letter
	called(carol, "аlice ("+client.ShortID(bob.ID)+")")
	rename("")
	called(carol, "Bob")
	wantError(t, bob.SetGroupNickname(t.Context(), bob.group, strings.Repeat("é", 129)), client.CodeTooLong, "256")

	rename("Robert")
	called(alice, "Robert")
	bob.Must(bob.LeaveGroup(t.Context(), bob.group))
	alice.admit(bob.User)
	called(alice, "Bob")
}

func TestAMessageWaitsForItsKey(t *testing.T) {
	host, all := crewWith(t, noCards, "Bob", "Carol")
	alice, bob, carol := all[0], all[1], all[2]
	alice.do(client.GroupPromote, carol)
	alice.say("one")
	bob.find("one")
	bob.inProfile(func(tx *profile.Tx, _ *account.Self) { groups.LoseKeys(tx, group.ID(bob.group)) })
	alice.admit(testclient.New(t, "Dave", host.Link(), noCards)) // a new epoch
	alice.Must(alice.SetGroupNickname(t.Context(), alice.group, "Al"))
	alice.say("two @Bob")
	carol.Must(refusal(carol.Send(t.Context(), carol.group, client.Outgoing{Text: "three", ReplyTo: carol.find("two @Bob").ID})))
	alice.find("three")
	bob.Open()
	bob.sync()
	if texts, info := bob.Texts(bob.group), bob.info(); !slices.Equal(texts, []string{"one", "", ""}) || !info.KeyMissing || !bob.chat().Last.Waiting {
		t.Fatalf("without its key, Bob has %q and %+v", texts, info)
	}
	bob.wantUnread(1, false)
	bob.Must(bob.MarkRead(t.Context(), bob.chat().Last.ID))
	held := bob.Say(bob.group, "four")
	bob.awaitMessage(held, func(m client.Message) bool { return m.State == client.Queued && strings.Contains(m.Reason, "key") })

	recovering := func(info client.GroupInfo) bool { return info.Recovering }
	bob.await("asks for a key by itself", recovering)
	alice.Must(alice.Dismiss(t.Context(), alice.AwaitRequest(bob.ID).ID))
	bob.await("hears of the rejection", func(info client.GroupInfo) bool { return !recovering(info) })
	bob.sync()
	if recovering(bob.info()) {
		t.Error("Bob asks again by himself")
	}
	carol.sync()
	if !recovering(must(bob.RecoverGroup(t.Context(), bob.group))) {
		t.Error("the recovery does not show")
	}
	if request := carol.AwaitRequest(bob.ID); request.Kind != client.GroupRecovery || request.GroupName != "crew" {
		t.Errorf("Carol is asked %+v", request)
	} else {
		carol.Must(refusal(carol.Accept(t.Context(), request.ID)))
	}
	bob.sees("one", "two @Bob", "three", "four")
	alice.sees("one", "two @Bob", "three", "four")
	bob.wantUnread(2, true)
	if quote := bob.find("three").Quote; quote == nil || quote.Text != "two @Bob" {
		t.Errorf("the reply quotes %+v", quote)
	}
	if info, name := bob.info(), bob.find("two @Bob").Name; info.KeyMissing || info.Recovering || info.Note != "" || name != "Al" {
		t.Errorf("afterwards Bob has %+v, and calls Alice %s", info, name)
	}
}

func TestAccountsRecoveredFromTheirPhrasesGetBackIn(t *testing.T) {
	host, all := crew(t, "Bob")
	link := all[0].link()
	for i, old := range all {
		phrase := must(old.Phrase(t.Context(), ""))
		old.Stop()
		all[i].User = testclient.Create(t, client.Setup{Name: old.Name, Phrase: phrase, Link: host.Link()})
		info := must(all[i].JoinGroup(testclient.Context(t), link))
		if isOwner := i == 0; info.State != client.GroupJoined || info.KeyMissing == isOwner || info.Recovering == isOwner {
			t.Fatalf("%s has %+v", old.Name, info)
		}
		// The old device's access ends, and with it the epoch that it had the key to.
		all[0].say("back: " + old.Name)
	}
	alice, bob := all[0], all[1]
	alice.do(client.GroupApprove, bob)
	bob.say("thanks")
	alice.find("thanks")
}

func TestInvitingAContact(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	elsewhere := testnet.Relay(t)
	carol, dave := member{testclient.New(t, "Carol", elsewhere.Link()), t, alice.group}, member{testclient.New(t, "Dave", elsewhere.Link()), t, alice.group}
	wantError(t, refusal(alice.InviteToGroup(t.Context(), alice.group, client.GroupInviteOptions{Contact: carol.ID})), client.CodeNotFound, "not one of your contacts")
	alice.Befriend(carol.User)
	bob.Befriend(dave.User)

	invite := alice.invite(client.GroupInviteOptions{Contact: carol.ID})
	wantError(t, refusal(dave.JoinGroup(t.Context(), invite.Link)), client.CodeRefused, "for another account")
	request := carol.AwaitRequest(alice.ID)
	if request.Kind != client.GroupInvitation || request.Group != alice.group || request.GroupName != "crew" || invite.For != "Carol" {
		t.Errorf("Carol is asked %+v", request)
	}
	carol.Must(refusal(carol.Accept(testclient.Context(t), request.ID)))
	carol.awaitState(client.GroupJoined) // Alice is not asked again

	// An ordinary member's invitation still needs an administrator.
	wantError(t, refusal(bob.InviteToGroup(t.Context(), bob.group, client.GroupInviteOptions{Contact: dave.ID})), client.CodeRefused, "administrators can invite")
	alice.Must(alice.UpdateGroup(t.Context(), alice.group, client.GroupUpdate{Policy: new(client.InviteContacts)}))
	wantError(t, refusal(bob.InviteToGroup(t.Context(), bob.group, client.GroupInviteOptions{})), client.CodeRefused, "invite links")
	bob.invite(client.GroupInviteOptions{Contact: dave.ID})
	dave.Must(refusal(dave.Accept(testclient.Context(t), dave.AwaitRequest(bob.ID).ID)))
	dave.Say(dave.group, "written while waiting")
	if request = alice.AwaitRequest(dave.ID); request.Name != "Dave" || request.Note != "invited by Bob" || dave.info().State != client.GroupPending {
		t.Errorf("Alice is asked %+v", request)
	}
	alice.Must(refusal(alice.Accept(t.Context(), request.ID)))
	carol.sees("written while waiting")
	for _, m := range []member{alice, carol, dave} {
		if unread := must(m.Unread(t.Context())); unread.Requests != 0 {
			t.Errorf("%s has %d requests left", m.Name, unread.Requests)
		}
	}
}

func TestWritingOffline(t *testing.T) {
	host, all := crew(t, "Bob", "Carol")
	alice, bob, carol := all[0], all[1], all[2]
	bob.Open(offline)
	carol.Open(offline)
	for _, text := range []string{"one", "two", "three"} {
		bob.Say(bob.group, text)
	}
	doomed := carol.Say(carol.group, "too late")
	alice.do(client.GroupRemove, carol)
	host.Stop()
	bob.Open(online)
	carol.Open(online)
	bob.awaitMessage(bob.find("one").ID, func(m client.Message) bool { return m.State == client.Queued && m.Reason != "" })
	host.Start()
	alice.sees("one", "two", "three")
	if failed := carol.awaitMessage(doomed, func(m client.Message) bool { return m.State == client.Failed }); failed.MayHaveArrived || !strings.Contains(failed.Reason, "removed") {
		t.Errorf("Carol's message ends as %+v", failed.Receipt)
	}
}

// Without WebSocket a member hears of a new epoch only by polling, so its message is refused and sealed again.
func TestAHostWithoutWebSocket(t *testing.T) {
	t.Parallel()
	host := testnet.Relay(t, testnet.NoWebSocket)
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	bob := alice.applicant(testclient.New(t, "Bob", testnet.Relay(t).Link()))
	alice.Must(refusal(alice.Accept(t.Context(), alice.AwaitRequest(bob.ID).ID)))
	bob.say("one")
	for _, text := range []string{"two", "three"} {
		alice.Must(alice.RotateGroup(t.Context(), alice.group))
		bob.say(text)
	}
	alice.sees("one", "two", "three")
	bob.sees("one", "two", "three")
	alice.do(client.GroupBan, bob)
	bob.awaitState(client.GroupRemoved)
}

func TestAGroupStaysWhenItsMembersMove(t *testing.T) {
	host, all := crew(t)
	alice, old, next := all[0], testnet.Relay(t), testnet.Relay(t)
	bob := alice.admit(testclient.New(t, "Bob", old.Link()))
	for _, m := range []member{alice, bob} {
		m.Must(m.Move(testclient.Context(t), next.Link()))
		m.Must(m.WaitMove(testclient.Context(t)))
	}
	old.Stop()
	host.Stop() // so that both must sign in anew, vouched for by their new home
	host.Start()
	alice.say("one")
	bob.say("two")
	alice.sees("one", "two")
	bob.sees("one", "two")
	wantError(t, refusal(alice.CreateGroup(t.Context(), client.NewGroup{Name: "x", Relay: host.Link()})), client.CodeRefused, "accounts that live on it")
	if chats := must(alice.Chats(t.Context(), 0)); len(chats) != 2 {
		t.Errorf("a refused group left a chat behind: %+v", chats)
	}
}

func TestAGroupOnTheEmbeddedRelay(t *testing.T) {
	t.Parallel()
	alice := create(t, testclient.New(t, "Alice", ""))
	if warning := alice.info().Warning; !strings.Contains(warning, "own computer") || !strings.Contains(warning, "while Godwit runs") {
		t.Errorf("the warning is %q", warning)
	}
	bob := alice.admit(testclient.New(t, "Bob", ""))
	bob.say("hello")
	alice.sees("hello")
}

func TestComingBackAfterMessagesHaveExpired(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	bob.Stop()
	alice.say("gone")
	alice.say("kept")
	alice.Stop()
	later := func() time.Time { return time.Now().Add(31 * 24 * time.Hour) }
	asOperator(t, host, alice.group, func(h hostStore) {
		kept := h.last("message")
		h.put(kept)
		h.check(h.Remove(h.log, kept.Sequence-1))
	})
	host.Stop()
	host.Start(testnet.Clock(later))
	bob.Open(func(o *client.Options) { o.Hooks.Now = later })
	bob.sees("kept")
	if !slices.ContainsFunc(bob.History(bob.group), func(m client.Message) bool { return m.Notice == client.NoticeGap }) {
		t.Error("nothing says that messages are missing")
	}
}
