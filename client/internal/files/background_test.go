package files_test

import (
	"context"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func unasked(o *client.Options) { o.FetchOnRequest = false }

func isHere(m client.Message) bool { return m.Files[0].Here }

func TestSmallFilesOnOurRelaysAreFetchedUnasked(t *testing.T) {
	server, alice, bob := pair(t)
	content, elsewhere := protocol.Random(1000), testnet.Relay(t)
	bob.Open(unasked)
	alice.send(bob.ID, "small", content)
	bob.await(bob.received(alice.ID, "small").ID, isHere)

	// Carol's group is on a relay that Bob has never connected to, until he joins it.
	carol := newUser(t, "Carol", elsewhere.Link())
	ctx := testclient.Context(t)
	group := must(carol.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	must(bob.JoinGroup(ctx, must(carol.InviteToGroup(ctx, group, client.GroupInviteOptions{})).Link))
	wait.Until(t, "Bob is approved", func() bool { return carol.ManageGroup(ctx, group, client.GroupApprove, bob.ID) == nil })
	carol.send(group, "hosted", content)
	bob.await(bob.received(group, "hosted").ID, isHere)

	// A process that only syncs fetches too.
	bob.Stop()
	alice.send(bob.ID, "large", make([]byte, 25<<20+1))
	alice.Must(refusal(alice.Wait(testclient.Context(t), alice.send(bob.ID, "later", content), client.TargetAccepted)))
	bob.Open(unasked, offline)
	must(bob.Sync(testclient.Context(t)))
	if isHere(bob.received(alice.ID, "large")) || !isHere(bob.received(alice.ID, "later")) {
		t.Errorf("after a sync Bob has %+v", bob.History(alice.ID))
	}
	server.Stop()
	bob.reads(alice.ID, "small", content)
}

// expiring returns two contacts, and a function that lets all that their relay holds expire.
func expiring(t *testing.T) (alice, bob user, expire func()) {
	t.Parallel()
	var ahead atomic.Int64
	now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	clock := func(o *client.Options) { o.Hooks.Now = now }
	server := testnet.Relay(t, testnet.Clock(now))
	alice, bob = newUser(t, "Alice", server.Link(), clock), newUser(t, "Bob", server.Link(), clock)
	alice.Befriend(bob.User)
	return alice, bob, func() {
		alice.Stop()
		bob.Stop()
		ahead.Add(int64(32 * 24 * time.Hour))
		alice.Open(clock)
		bob.Open(clock)
	}
}

func TestAnExpiredFileIsAskedOfItsSender(t *testing.T) {
	alice, bob, expire := expiring(t)
	content, ctx := protocol.Random(1000), testclient.Context(t)
	group := must(alice.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	must(bob.JoinGroup(ctx, must(alice.InviteToGroup(ctx, group, client.GroupInviteOptions{})).Link))
	wait.Until(t, "Bob is approved", func() bool { return alice.ManageGroup(ctx, group, client.GroupApprove, bob.ID) == nil })
	alice.send(group, "hosted", content)
	alice.send(bob.ID, "direct", content)
	erased := alice.send(bob.ID, "erased", content)
	bob.received(group, "hosted")
	bob.received(alice.ID, "erased")
	alice.Must(alice.Erase(ctx, erased))

	for range 2 { // the second time, what was sent again has expired too
		expire()
		for _, path := range bob.folder() {
			bob.Must(os.Remove(path))
		}
		bob.reads(alice.ID, "direct", content)
		bob.reads(group, "hosted", content)
	}
	wantError(t, refusal(bob.ReadFile(testclient.Context(t), bob.received(alice.ID, "erased").ID, 0)), client.CodeNotFound, "cannot send it again")
}

func TestAnAskedFileComesOnceItsSenderIsBack(t *testing.T) {
	alice, bob, expire := expiring(t)
	alice.send(bob.ID, "f", protocol.Random(1000))
	id := bob.received(alice.ID, "f").ID
	expire()
	alice.Stop()
	wantError(t, refusal(bob.ReadFile(context.Background(), id, 0)), client.CodeNotFound, "has been asked")
	bob.Stop()

	alice.Open(offline)
	must(alice.Sync(testclient.Context(t)))
	alice.Stop()
	bob.Open()
	bob.await(id, isHere)
}
