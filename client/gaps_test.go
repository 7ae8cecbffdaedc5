package client_test

import (
	"fmt"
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

// forgetful is a relay that keeps messages for a day, by a clock that tests move.
type forgetful struct {
	*testnet.Server
	now     func() time.Time
	forward func(time.Duration)
}

func newForgetful(t *testing.T) (f forgetful) {
	t.Parallel()
	f.now, f.forward = jump()
	f.Server = testnet.Relay(t, testnet.Clock(f.now), func(o *relay.Options) { o.Retention = 24 * time.Hour })
	return f
}

func (f forgetful) user(t *testing.T, name string) *testclient.User {
	return testclient.New(t, name, f.Link(), withClock(f.now))
}

// expireAll lets days pass, and returns once the relay has swept everything: it has, when a message
// that expired after its first sweep began is gone too.
func (f forgetful) expireAll(t *testing.T) {
	for range 2 {
		canary := f.user(t, "Canary")
		canary.Deliver(canary.ID, "note")
		canary.Stop()
		f.Stop()
		f.forward(25 * time.Hour)
		f.Start()
		wait.Until(t, "the relay has swept", func() bool {
			return !slices.ContainsFunc(sure(relay.ListAccounts(t.Context(), f.Dir(), relay.AccountQuery{})), func(a relay.Account) bool { return a.Bytes > 0 })
		})
	}
}

// showsInTheEnd has devices sync until the last of them shows these messages, with their reactions.
func showsInTheEnd(t *testing.T, chat, want string, devices ...*testclient.User) {
	t.Helper()
	agree(t, devices[len(devices)-1:], want, func(u *testclient.User) string {
		for _, device := range devices {
			syncNow(device, t)
		}
		var shown []string
		for _, m := range u.History(chat) {
			if m.Notice == "" {
				shown = append(shown, m.Text+strings.Repeat("+", len(m.Reactions)))
			}
		}
		return strings.Join(shown, " ")
	})
}

func TestWhatARemovedDeviceWroteReachesOneThatWasAway(t *testing.T) {
	_, alice, bob := pair(t)
	laptop, tablet := alice.Link("laptop").AwaitHistory(), alice.Link("tablet").AwaitHistory()
	tablet.Stop()
	laptop.Deliver(bob.ID, "bye")
	alice.Must(alice.RemoveDevice(testclient.Context(t), "laptop"))
	tablet.Open()
	showsInTheEnd(t, bob.ID, "bye", alice, tablet)
}

func TestADeviceAwayPastTheRetentionGetsItAllFromAnother(t *testing.T) {
	server, ctx := newForgetful(t), testclient.Context(t)
	alice, bob := server.user(t, "Alice"), server.user(t, "Bob")
	alice.Befriend(bob)
	crew := groupOf(bob, t, alice)
	tablet := alice.Link("tablet", withClock(server.now)).AwaitHistory()
	chats := map[string]string{alice.ID: bob.ID, crew: crew} // Bob's names for them, and Alice's
	edited, deleted := map[string]string{}, map[string]string{}
	for his, hers := range chats {
		edited[his], deleted[his] = bob.Deliver(his, "typo"), bob.Deliver(his, "oops")
		showsInTheEnd(t, hers, "typo oops", alice, tablet)
	}
	tablet.Stop()

	for his, hers := range chats {
		sure(bob.Edit(ctx, edited[his], "fixed"))
		sure(bob.Delete(ctx, deleted[his]))
		sure(bob.React(ctx, bob.Deliver(his, "news"), "👍", true))
		showsInTheEnd(t, hers, "fixed news+", bob, alice)
		alice.Deliver(hers, "reply")
	}
	syncNow(alice, t)
	bob.Stop() // so it cannot be he who sends it again
	alice.Stop()
	server.expireAll(t)
	alice.Open()
	tablet.Open()
	for _, hers := range chats {
		showsInTheEnd(t, hers, "fixed news+ reply", alice, tablet)
	}
}

func TestAGapOfManyBatchesIsFilled(t *testing.T) {
	server := newForgetful(t)
	alice := server.user(t, "Alice")
	crew := sure(alice.CreateGroup(testclient.Context(t), client.NewGroup{Name: "Crew"})).ID
	tablet := alice.Link("tablet", withClock(server.now)).AwaitHistory()
	tablet.Stop()
	var want []string
	for i := range 520 {
		want = append(want, fmt.Sprint(i))
		alice.Say(crew, want[i])
	}
	alice.Deliver(crew, "end")
	syncNow(alice, t)
	alice.Stop()
	server.expireAll(t)
	alice.Open()
	tablet.Open()
	showsInTheEnd(t, crew, strings.Join(want, " ")+" end", alice, tablet)
}

func TestAGroupSaysWhatExpiredAfterAnAdministrationEvent(t *testing.T) {
	server := newForgetful(t)
	alice, bob := server.user(t, "Alice"), server.user(t, "Bob")
	alice.Befriend(bob)
	crew, quiet := groupOf(alice, t, bob), groupOf(alice, t, bob)
	syncNow(bob, t)
	bob.Stop()
	alice.Must(alice.UpdateGroup(testclient.Context(t), crew, client.GroupUpdate{Name: new("Band")}))
	alice.Deliver(crew, "expires")
	alice.Stop()
	server.expireAll(t)
	alice.Open()
	bob.Open()
	syncNow(bob, t)
	if got := bob.Texts(crew); len(got) > 0 || !hasNotice(bob, crew, client.NoticeGap) || hasNotice(bob, quiet, client.NoticeGap) {
		t.Errorf("Bob has %+v and %+v", bob.History(crew), bob.History(quiet))
	}
}

func TestWhatNoDeviceAcknowledgedReachesARecoveredAccount(t *testing.T) {
	hers, _, alice, bob := apart(t)
	path, phrase := backUp(t, alice)
	bob.Deliver(alice.ID, "read on the lost device")
	alice.Expect(bob.ID, "read on the lost device")
	alice.Deliver(bob.ID, "which acknowledges it")
	bob.Expect(alice.ID, "read on the lost device", "which acknowledges it")
	alice.Stop()
	bob.Deliver(alice.ID, "one")
	bob.Deliver(alice.ID, "two")

	again := recoverWithBackup(t, path, phrase, hers.Link())
	showsInTheEnd(t, bob.ID, "one two", bob, again)
	if !hasNotice(again, bob.ID, client.NoticeGap) {
		t.Error("the chat does not say that the backup was older")
	}
}
