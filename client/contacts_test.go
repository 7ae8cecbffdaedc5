package client_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func strangers(t *testing.T) (server *testnet.Server, alice, bob *testclient.User) {
	t.Helper()
	t.Parallel()
	server = testnet.Relay(t)
	return server, testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
}

func add(u *testclient.User, t *testing.T, invite, note string) client.Added {
	t.Helper()
	added, err := u.AddContact(t.Context(), invite, note)
	u.Must(err)
	return added
}

func requestsOf(u *testclient.User, t *testing.T) []client.Request {
	t.Helper()
	list, err := u.Requests(t.Context())
	u.Must(err)
	return list
}

func hasNotice(u *testclient.User, chat string, kind client.Notice) bool {
	return slices.ContainsFunc(u.History(chat), func(m client.Message) bool { return m.Notice == kind })
}

func TestRequestWithANote(t *testing.T) {
	_, alice, bob := strangers(t)
	invite := alice.InviteLink()
	first := add(bob, t, "> "+strings.ToUpper(invite), " we met at the lake\r\n")
	early := bob.Say(alice.ID, "written before she accepts")
	if again := add(bob, t, invite, ""); again.Contact || first.Contact || first.Name != "Alice" {
		t.Errorf("added %+v, then %+v", first, again)
	}
	request := alice.AwaitRequest(bob.ID)
	syncNow(bob, t)
	syncNow(alice, t)
	if request.Name != "Bob" || request.Note != "we met at the lake" || unreadOf(alice, t).Requests != 1 || len(requestsOf(alice, t)) != 1 {
		t.Errorf("Alice has %+v", requestsOf(alice, t))
	}
	if mine := requestsOf(bob, t); len(mine) != 1 || mine[0].Incoming || mine[0].State != client.TargetAccepted {
		t.Errorf("Bob has %+v", mine)
	}
	if got := receiptOf(bob, t, early); got != (client.Receipt{State: client.Queued, Reason: "waiting for Alice to accept"}) {
		t.Errorf("got %+v", got)
	}
	if added := add(alice, t, bob.InviteLink(), ""); !added.Contact {
		t.Error("adding someone who has asked did not accept them")
	}
	alice.Expect(bob.ID, "written before she accepts")
	if len(requestsOf(alice, t))+len(requestsOf(bob, t)) != 0 || hasNotice(bob, alice.ID, client.NoticeReconnect) {
		t.Error("a request is left")
	}
}

func TestCrossedRequestsMakeAContact(t *testing.T) {
	_, alice, bob := strangers(t)
	alice.Open(offline)
	bob.Open(offline)
	add(alice, t, bob.InviteLink(), "")
	add(bob, t, alice.InviteLink(), "")
	alice.Open(online)
	bob.Open(online)
	alice.AwaitContact(bob.ID)
	bob.AwaitContact(alice.ID)
	alice.Deliver(bob.ID, "snap")
	bob.Expect(alice.ID, "snap")
	if hasNotice(alice, bob.ID, client.NoticeReconnect) || hasNotice(bob, alice.ID, client.NoticeReconnect) {
		t.Error("one was taken for a wish to reconnect")
	}
}

