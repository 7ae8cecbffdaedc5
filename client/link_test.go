package client_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func alone(t *testing.T, opts ...testnet.Option) (*testnet.Server, *testclient.User) {
	t.Helper()
	t.Parallel()
	server := testnet.Relay(t, opts...)
	return server, testclient.New(t, "Alice", server.Link())
}

func devicesOf(u *testclient.User, t *testing.T) []client.Device {
	t.Helper()
	list, err := u.Devices(t.Context())
	u.Must(err)
	return list
}

func deviceLink(u *testclient.User, t *testing.T) client.DeviceLink {
	t.Helper()
	l, err := u.LinkDevice(testclient.Context(t), "")
	u.Must(err)
	return l
}

// offered has a new device use a link, and returns once the first device could approve it.
func offered(u *testclient.User, t *testing.T, l client.DeviceLink, text string) (joiner *testclient.Joiner, cancel func()) {
	t.Helper()
	joiner, cancel = u.StartJoin("laptop", text)
	t.Cleanup(cancel)
	_, err := u.AwaitDevice(testclient.Context(t), l.ID)
	u.Must(err)
	return joiner, cancel
}

// wantUnlinked demands that a device was turned away, and has left nothing behind on either side.
func wantUnlinked(first *testclient.User, t *testing.T, j *testclient.Joiner, code, text string) {
	t.Helper()
	device, err := j.Wait()
	wantError(t, err, code, text)
	if list := devicesOf(first, t); client.Exists(device.Options.Dir) || len(list) != 1 {
		t.Errorf("a profile was made, or the account has %+v", list)
	}
}

func TestALinkedDeviceHasItsOwnKeysAndAllOfThePast(t *testing.T) {
	_, _, alice, bob := apart(t)
	ctx := testclient.Context(t)
	bob.Deliver(alice.ID, "before")
	alice.Expect(bob.ID, "before")
	alice.Deliver(bob.ID, "answer")
	alice.Must(alice.SetAlias(ctx, bob.ID, "Bobby"))
	group := groupOf(alice, t, bob)
	bob.Deliver(group, "in the group")
	alice.Expect(group, "in the group")
	channel, err := bob.CreateChannel(ctx, client.NewChannel{Name: "News"})
	bob.Must(err)
	bob.Deliver(channel.ID, "a post")
	_, err = alice.FollowChannel(ctx, channel.Link)
	alice.Must(err)

	laptop := alice.Link("laptop").AwaitHistory()
	laptop.Expect(bob.ID, "before", "answer")
	laptop.Expect(group, "in the group")
	laptop.Expect(channel.ID, "a post")
	if got, want := unreadOf(laptop, t), unreadOf(alice, t); got != want || chatOf(laptop, t, bob.ID).Name != "Bobby" {
		t.Errorf("the new device counts %+v, not %+v, or has lost the alias", got, want)
	}
	account, err := laptop.Account(ctx)
	if first, _ := alice.Account(ctx); err != nil || !account.Linked || account.HasPhrase || account.ID != alice.ID || account.Name != "Alice" || account.Device == first.Device {
		t.Errorf("the new device is %+v, %v", account, err)
	}
	_, keyErr := laptop.AccountKey(ctx, "")
	_, phraseErr := laptop.Phrase(ctx, "")
	_, linkErr := laptop.LinkDevice(ctx, "")
	for _, err := range []error{keyErr, phraseErr, linkErr, laptop.RemoveDevice(ctx, "laptop")} {
		wantError(t, err, client.CodeNotAllowed, "does not hold the account key")
	}
	wait.Until(t, "Bob is told of the new device", func() bool {
		list := bob.History(alice.ID)
		return list[len(list)-1].Text == "Alice has a new device."
	})

	// From here on it needs nothing of the first device.
	alice.Stop()
	bob.Deliver(alice.ID, "after")
	laptop.Expect(bob.ID, "before", "answer", "after")
	laptop.Deliver(bob.ID, "from the laptop")
	laptop.Deliver(group, "also from the laptop")
	bob.Deliver(channel.ID, "another post")
	bob.Expect(group, "in the group", "also from the laptop")
	laptop.Expect(channel.ID, "a post", "another post")
	alice.Open()
	alice.Expect(bob.ID, "before", "answer", "after", "from the laptop")
	alice.Expect(group, "in the group", "also from the laptop")
}

func TestWhatAContactSealedBeforeHearingOfTheNewDeviceReachesIt(t *testing.T) {
	_, alice, bob := pair(t)
	exchange(t, alice, bob, "hello")
	want := append(alice.Texts(bob.ID), "sealed for one device")
	bob.Stop()
	laptop := alice.Link("laptop").AwaitHistory()
	// What he has queued goes out as soon as he is connected, before he has read of it.
	bob.Open(offline)
	id := bob.Say(alice.ID, want[2])
	bob.Stop()
	alice.Stop()
	bob.Open(online)
	awaitState(bob, t, id, client.TargetAccepted)
	alice.Open()
	laptop.Expect(bob.ID, want...)
}

func TestALinkIsReadAsItIsPasted(t *testing.T) {
	_, alice := alone(t, testnet.NoWebSocket)
	l := deviceLink(alice, t)
	if left := time.Until(l.Expires); left > 5*time.Minute || left < 3*time.Minute || len(l.Link) > 425 || l.Reach != client.ThisComputer {
		t.Errorf("the link is %+v", l)
	}
	joiner, _ := offered(alice, t, l, "\ufeffHere:\r\n> "+strings.ToUpper(l.Link[:60])+"\r\n> "+l.Link[60:]+" \r\n")
	device, err := alice.ApproveDevice(testclient.Context(t), l.ID)
	if err != nil || device.Name != "laptop" || device.Current || device.First {
		t.Fatalf("approved %+v, %v", device, err)
	}
	laptop, err := joiner.Wait()
	alice.Must(err)
	alice.Deliver(alice.ID, "a note")
	laptop.Expect(alice.ID, "a note")
}

