package client_test

import (
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestMarkingUnreadStaysOnItsDeviceAndMarkingReadDoesNot(t *testing.T) {
	t.Parallel()
	server, ctx := testnet.Relay(t), testclient.Context(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	laptop := alice.Link("laptop").AwaitHistory()
	unread := func(u *testclient.User, want int) {
		t.Helper()
		wait.Until(t, "the count is right", func() bool {
			total, _ := u.Unread(ctx)
			return total.Total == want && chatOf(u, t, bob.ID).Unread == want
		})
	}
	bob.Deliver(alice.ID, "one")
	bob.Deliver(alice.ID, "two")
	unread(alice, 2)
	unread(laptop, 2)
	_, err := alice.MarkAllRead(ctx)
	alice.Must(err)
	unread(laptop, 0)

	alice.Deliver(bob.ID, "mine")
	alice.Must(alice.MarkUnread(ctx, alice.History(bob.ID)[0].ID))
	unread(alice, 2)
	bob.Deliver(alice.ID, "three")
	unread(alice, 3)
	unread(laptop, 1)
	alice.Must(alice.MarkChatRead(ctx, bob.ID))
	unread(alice, 0)
	unread(laptop, 0)
}
