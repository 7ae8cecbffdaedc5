package client_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// sleeper gives an account a device that has a push address and is stopped, and counts its wake-ups.
func sleeper(u *testclient.User, t *testing.T) *atomic.Int32 {
	t.Helper()
	var posts atomic.Int32
	ntfy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	t.Cleanup(ntfy.Close)
	phone := u.Link("phone").AwaitHistory()
	phone.Must(phone.SetPushAddress(testclient.Context(t), ntfy.URL))
	syncNow(phone, t)
	phone.Stop()
	wait.Until(t, "the relay has seen the phone go", func() bool {
		return slices.ContainsFunc(devicesOf(u, t), func(d client.Device) bool { return d.Name == "phone" && !d.LastSeen.IsZero() })
	})
	return &posts
}

func TestOnlySomethingToReadWakesADevice(t *testing.T) {
	now, forward := jump()
	server, alice, bob := pair(t, testnet.Clock(now))
	ctx, carol := testclient.Context(t), testclient.New(t, "Carol", server.Link())
	bob.Must(bob.SetReadReceipts(ctx, true))
	old := bob.Deliver(alice.ID, "before")
	alice.Expect(bob.ID, "before")
	hers, his := sleeper(alice, t), sleeper(bob, t)
	delivered := func(_ string, err error) {
		t.Helper()
		bob.Must(err)
		syncNow(bob, t)
	}
	// woken waits for a wake-up, and lets the least time between two pass.
	woken := func(posts *atomic.Int32, what string, want int32) {
		t.Helper()
		wait.Until(t, what+" wakes", func() bool { return posts.Load() >= want })
		forward(11 * time.Second)
	}

	alice.Deliver(bob.ID, "hello")
	woken(his, "a message", 1)
	bob.Expect(alice.ID, "before", "hello")
	hello := bob.History(alice.ID)
	last := hello[slices.IndexFunc(hello, func(m client.Message) bool { return m.Text == "hello" })].ID
	syncNow(bob, t) // which acknowledges
	bob.Must(bob.MarkRead(ctx, last))
	delivered(bob.React(ctx, last, "👍", true))
	delivered(bob.Edit(ctx, old, "earlier"))
	delivered(bob.Delete(ctx, old))
	delivered(bob.SetDisappearing(ctx, alice.ID, time.Hour))
	alice.Deliver(alice.ID, "a note")
	dave := testclient.New(t, "Dave", server.Link())
	dave.Befriend(alice) // she asks, and he accepts
	syncNow(bob, t)
	// The relay posts in order, so anything for Alice would have gone by now.
	alice.Deliver(bob.ID, "again")
	woken(his, "a second message", 2)
	if got := hers.Load(); got != 0 {
		t.Fatalf("Alice was woken %d times, with nothing to read", got)
	}

	_, err := carol.AddContact(ctx, alice.InviteLink(), "")
	carol.Must(err)
	woken(hers, "a request", 1)
	crew, err := bob.CreateGroup(ctx, client.NewGroup{Name: "crew"})
	bob.Must(err)
	_, err = bob.InviteToGroup(ctx, crew.ID, client.GroupInviteOptions{Contact: alice.ID})
	bob.Must(err)
	woken(hers, "an invitation", 2)
}
