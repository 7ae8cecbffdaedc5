package client_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// ask adds an invite, and waits until the request is at the other's relay.
func ask(u *testclient.User, t *testing.T, invite string) client.Added {
	t.Helper()
	added := add(u, t, invite, "")
	_, err := u.Wait(testclient.Context(t), added.Sent, client.TargetAccepted)
	u.Must(err)
	return added
}

func accept(u *testclient.User, t *testing.T, who string) {
	t.Helper()
	u.AwaitRequest(who)
	_, err := u.Accept(t.Context(), who)
	u.Must(err)
}

func syncAll(t *testing.T, users ...*testclient.User) {
	t.Helper()
	for _, u := range users {
		syncNow(u, t)
	}
}

// awaitHeard waits until a chat holds a text.
func awaitHeard(u *testclient.User, t *testing.T, chat, text string) {
	t.Helper()
	wait.Until(t, u.Name+" has "+text, func() bool { return slices.Contains(u.Texts(chat), text) })
}

// bothWays demands that each of a's devices and each of b's can write to all of the other's.
func bothWays(t *testing.T, as, bs []*testclient.User) {
	t.Helper()
	for _, sides := range [][2][]*testclient.User{{as, bs}, {bs, as}} {
		for i, writer := range sides[0] {
			text := fmt.Sprint("from ", writer.Name, i)
			writer.AwaitContact(sides[1][0].ID)
			writer.Deliver(sides[1][0].ID, text)
			for _, reader := range sides[1] {
				awaitHeard(reader, t, writer.ID, text)
			}
		}
	}
}

func only(u ...*testclient.User) []*testclient.User { return u }

func awaitRefusal(u *testclient.User, t *testing.T, id string) {
	t.Helper()
	wait.Until(t, "the message has failed", func() bool { return receiptOf(u, t, id).State == client.Failed })
	if got := receiptOf(u, t, id); !strings.Contains(got.Reason, "does not have you as a contact") || got.MayHaveArrived {
		t.Errorf("got %+v", got)
	}
}

func TestARemovedContactWhoAddsANewInviteIsARequestAndThenHeard(t *testing.T) {
	t.Parallel()
	for _, told := range []bool{false, true} {
		t.Run(fmt.Sprint("told ", told), func(t *testing.T) {
			_, alice, bob := pair(t)
			invite := alice.InviteLink()
			alice.Open(offline)
			alice.Must(alice.RemoveContact(t.Context(), bob.ID))
			if told {
				syncAll(t, alice, bob)
			}
			if added := ask(bob, t, invite); added.Contact == told || added.Unanswered == told {
				t.Errorf("got %+v", added)
			}
			first := bob.Say(alice.ID, "one")
			bob.Say(alice.ID, "two")
			if syncAll(t, bob, alice); told && receiptOf(bob, t, first).Reason != "waiting for Alice to accept" {
				t.Errorf("got %+v", receiptOf(bob, t, first))
			}
			if got := alice.Texts(bob.ID); len(got) != 0 || unreadOf(alice, t).Requests != 1 {
				t.Errorf("before she accepts, Alice has %q and %+v", got, unreadOf(alice, t))
			}
			alice.Open()
			accept(alice, t, bob.ID)
			syncNow(alice, t)
			alice.Expect(bob.ID, "one", "two")
			bothWays(t, only(alice), only(bob))
		})
	}
}

func TestWhatIsHeldIsEditedDeletedAndInvitesAsUsual(t *testing.T) {
	_, alice, bob := pair(t)
	invite := alice.InviteLink()
	alice.Open(offline)
	alice.Must(alice.RemoveContact(t.Context(), bob.ID))
	ask(bob, t, invite)
	_, err := bob.Edit(t.Context(), bob.Deliver(alice.ID, "tpyo"), "typo")
	bob.Must(err)
	_, err = bob.Delete(t.Context(), bob.Deliver(alice.ID, "regretted"))
	bob.Must(err)
	g, err := bob.CreateGroup(testclient.Context(t), client.NewGroup{Name: "walkers"})
	bob.Must(err)
	_, err = bob.InviteToGroup(testclient.Context(t), g.ID, client.GroupInviteOptions{Contact: alice.ID})
	bob.Must(err)
	syncAll(t, bob, alice)
	accept(alice, t, bob.ID)
	alice.Expect(bob.ID, "typo")
	if list := requestsOf(alice, t); len(list) != 1 || list[0].GroupName != "walkers" {
		t.Errorf("got %+v", list)
	}
}