func TestBadInvitesChangeNothing(t *testing.T) {
	server, alice, bob := strangers(t)
	var ahead atomic.Int64
	bob.Open(offline, func(o *client.Options) {
		o.Hooks.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	invite := alice.InviteLink()
	for text, want := range map[string]string{
		invite[:len(invite)-9]: "cut off or mistyped",
		server.Link():          "this is a relay link, not a contact invite",
		"hello":                "no godwit:// link",
		alice.ID[:40]:          "account ID is cut off",
	} {
		_, err := bob.AddContact(t.Context(), text, "")
		wantError(t, err, client.CodeBadLink, want)
	}
	_, err := bob.AddContact(t.Context(), bob.InviteLink(), "")
	wantError(t, err, client.CodeBadInput, "your own invite")
	_, err = bob.AddContact(t.Context(), invite, strings.Repeat("é", 513))
	wantError(t, err, client.CodeTooLong, "1026 bytes")
	ahead.Store(int64(8 * 24 * time.Hour))
	_, err = bob.AddContact(t.Context(), invite, "")
	wantError(t, err, client.CodeExpiredLink, "expired on")
	if chats, _ := bob.Chats(t.Context(), 0); len(chats) != 1 || len(requestsOf(bob, t)) != 0 {
		t.Errorf("got %+v", chats)
	}
}

func TestAnAccountThatIsNotPublicRefusesAddingByID(t *testing.T) {
	_, alice, bob := strangers(t)
	_, err := bob.Wait(testclient.Context(t), add(bob, t, alice.ID, "").Sent, client.TargetAccepted)
	wantError(t, err, client.CodeRefused, "refused the request")
	add(bob, t, alice.InviteLink(), "") // a failed request does not stand in the way of a good one
	alice.AwaitRequest(bob.ID)
	syncNow(bob, t)
	if outbox, _ := bob.Outbox(t.Context()); len(outbox) != 0 {
		t.Errorf("got %+v", outbox)
	}
}

func TestWithdrawingARequest(t *testing.T) {
	_, alice, bob := strangers(t)
	bob.Open(offline)
	_, err := bob.Cancel(t.Context(), add(bob, t, alice.InviteLink(), "").Sent)
	bob.Must(err)
	if chats, _ := bob.Chats(t.Context(), 0); len(requestsOf(bob, t)) != 0 || len(chats) != 1 {
		t.Errorf("after canceling: %+v", chats)
	}
	add(bob, t, alice.InviteLink(), "")
	bob.Must(bob.RemoveContact(t.Context(), alice.ID))
	if synced := syncNow(bob, t); synced.Pending != 0 || syncNow(alice, t).Received != 0 {
		t.Errorf("something was sent: %+v", synced)
	}
}

func TestDismissingBlocksNothingAndBlockingDoes(t *testing.T) {
	_, alice, bob := strangers(t)
	askAgain := func() {
		bob.Must(bob.RemoveContact(t.Context(), alice.ID))
		_, err := bob.Wait(testclient.Context(t), add(bob, t, alice.InviteLink(), "").Sent, client.TargetAccepted)
		bob.Must(err)
		syncNow(alice, t)
	}
	askAgain()
	alice.Must(alice.Dismiss(t.Context(), bob.ID))
	if syncNow(alice, t); len(requestsOf(alice, t)) != 0 || syncNow(bob, t).Received != 0 {
		t.Error("dismissing left the request, or sent something")
	}
	if askAgain(); len(requestsOf(alice, t)) != 1 {
		t.Error("a dismissed person could not ask again")
	}
	alice.Must(alice.Block(t.Context(), bob.ID))
	if askAgain(); len(requestsOf(alice, t)) != 0 || unreadOf(alice, t).Requests != 0 {
		t.Error("a blocked person could ask")
	}
	who, err := alice.FindPerson(t.Context(), "bob")
	alice.Must(err)
	alice.Must(alice.Unblock(t.Context(), who))
	if askAgain(); len(requestsOf(alice, t)) != 1 {
		t.Error("an unblocked person could not ask")
	}
}

func TestNobodyCanTakeAnotherContactsName(t *testing.T) {
	server, alice, bob := pair(t)
	mallory := testclient.New(t, "Mallory", server.Link())
	alice.Befriend(mallory)
	mallory.Must(mallory.SetName(t.Context(), "Bob"))
	wait.Until(t, "Alice is told", func() bool { return hasNotice(alice, mallory.ID, client.NoticeEvent) })
	for name, want := range map[string]string{"BOB": bob.ID, "mallory ": mallory.ID, mallory.ID: mallory.ID} {
		if got, err := alice.FindChat(t.Context(), name); got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}

	other := testclient.New(t, "bob", server.Link())
	alice.Befriend(other)
	_, err := alice.FindChat(t.Context(), "Bob")
	wantError(t, err, client.CodeAmbiguous, other.ID)
	alice.Must(alice.SetAlias(t.Context(), other.ID, "Bob"))
	if got, err := alice.FindPerson(t.Context(), "bob"); got != other.ID {
		t.Errorf("an alias did not come first: %s, %v", got, err)
	}
}

func TestSafetyNumberIsTheSameOnBothSides(t *testing.T) {
	server, alice, bob := pair(t)
	hers, _ := alice.SafetyNumber(t.Context(), bob.ID)
	his, _ := bob.SafetyNumber(t.Context(), alice.ID)
	other, _ := alice.SafetyNumber(t.Context(), testclient.New(t, "Bob", server.Link()).ID)
	if hers != his || hers == other || len(hers) != 71 {
		t.Errorf("got %q, %q and %q", hers, his, other)
	}
}

func TestANewcomerNeedsOnlyAnInvite(t *testing.T) {
	server, alice, _ := strangers(t)
	admitting, err := alice.Invite(testclient.Context(t), client.InviteOptions{Admit: true})
	alice.Must(err)
	for _, c := range []struct {
		link     string
		embedded bool
	}{{admitting.Link, false}, {admitting.Link, true}, {alice.InviteLink(), true}} { // its token admits one
		carol := testclient.New(t, "Carol", c.link)
		alice.AwaitRequest(carol.ID)
		if account, _ := carol.Account(t.Context()); account.Home.Embedded != c.embedded || !c.embedded && account.Home.ID != string(server.ID()) {
			t.Errorf("Carol lives on %+v", account.Home)
		}
	}
}
