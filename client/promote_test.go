package client_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

const day = 24 * time.Hour

func phraseOf(u *testclient.User, t *testing.T) string {
	t.Helper()
	words, err := u.Phrase(t.Context(), "")
	u.Must(err)
	return words
}

// deviceNames lists a device's view of the account, with a star on the first.
func deviceNames(t *testing.T) func(*testclient.User) string {
	return func(u *testclient.User) string {
		var names []string
		for _, d := range devicesOf(u, t) {
			if d.First {
				d.Name += "*"
			}
			names = append(names, d.Name)
		}
		return strings.Join(names, " ")
	}
}

// desktop names an account's only device, and returns it.
func desktop(u *testclient.User, t *testing.T) *testclient.User {
	t.Helper()
	u.Must(u.NameDevice(t.Context(), devicesOf(u, t)[0].ID, "desktop"))
	return u
}

func awaitText(u *testclient.User, t *testing.T, chat, text string) {
	t.Helper()
	wait.Until(t, u.Name+" has "+text, func() bool { return slices.Contains(u.Texts(chat), text) })
}

func awaitHome(u *testclient.User, t *testing.T, home *testnet.Server) {
	t.Helper()
	wait.Until(t, u.Name+" has followed", func() bool {
		account, _ := u.Account(t.Context())
		return account.Home.ID == string(home.ID())
	})
}

func TestAPromotedDeviceReplacesTheLostOne(t *testing.T) {
	_, his, alice, bob := apart(t)
	ctx, words := testclient.Context(t), phraseOf(desktop(alice, t), t)
	group := groupOf(alice, t, bob)
	bob.Deliver(alice.ID, "before")
	alice.Expect(bob.ID, "before")
	laptop, phone := alice.Link("laptop").AwaitHistory(), alice.Link("phone").AwaitHistory()
	alice.Stop()

	wantError(t, laptop.RemoveDevice(ctx, "desktop"), client.CodeNotAllowed, "account key")
	wantError(t, laptop.PromoteDevice(ctx, "not a phrase"), client.CodeBadPhrase, "")
	wantError(t, laptop.PromoteDevice(ctx, phraseOf(bob, t)), client.CodeBadPhrase, "another account")
	wantError(t, laptop.PromoteDeviceWithKey(ctx, []byte{1}), client.CodeBadInput, "")
	laptop.Must(laptop.PromoteDevice(ctx, words))
	laptop.Must(laptop.PromoteDevice(ctx, words))
	agree(t, []*testclient.User{laptop, phone}, "laptop* desktop phone", deviceNames(t))
	laptop.Must(laptop.RemoveDevice(ctx, "desktop"))
	tablet := laptop.Link("tablet").AwaitHistory()
	tablet.Expect(bob.ID, "before")

	laptop.Open()
	if account, err := laptop.Account(ctx); err != nil || account.Linked || !account.PhraseSaved || phraseOf(laptop, t) != words {
		t.Errorf("after a restart: %+v, %v", account, err)
	}
	move(laptop, t, his.Link())
	awaitHome(phone, t, his)
	awaitHome(tablet, t, his)
	bob.Deliver(alice.ID, "after")
	laptop.Deliver(group, "to the group")
	awaitText(bob, t, group, "to the group")
	for _, u := range []*testclient.User{laptop, phone, tablet} {
		u.Expect(bob.ID, "before", "after")
	}

	alice.Open()
	alice.AwaitStatus(isRemoved)
	agree(t, []*testclient.User{laptop, phone, tablet}, "laptop* phone tablet", deviceNames(t))
}

func TestTheFormerFirstDeviceStepsDownAndFollows(t *testing.T) {
	_, his, alice, bob := apart(t)
	ctx, words := testclient.Context(t), phraseOf(desktop(alice, t), t)
	key, err := alice.AccountKey(ctx, "")
	alice.Must(err)
	laptop := alice.Link("laptop").AwaitHistory()
	alice.Stop()
	laptop.Must(laptop.PromoteDeviceWithKey(ctx, key))
	move(laptop, t, his.Link())

	alice.Open()
	awaitHome(alice, t, his)
	both := []*testclient.User{alice, laptop}
	agree(t, both, "laptop* desktop", deviceNames(t))
	wantError(t, alice.RemoveDevice(ctx, "laptop"), client.CodeNotAllowed, "another device has been made")
	alice.Deliver(bob.ID, "still here")
	awaitText(bob, t, alice.ID, "still here")

	alice.Must(alice.PromoteDevice(ctx, words))
	agree(t, both, "desktop* laptop", deviceNames(t))
}

// Its renewal is due by then, and must not bring it back.
func TestARemovedFirstDeviceDoesNotRenewItself(t *testing.T) {
	for _, days := range []time.Duration{300, 400} {
		t.Run((days * day).String(), func(t *testing.T) {
			now, forward := jump()
			server, alice := alone(t, testnet.Clock(now))
			ctx, words := testclient.Context(t), phraseOf(desktop(alice, t), t)
			laptop := alice.Link("laptop").AwaitHistory()
			alice.Stop()
			laptop.Stop()
			server.Stop()
			forward(days * day)
			server.Start()
			laptop.Open(withClock(now))
			laptop.Must(laptop.PromoteDevice(ctx, words))
			laptop.Must(laptop.RemoveDevice(ctx, "desktop"))
			if expires := devicesOf(laptop, t)[0].Expires; expires.Sub(now()) < 360*day {
				t.Errorf("the promoted device's certificate ends at %v", expires)
			}

			alice.Open(offline, withClock(now))
			_, err := alice.Sync(ctx)
			wantError(t, err, client.CodeRefused, "no longer one of the account's")
			wantError(t, alice.PromoteDevice(ctx, words), client.CodeRefused, "no longer one of the account's")
			alice.Must(alice.Move(ctx, testnet.Relay(t, testnet.Clock(now)).Link()))
			wantError(t, alice.WaitMove(ctx), client.CodeRefused, "taken this one's place")
			agree(t, []*testclient.User{laptop}, "laptop*", deviceNames(t))
		})
	}
}

func TestAPromotedDeviceLeavesTheRelayThatWasLost(t *testing.T) {
	t.Parallel()
	his := testnet.Relay(t)
	ctx := testclient.Context(t)
	alice, bob := desktop(testclient.New(t, "Alice", ""), t), testclient.New(t, "Bob", his.Link())
	bob.Befriend(alice)
	words := phraseOf(alice, t)
	laptop := alice.Link("laptop").AwaitHistory()
	syncNow(laptop, t)
	alice.Stop()

	laptop.Must(laptop.PromoteDevice(ctx, words))
	move(laptop, t, his.Link())
	exchange(t, laptop, bob, "after the loss")

	alice.Open()
	awaitHome(alice, t, his)
	agree(t, []*testclient.User{alice, laptop}, "laptop* desktop", deviceNames(t))
}

func TestTheFirstSyncAfterAYearWorks(t *testing.T) {
	now, forward := jump()
	server, alice, bob := pair(t, testnet.Clock(now))
	ctx := testclient.Context(t)
	alice.Stop()
	bob.Stop()
	server.Stop()
	forward(400 * day)
	server.Start()
	alice.Open(offline, withClock(now))
	syncNow(alice, t)
	bob.Open(offline, withClock(now))
	_, err := bob.CreateGroup(ctx, client.NewGroup{Name: "Crew"})
	bob.Must(err)
	exchange(t, alice, bob, "a year on")
}
