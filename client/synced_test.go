package client_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func chatOf(u *testclient.User, t *testing.T, id string) client.Chat {
	t.Helper()
	chat, err := u.Chat(t.Context(), id)
	if client.ErrorCode(err) != client.CodeNotFound {
		u.Must(err)
	}
	return chat
}

// groupOf makes a group of two contacts.
func groupOf(owner *testclient.User, t *testing.T, member *testclient.User) string {
	t.Helper()
	ctx := testclient.Context(t)
	group, err := owner.CreateGroup(ctx, client.NewGroup{Name: "Crew"})
	owner.Must(err)
	_, err = owner.InviteToGroup(ctx, group.ID, client.GroupInviteOptions{Contact: member.ID})
	owner.Must(err)
	_, err = member.Accept(ctx, member.AwaitRequest(owner.ID).ID)
	member.Must(err)
	wait.Until(t, "the member is in", func() bool {
		info, _ := member.Group(ctx, group.ID)
		return len(info.Members) == 2 && !info.KeyMissing
	})
	return group.ID
}

// agree waits until every device shows want.
func agree(t *testing.T, devices []*testclient.User, want string, show func(*testclient.User) string) {
	t.Helper()
	for _, u := range devices {
		var got string
		func() {
			defer func() {
				if got != want {
					t.Errorf("%s shows %q, want %q", u.Name, got, want)
				}
			}()
			wait.Until(t, "the devices agree", func() bool { got = show(u); return got == want })
		}()
	}
}

// people describes a device's contacts, blocked accounts and requests.
func people(t *testing.T) func(*testclient.User) string {
	return func(u *testclient.User) (text string) {
		contacts, _ := u.Contacts(t.Context())
		for _, c := range contacts {
			text += c.Name + map[bool]string{true: "✓"}[c.Verified] + " "
		}
		blocked, _ := u.Blocked(t.Context())
		requests, _ := u.Requests(t.Context())
		return fmt.Sprintf("%s%d blocked, %d requests", text, len(blocked), len(requests))
	}
}

func TestReadingOnOneDeviceLowersTheCountOnTheOthers(t *testing.T) {
	_, alice, bob := pair(t)
	laptop, phone := alice.Link("laptop").AwaitHistory(), alice.Link("phone").AwaitHistory()
	all := []*testclient.User{alice, laptop, phone}
	unread := func(u *testclient.User) string { return fmt.Sprint(unreadOf(u, t).Total) }
	group := groupOf(bob, t, laptop)
	for _, u := range all {
		wait.Until(t, "each device is in the group", func() bool {
			info, _ := u.Group(t.Context(), group)
			return len(info.Members) == 2 && !info.KeyMissing
		})
	}
	for _, text := range []string{"one", "two", "three"} {
		bob.Deliver(alice.ID, text)
	}
	agree(t, all, "3", unread)
	phone.Deliver(bob.ID, "from the phone") // which is never unread, and marks nothing read
	for _, u := range all {
		u.Expect(bob.ID, "one", "two", "three", "from the phone")
	}
	list := laptop.History(bob.ID)
	laptop.Must(laptop.MarkRead(t.Context(), list[len(list)-3].ID))
	agree(t, all, "1", unread)

	// A device that is away may hear of the position before it has the message.
	phone.Stop()
	bob.Deliver(group, "four")
	agree(t, all[:2], "2", unread)
	alice.Must(alice.MarkRead(t.Context(), chatOf(alice, t, group).Last.ID))
	alice.Must(alice.MarkRead(t.Context(), chatOf(alice, t, bob.ID).Last.ID))
	agree(t, all[:2], "0", unread)
	phone.Open()
	phone.Expect(group, "four")
	agree(t, all, "0", unread)
}