func TestALinkThatIsNotApprovedLinksNothing(t *testing.T) {
	_, alice := alone(t)
	ctx := testclient.Context(t)

	l := deviceLink(alice, t)
	_, err := alice.ApproveDevice(ctx, l.ID)
	wantError(t, err, client.CodeNotAllowed, "no device has used")
	first, _ := offered(alice, t, l, l.Link)
	second, _ := alice.StartJoin("bystander", l.Link)
	wantUnlinked(alice, t, second, client.CodeBadLink, "used already")
	alice.Must(alice.RefuseDevice(ctx, l.ID))
	wantUnlinked(alice, t, first, client.CodeRefused, "did not approve")
	_, err = alice.ApproveDevice(ctx, l.ID)
	wantError(t, err, client.CodeExpiredLink, "withdrawn")

	l = deviceLink(alice, t)
	waited := make(chan error)
	go func() { _, err := alice.AwaitDevice(ctx, l.ID); waited <- err }()
	alice.Must(alice.RefuseDevice(ctx, l.ID))
	wantError(t, <-waited, client.CodeExpiredLink, "withdrawn")
	late, _ := alice.StartJoin("late", l.Link)
	wantUnlinked(alice, t, late, client.CodeExpiredLink, "withdrawn")

	l = deviceLink(alice, t)
	impatient, giveUp := offered(alice, t, l, l.Link)
	giveUp()
	wantUnlinked(alice, t, impatient, "", "canceled")
	_, err = alice.ApproveDevice(ctx, l.ID)
	wantError(t, err, client.CodeExpiredLink, "stopped waiting")

	for text, want := range map[string]string{alice.InviteLink(): "not a device link", l.Link[:len(l.Link)-4]: "cut off", "": "no godwit:// link"} {
		j, _ := alice.StartJoin("laptop", text)
		wantUnlinked(alice, t, j, client.CodeBadLink, want)
	}
}

func TestALinkWithAnotherKeyInItLinksNothing(t *testing.T) {
	_, alice := alone(t)
	l := deviceLink(alice, t)
	altered, err := link.ParseDevice(l.Link, "")
	alice.Must(err)
	altered.Key = protocol.Key32(protocol.Random(32))
	joiner, _ := alice.StartJoin("laptop", altered.String())
	_, err = alice.AwaitDevice(testclient.Context(t), l.ID)
	wantError(t, err, client.CodeBadLink, "interfered")
	wantUnlinked(alice, t, joiner, client.CodeExpiredLink, "withdrawn")
	if len(joiner.Code) > 0 {
		t.Error("a code was shown")
	}
}

func TestAnExpiredLinkLinksNothing(t *testing.T) {
	t.Parallel()
	now, forward := jump()
	server := testnet.Relay(t, testnet.Clock(now))
	alice := testclient.New(t, "Alice", server.Link(), withClock(now))
	unused, used := deviceLink(alice, t), deviceLink(alice, t)
	waiting, _ := offered(alice, t, used, used.Link)
	<-waiting.Code
	forward(5*time.Minute + time.Second)

	late, _ := alice.StartJoin("laptop", unused.Link, withClock(now))
	wantUnlinked(alice, t, late, client.CodeExpiredLink, "expired")
	_, err := alice.AwaitDevice(testclient.Context(t), unused.ID)
	wantError(t, err, client.CodeExpiredLink, "expired")
	_, err = alice.ApproveDevice(testclient.Context(t), used.ID)
	wantError(t, err, client.CodeExpiredLink, "not linked")
	wantUnlinked(alice, t, waiting, client.CodeExpiredLink, "expired")
}

func TestLinkingAsksForThePassphrase(t *testing.T) {
	t.Parallel()
	alice := testclient.Create(t, client.Setup{Name: "Alice", Passphrase: "sesame"})
	_, err := alice.LinkDevice(t.Context(), "Sesame")
	wantError(t, err, client.CodeWrongPassphrase, "")
	if l, err := alice.LinkDevice(testclient.Context(t), "sesame"); err != nil || l.Reach != client.ThisComputer {
		t.Errorf("on the embedded relay: %+v, %v", l, err)
	}
}

func TestANinthDeviceIsRefusedWithTheListOfEight(t *testing.T) {
	_, alice := alone(t)
	ctx := testclient.Context(t)
	for n := 2; n <= 7; n++ {
		alice.Link(fmt.Sprint("device ", n)).Stop()
	}
	early := deviceLink(alice, t)
	ninth, _ := offered(alice, t, early, early.Link)
	alice.Link("device 8").Stop()

	_, linkErr := alice.LinkDevice(ctx, "")
	_, approveErr := alice.ApproveDevice(ctx, early.ID)
	_, joinErr := ninth.Wait()
	wantError(t, joinErr, client.CodeRefused, "at most 8 devices")
	list := devicesOf(alice, t)
	for _, d := range list {
		wantError(t, linkErr, client.CodeNotAllowed, d.Name+" ("+d.ID+")")
		wantError(t, approveErr, client.CodeNotAllowed, d.ID)
	}
	if len(list) != 8 {
		t.Errorf("the account has %d devices", len(list))
	}
}