func TestWritingToSomeoneWhoHasRemovedYouFails(t *testing.T) {
	_, _, alice, bob := apart(t)
	bob.Deliver(alice.ID, "before")
	alice.Expect(bob.ID, "before")
	alice.Open(offline)
	alice.Must(alice.RemoveContact(t.Context(), bob.ID))
	crossed := bob.Deliver(alice.ID, "before he is told")
	alice.Open(online)
	awaitRefusal(bob, t, crossed)
	awaitRefusal(bob, t, bob.Say(alice.ID, "after he is told"))
	_, err := alice.Send(t.Context(), bob.ID, client.Outgoing{Text: "hi"})
	wantError(t, err, client.CodeNotAllowed, "no longer a contact")

	ask(bob, t, alice.InviteLink())
	accept(alice, t, bob.ID)
	_, err = bob.Retry(t.Context(), crossed)
	bob.Must(err)
	alice.Expect(bob.ID, "before", "before he is told")
}

func TestDismissingReturnsWhatWasHeld(t *testing.T) {
	_, alice, bob := pair(t)
	invite := alice.InviteLink()
	alice.Open(offline)
	alice.Must(alice.RemoveContact(t.Context(), bob.ID))
	ask(bob, t, invite)
	id := bob.Deliver(alice.ID, "held")
	syncNow(alice, t)
	alice.Must(alice.Dismiss(t.Context(), bob.ID))
	awaitRefusal(bob, t, id)
	ask(bob, t, invite)
	accept(alice, t, bob.ID)
	bob.Say(alice.ID, "new")
	alice.Expect(bob.ID, "new")
}

func TestWhatCannotBeHeldIsReturned(t *testing.T) {
	_, alice, bob := pair(t)
	invite := alice.InviteLink()
	alice.Open(offline)
	alice.Must(alice.RemoveContact(t.Context(), bob.ID))
	ask(bob, t, invite)
	var sent []string
	for range 19 {
		sent = append(sent, bob.Deliver(alice.ID, strings.Repeat("x", 60_000)))
	}
	syncAll(t, alice, alice)
	awaitRefusal(bob, t, sent[18])
	accept(alice, t, bob.ID)
	syncAll(t, alice, bob)
	delivered := slices.DeleteFunc(sent, func(id string) bool { return receiptOf(bob, t, id).State == client.Failed })
	if got := len(alice.Texts(bob.ID)); got != len(delivered) || got < 16 {
		t.Errorf("Alice has %d messages, and Bob shows %d as delivered", got, len(delivered))
	}
}

func TestBlockingSaysNothing(t *testing.T) {
	_, alice, bob := pair(t)
	alice.Must(alice.Block(t.Context(), bob.ID))
	alice.Must(alice.RemoveContact(t.Context(), bob.ID))
	ask(bob, t, alice.InviteLink())
	first := bob.Deliver(alice.ID, "one")
	syncAll(t, alice, alice, bob)
	bob.Deliver(alice.ID, "two")
	if syncNow(alice, t); receiptOf(bob, t, first).State != client.TargetAccepted || len(alice.Texts(bob.ID))+len(requestsOf(alice, t)) != 0 {
		t.Errorf("Bob has %+v, and Alice %q", receiptOf(bob, t, first), alice.Texts(bob.ID))
	}
}

func TestAskingAgainAfterADismissalIsANewRequest(t *testing.T) {
	_, alice, bob := strangers(t)
	ask(bob, t, alice.InviteLink())
	alice.AwaitRequest(bob.ID)
	alice.Must(alice.Dismiss(t.Context(), bob.ID))
	add(bob, t, alice.InviteLink(), "it is Bob from the lake")
	if got := alice.AwaitRequest(bob.ID); got.Note != "it is Bob from the lake" {
		t.Errorf("got %+v", got)
	}
	accept(alice, t, bob.ID)
	bothWays(t, only(alice), only(bob))
}