func TestContactsAndRequestsAgreeOnAllDevices(t *testing.T) {
	server, alice, bob := pair(t)
	ctx := testclient.Context(t)
	laptop := alice.Link("laptop").AwaitHistory()
	both := []*testclient.User{alice, laptop}
	carol, dave := testclient.New(t, "Carol", server.Link()), testclient.New(t, "Dave", server.Link())
	for _, stranger := range []*testclient.User{carol, dave} {
		_, err := stranger.AddContact(ctx, alice.InviteLink(), "")
		stranger.Must(err)
	}
	agree(t, both, "Bob 0 blocked, 2 requests", people(t))
	_, err := laptop.Accept(ctx, carol.ID)
	laptop.Must(err)
	alice.Must(alice.Dismiss(ctx, dave.ID))
	alice.Must(alice.SetVerified(ctx, bob.ID, true))
	laptop.Must(laptop.Block(ctx, dave.ID))
	agree(t, both, "Bob✓ Carol 1 blocked, 0 requests", people(t))
	exchange(t, alice, carol, "hello")

	alice.Must(alice.Unblock(ctx, dave.ID))
	laptop.Must(laptop.RemoveContact(ctx, carol.ID))
	laptop.Must(laptop.SetAlias(ctx, bob.ID, "Bobby"))
	agree(t, both, "Bobby✓ 0 blocked, 0 requests", people(t))

	// Nothing goes round for ever.
	wait.Until(t, "the devices fall silent", func() bool {
		before, _ := laptop.Cursor(ctx)
		syncNow(alice, t)
		syncNow(laptop, t)
		after, _ := laptop.Cursor(ctx)
		return before == after
	})
}

func TestADeviceThatCatchesUpUndoesNoEdit(t *testing.T) {
	t.Parallel()
	now, forward := jump()
	server := testnet.Relay(t, testnet.Clock(now))
	user := func(name string) *testclient.User { return testclient.New(t, name, server.Link(), withClock(now)) }
	alice, bob, carol := user("Alice"), user("Bob"), user("Carol")
	laptop := alice.Link("laptop", withClock(now)).AwaitHistory()
	laptop.Stop()
	bob.Befriend(alice)
	alice.Befriend(carol)
	forward(time.Minute)
	alice.Must(alice.SetAlias(t.Context(), bob.ID, "Bobby"))
	alice.Must(alice.RemoveContact(t.Context(), carol.ID))
	syncNow(alice, t)
	forward(time.Minute)
	laptop.Open()
	syncNow(laptop, t)
	syncNow(alice, t)
	agree(t, []*testclient.User{alice, laptop}, "Bobby 0 blocked, 0 requests", people(t))
}

func TestEditsMadeOfflineOnTwoDevicesConverge(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	laptop := alice.Link("laptop").AwaitHistory()
	both := []*testclient.User{alice, laptop}
	syncNow(laptop, t)
	syncNow(alice, t)
	alice.Open(offline)
	laptop.Open(offline)

	alice.Must(alice.Organize(ctx, bob.ID, client.Organizing{Muted: new(true), Archived: new(true)}))
	alice.Must(alice.SetName(ctx, "Alicia"))
	alice.Must(alice.SetAlias(ctx, bob.ID, "Bobby"))
	alice.Must(alice.NameDevice(ctx, "LAPTOP ", "old laptop"))
	laptop.Must(laptop.Organize(ctx, bob.ID, client.Organizing{Pinned: new(true), Archived: new(true)}))
	laptop.Must(laptop.Organize(ctx, bob.ID, client.Organizing{Archived: new(false)}))
	laptop.Must(laptop.SetName(ctx, "Ali"))
	laptop.Must(laptop.SetAlias(ctx, bob.ID, "Rob"))
	laptop.Must(laptop.SetAlias(ctx, bob.ID, "Robert"))

	laptop.Open(online) // the later edits arrive first
	syncNow(laptop, t)
	alice.Open(online)
	agree(t, both, "Ali, old laptop, Robert: muted true, pinned true, archived false", func(u *testclient.User) string {
		account, _ := u.Account(ctx)
		c := chatOf(u, t, bob.ID)
		return fmt.Sprintf("%s, %s, %s: muted %t, pinned %t, archived %t", account.Name, devicesOf(u, t)[1].Name, c.Name, c.Muted, c.Pinned, c.Archived)
	})
}

func TestFollowedChannelsAgreeOnAllDevices(t *testing.T) {
	_, _, alice, bob := apart(t)
	ctx := testclient.Context(t)
	laptop := alice.Link("laptop").AwaitHistory()
	both := []*testclient.User{alice, laptop}
	channel, err := bob.CreateChannel(ctx, client.NewChannel{Name: "News"})
	bob.Must(err)
	show := func(u *testclient.User) string {
		c := chatOf(u, t, channel.ID)
		return fmt.Sprint(c.Name, " ", c.Muted)
	}

	alice.Stop() // so that it hears of the muting before it has the channel
	_, err = laptop.FollowChannel(ctx, channel.Link)
	laptop.Must(err)
	laptop.Must(laptop.Organize(ctx, channel.ID, client.Organizing{Muted: new(true)}))
	syncNow(laptop, t)
	alice.Open()
	agree(t, both, "News true", show)
	alice.Must(alice.UnfollowChannel(ctx, channel.ID))
	agree(t, both, " false", show)
}
