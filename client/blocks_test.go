package client_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// stores reports whether a relay keeps a large message that it has answered as delivered.
func stores(t *testing.T, home *testnet.Server, from *testclient.User, to string) bool {
	t.Helper()
	const size = 30_000
	held := func() int64 {
		return sure(relay.ListAccounts(t.Context(), home.Dir(), relay.AccountQuery{Address: to}))[0].Bytes
	}
	before := held()
	from.Deliver(to, strings.Repeat("x", size))
	return held()-before > size
}

func setBlocked(u *testclient.User, t *testing.T, account string, blocked bool) {
	t.Helper()
	set := u.Unblock
	if blocked {
		set = u.Block
	}
	u.Must(set(t.Context(), account))
	syncNow(u, t)
}

func TestTheHomeRelayDropsWhatABlockedAccountSends(t *testing.T) {
	hers, _, alice, bob := apart(t)
	carol := testclient.New(t, "Carol", hers.Link())
	alice.Befriend(carol)
	for _, other := range []*testclient.User{bob, carol} {
		other.Deliver(alice.ID, "before")
		alice.Expect(other.ID, "before")
		if setBlocked(alice, t, other.ID, true); stores(t, hers, other, alice.ID) {
			t.Errorf("%s's message was stored", other.Name)
		}
		setBlocked(alice, t, other.ID, false)
		other.Deliver(alice.ID, "after")
		syncAll(t, alice, other, alice, other, alice) // the ratchet would ask for what it has missed
		if alice.Expect(other.ID, "before", "after"); hasNotice(alice, other.ID, client.NoticeGap) {
			t.Error("the chat says that something is missing")
		}
	}
}

func TestAnUnblockThatComesLateLosesNothing(t *testing.T) {
	_, _, alice, bob := apart(t)
	setBlocked(alice, t, bob.ID, true)
	bob.Deliver(alice.ID, "unwanted")
	alice.Open(offline)
	alice.Must(alice.Unblock(t.Context(), bob.ID))
	bob.Deliver(alice.ID, "wanted")
	alice.Open(online)
	if alice.Expect(bob.ID, "wanted"); !hasNotice(alice, bob.ID, client.NoticeGap) {
		t.Error("the chat does not say that the relay heard late")
	}
}

func TestAnUnblockIsNotOvertakenByTheUsersMessage(t *testing.T) {
	hers, _, alice, bob := apart(t)
	setBlocked(alice, t, bob.ID, true)
	alice.Open(offline)
	alice.Must(alice.Unblock(t.Context(), bob.ID))
	alice.Say(bob.ID, "sorry")
	alice.Open(online)
	if bob.Expect(alice.ID, "sorry"); !stores(t, hers, bob, alice.ID) {
		t.Error("the answer was dropped")
	}
}

func TestAStaleDeviceAndARestoredRelayUndoNoUnblock(t *testing.T) {
	hers, _, alice, bob := apart(t)
	tablet := alice.Link("tablet").AwaitHistory()
	tablet.AwaitContact(bob.ID)
	if setBlocked(tablet, t, bob.ID, true); stores(t, hers, bob, alice.ID) {
		t.Error("a linked device's block did not reach the relay")
	}
	syncNow(alice, t)
	restore := backUpHome(t, hers)
	tablet.Stop()
	setBlocked(alice, t, bob.ID, false)
	alice.Stop()
	if restore(); !stores(t, hers, bob, alice.ID) {
		t.Error("the restored relay blocks again")
	}
	alice.Open(online)
	syncNow(alice, t)
	tablet.Open(online) // the restore has lost what would have told it
	if syncNow(tablet, t); !stores(t, hers, bob, alice.ID) {
		t.Error("the stale device has blocked again")
	}
}

func TestABlockFollowsARestoreAMoveAndARecovery(t *testing.T) {
	hers, his, alice, bob := apart(t)
	restore := backUpHome(t, hers)
	setBlocked(alice, t, bob.ID, true)
	restore()
	// A sync may share the fate of a connection from before the relay was back.
	wait.Until(t, "Alice has synced", func() bool { return errorOf(alice.Sync(testclient.Context(t))) == nil })
	if stores(t, hers, bob, alice.ID) {
		t.Error("the restored relay stores it")
	}
	move(alice, t, his.Link())
	if syncNow(alice, t); stores(t, his, bob, alice.ID) {
		t.Error("the new home stores it")
	}
	alice.Stop()
	alice.Open(offline)
	again := recovered(t, alice, his.Link())
	syncAll(t, again, bob, again, bob)
	if stores(t, his, bob, alice.ID) {
		t.Error("the relay stores it after a recovery")
	}
	setBlocked(again, t, bob.ID, false)
	bob.Deliver(alice.ID, "welcome")
	wait.Until(t, "the unblock holds", func() bool { return slices.Contains(again.Texts(bob.ID), "welcome") })
}