func TestARefusedRequestAndTheOthersMakeContactsBothWays(t *testing.T) {
	_, alice, bob := strangers(t)
	_, err := bob.Wait(testclient.Context(t), add(bob, t, alice.ID, "").Sent, client.TargetAccepted)
	wantError(t, err, client.CodeRefused, "refused the request")
	ask(alice, t, bob.InviteLink())
	bothWays(t, only(alice), only(bob))
	syncNow(bob, t)
	if outbox, _ := bob.Outbox(t.Context()); len(outbox) != 0 {
		t.Errorf("got %+v", outbox)
	}
}

func TestAnAcceptanceIsRepeatedUntilItHasBeenRead(t *testing.T) {
	t.Parallel()
	now, forward := jump()
	server := testnet.Relay(t, testnet.Clock(now), func(o *relay.Options) { o.Retention = time.Hour })
	alice := testclient.New(t, "Alice", server.Link(), withClock(now))
	var dee *testclient.User
	away := func() {
		alice.Stop()
		dee.Stop()
		server.Stop()
		forward(2 * time.Hour)
		server.Start()
	}
	// The relay sweeps a second after it starts. If Dee is sooner, nothing has expired, and all is done again.
	for round := time.Duration(1); dee == nil || !hasNotice(dee, dee.ID, client.NoticeGap); round++ {
		alice.Open()
		dee = testclient.New(t, "Dee", server.Link(), withClock(now))
		ask(dee, t, alice.InviteLink())
		dee.Say(alice.ID, "written while waiting")
		dee.Stop()
		accept(alice, t, dee.ID)
		syncNow(alice, t)
		away()
		time.Sleep(round * 1500 * time.Millisecond)
		dee.Open()
		syncNow(dee, t)
	}
	if len(requestsOf(dee, t)) != 1 {
		t.Fatal("Dee has read the acceptance")
	}
	alice.Open()
	alice.Expect(dee.ID, "written while waiting")

	// Dee removes her unheard. One more repeat would now come back as an ending.
	syncAll(t, dee, alice)
	dee.Must(dee.Block(t.Context(), alice.ID))
	dee.Must(dee.RemoveContact(t.Context(), alice.ID))
	dee.Must(dee.Unblock(t.Context(), alice.ID))
	away()
	alice.Open()
	dee.Open()
	syncAll(t, alice, dee, dee, alice)
	if again := add(alice, t, dee.InviteLink(), ""); !again.Contact {
		t.Error("the acceptance was repeated after it had been confirmed")
	}
}

func TestARequestFromSomeoneWhoIsStillWantedIsAnsweredByItself(t *testing.T) {
	_, _, alice, bob := apart(t)
	alice.Must(alice.RemoveContact(t.Context(), bob.ID))
	add(alice, t, bob.InviteLink(), "")
	alice.AwaitContact(bob.ID)
	bothWays(t, only(alice), only(bob))
	if len(requestsOf(alice, t))+len(requestsOf(bob, t)) != 0 {
		t.Error("a request is left")
	}
}

func TestThePhraseAloneBringsBackContactsAndBlocks(t *testing.T) {
	hers, _, lost, bob := apart(t)
	carol, mallory := testclient.New(t, "Carol", hers.Link()), testclient.New(t, "Mallory", hers.Link())
	lost.Befriend(carol)
	lost.Must(lost.RemoveContact(t.Context(), carol.ID))
	lost.Must(lost.Block(t.Context(), mallory.ID))
	lost.Must(lost.SetAlias(t.Context(), bob.ID, "plumber"))
	syncNow(lost, t)
	bob.Open(offline)
	bob.Say(lost.ID, "are you there?")

	alice := recovered(t, lost, hers.Link())
	contacts, _ := alice.Contacts(t.Context())
	blocked, _ := alice.Blocked(t.Context())
	if len(contacts) != 1 || contacts[0].Name != "plumber" || len(blocked) != 1 || blocked[0].Account != mallory.ID {
		t.Fatalf("got %+v, and blocked %+v", contacts, blocked)
	}
	bob.Open(online)
	alice.Expect(bob.ID, "are you there?")
	bothWays(t, only(alice), only(bob))
}

