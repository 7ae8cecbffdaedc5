package client_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// backUpHome backs a relay up, and returns what puts it back to that.
func backUpHome(t *testing.T, server *testnet.Server) (restore func()) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	if err := relay.Backup(t.Context(), server.Dir(), path); err != nil {
		t.Fatal(err)
	}
	return func() {
		t.Helper()
		server.Stop()
		if err := protocol.First(os.RemoveAll(server.Dir()), relay.Restore(t.Context(), server.Dir(), path, "")); err != nil {
			t.Fatal(err)
		}
		server.Start()
	}
}

func TestARemovedDeviceStaysRemovedAfterARestore(t *testing.T) {
	for _, mender := range []string{"desktop", "phone"} {
		t.Run(mender, func(t *testing.T) {
			hers, _, alice, bob := apart(t)
			ctx := testclient.Context(t)
			laptop, phone := desktop(alice, t).Link("laptop").AwaitHistory(), alice.Link("phone").AwaitHistory()
			restore := backUpHome(t, hers)
			laptop.Stop() // so it does not hear of its removal
			alice.Must(alice.RemoveDevice(ctx, "laptop"))
			agree(t, []*testclient.User{alice, phone}, "desktop* phone", deviceNames(t))
			syncNow(alice, t)
			alice.Stop()
			phone.Stop()
			restore()

			u := map[string]*testclient.User{"desktop": alice, "phone": phone}[mender]
			u.Open(offline)
			syncNow(u, t)
			laptop.Open()
			laptop.AwaitStatus(isRemoved)
			exchange(t, u, bob, "after")
		})
	}
}

func TestADeviceThatKnowsOfItsRemovalDoesNotBelieveARestoredRelay(t *testing.T) {
	server, alice := alone(t)
	ctx := testclient.Context(t)
	laptop := alice.Link("laptop").AwaitHistory()
	restore := backUpHome(t, server)
	alice.Must(alice.RemoveDevice(ctx, "laptop"))
	laptop.AwaitStatus(isRemoved)
	alice.Stop()
	laptop.Stop()
	restore()
	laptop.Open(offline)
	_, err := laptop.Sync(ctx)
	wantError(t, err, client.CodeRefused, "no longer one of the account's")
}

func TestAContactRefusesARemovedDeviceThatARestoredRelayLetsWrite(t *testing.T) {
	now, forward := jump()
	server, alice, bob := pair(t, testnet.Clock(now))
	ctx := testclient.Context(t)
	laptop := alice.Link("laptop").AwaitHistory()
	sent := laptop.Deliver(bob.ID, "before")
	bob.Expect(alice.ID, "before")
	syncNow(laptop, t)
	restore := backUpHome(t, server)
	for _, u := range []*testclient.User{alice, laptop, bob} {
		u.Stop()
	}
	forward(time.Hour)
	alice.Open(offline, withClock(now))
	alice.Must(alice.RemoveDevice(ctx, "laptop"))
	syncNow(alice, t)
	bob.Open(offline, withClock(now))
	syncNow(bob, t)
	alice.Stop()
	bob.Stop()
	forward(time.Hour)
	restore()

	laptop.Open(withClock(now))
	_, err := laptop.Edit(ctx, sent, "changed")
	laptop.Must(err)
	laptop.Deliver(bob.ID, "as Alice")
	bob.Open()
	syncNow(bob, t)
	bob.Expect(alice.ID, "before")
	if !slices.ContainsFunc(bob.History(alice.ID), func(m client.Message) bool { return strings.Contains(m.Text, "Alice has removed") }) {
		t.Error("the chat does not say what was left out")
	}
}

func TestADeviceLinkedAfterTheBackupGetsBackInByItself(t *testing.T) {
	server, alice, bob := pair(t)
	restore := backUpHome(t, server)
	laptop := alice.Link("laptop").AwaitHistory()
	syncNow(alice, t)
	alice.Stop()
	laptop.Stop()
	restore()
	laptop.Open(offline)
	syncNow(laptop, t)
	exchange(t, laptop, bob, "after")
}

func TestARecoveryOutlastsARestore(t *testing.T) {
	server, alice := alone(t)
	restore := backUpHome(t, server)
	again := recovered(t, alice, server.Link())
	alice.Stop()
	again.Stop()
	restore()
	again.Open(offline)
	syncNow(again, t)
	alice.Open()
	alice.AwaitStatus(isRemoved)
}

func TestAnAccountThatCameAfterTheBackupReturns(t *testing.T) {
	server, alice := alone(t)
	restore := backUpHome(t, server)
	bob := testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	laptop := bob.Link("laptop").AwaitHistory()
	bob.Stop()
	laptop.Stop()
	restore()

	laptop.Open(offline)
	_, err := laptop.Sync(testclient.Context(t))
	wantError(t, err, client.CodeUnreachable, "restored from a backup")
	bob.Open(offline)
	syncNow(bob, t)
	syncNow(laptop, t)
	exchange(t, laptop, alice, "after")
}

func TestARenewedRouteOutlastsARestore(t *testing.T) {
	now, forward := jump()
	server, alice := alone(t, testnet.Clock(now))
	laptop := alice.Link("laptop").AwaitHistory()
	restore := backUpHome(t, server)
	both := []*testclient.User{laptop, alice}
	alice.Stop()
	laptop.Stop()
	server.Stop()
	forward(300 * day)
	server.Start()
	for _, u := range both {
		u.Open(withClock(now))
	}
	wait.Until(t, "both are renewed", func() bool { return devicesOf(laptop, t)[1].Expires.Sub(now()) > 360*day })
	syncNow(laptop, t)
	alice.Stop()
	laptop.Stop()

	forward(100 * day) // all that the backup holds has run out
	restore()
	laptop.Open(offline)
	syncNow(laptop, t)
	laptop.Deliver(alice.ID, "after")
}

func TestAMoveOutlastsARestoreOfTheFormerHome(t *testing.T) {
	former, alice, bob := pair(t)
	restore := backUpHome(t, former)
	next := testnet.Relay(t)
	move(alice, t, next.Link())
	exchange(t, alice, bob, "moved")
	restore()
	exchange(t, alice, bob, "after")
	wantHome(alice, t, next)
}