func TestAnInviteGetsPastWhatWaitsForADeadGrant(t *testing.T) {
	t.Parallel()
	hers, his := testnet.Relay(t), testnet.Relay(t)
	lost, bob := testclient.New(t, "Alice", hers.Link()), testclient.New(t, "Bob", his.Link())
	lost.Befriend(bob)
	hers.Stop()
	alice := recovered(t, lost, his.Link())
	bob.Must(bob.SetName(t.Context(), "Robert")) // a card for her, which cannot go
	bob.Say(alice.ID, "waiting")
	ask(bob, t, alice.InviteLink())
	accept(alice, t, bob.ID)
	alice.Expect(bob.ID, "waiting")
}

func TestRemovingAndHealingWithTwoDevicesOnEachSide(t *testing.T) {
	_, _, alice, bob := apart(t)
	hers, his := only(alice, alice.Link("tablet").AwaitHistory()), only(bob, bob.Link("phone").AwaitHistory())
	hers[1].AwaitContact(bob.ID)
	hers[1].Must(hers[1].RemoveContact(t.Context(), bob.ID))
	syncAll(t, hers[1], alice)
	for _, device := range his {
		awaitRefusal(device, t, device.Say(alice.ID, "unwanted"))
	}
	ask(his[1], t, alice.InviteLink())
	syncNow(bob, t)
	bob.Say(alice.ID, "from the device that did not ask")
	hers[1].AwaitRequest(bob.ID)
	accept(alice, t, bob.ID)
	for _, device := range hers {
		device.Expect(bob.ID, "from the device that did not ask")
	}
	bothWays(t, hers, his)
}

// The model in the package contacts plays far more histories. These few run on real parts.
func TestOneInviteHealsRandomHistoriesOnSeveralDevices(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			_, alice, bob := strangers(t)
			sides := [2][]*testclient.User{{alice, alice.Link("tablet").AwaitHistory()}, {bob, bob.Link("phone").AwaitHistory()}}
			invites, all := [2]string{alice.InviteLink(), bob.InviteLink()}, slices.Concat(sides[0], sides[1])
			dice, ctx := rand.New(rand.NewPCG(seed, 0)), t.Context()
			type written struct {
				by       *testclient.User
				side     int
				id, text string
			}
			var sent []written
			for step := range 40 {
				side := dice.IntN(2)
				u, other := sides[side][dice.IntN(2)], sides[1-side][0].ID
				switch dice.IntN(12) { // what makes no sense just then is refused, as it should be
				case 0, 1:
					_, _ = u.AddContact(ctx, invites[1-side], "")
				case 2, 3:
					_, _ = u.Accept(ctx, other)
				case 4:
					u.Must(u.Dismiss(ctx, other))
				case 5:
					u.Must(u.RemoveContact(ctx, other))
				case 6:
					u.Open(offline)
				case 7, 8:
					if m, err := u.Send(ctx, other, client.Outgoing{Text: fmt.Sprint("step ", step)}); err == nil {
						sent = append(sent, written{u, side, m.ID, m.Text})
					}
				default:
					syncNow(u, t)
				}
			}
			for range 3 {
				syncAll(t, all...)
			}
			ask(sides[1][dice.IntN(2)], t, invites[0])
			for range 3 {
				syncAll(t, all...)
			}
			_, err := sides[0][dice.IntN(2)].Accept(ctx, bob.ID)
			alice.Must(err)
			for range 2 {
				syncAll(t, all...)
			}
			bothWays(t, sides[0], sides[1])
			for _, m := range sent {
				for _, reader := range sides[1-m.side] {
					wait.Until(t, reader.Name+" has "+m.text+", or it is not shown as delivered", func() bool {
						state := receiptOf(m.by, t, m.id).State
						return state == client.Failed || state == client.Canceled || slices.Contains(reader.Texts(m.by.ID), m.text)
					})
				}
			}
		})
	}
}
