package client_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func noRatchet(o *client.Options) { o.Hooks.NoRatchet = true }

// wantSecrecy demands that a chat and all of its messages are, or are not, forward secret.
func wantSecrecy(t *testing.T, u *testclient.User, chat string, want bool) {
	t.Helper()
	c, err := u.Chat(t.Context(), chat)
	u.Must(err)
	differs := func(m client.Message) bool { return m.Notice == "" && m.ForwardSecret != want }
	if c.ForwardSecret != want || slices.ContainsFunc(u.History(chat), differs) {
		t.Errorf("%s: the chat says %v, and has %+v", u.Name, c.ForwardSecret, u.History(chat))
	}
}

func TestBothSidesStartAtOnceAcrossRelays(t *testing.T) {
	_, _, alice, bob := apart(t)
	alice.Open(offline)
	bob.Open(offline)
	alice.Say(bob.ID, "first")
	bob.Say(alice.ID, "first")
	alice.Open(online)
	bob.Open(online)
	for i := range 4 {
		exchange(t, alice, bob, fmt.Sprint(i))
	}
	wantSecrecy(t, alice, bob.ID, true)
	wantSecrecy(t, bob, alice.ID, true)
}

func TestADeviceWithoutTheRatchetGetsTheStandardForm(t *testing.T) {
	t.Parallel()
	server := testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link(), noRatchet)
	alice.Befriend(bob)
	exchange(t, alice, bob, "plain")
	wantSecrecy(t, alice, bob.ID, false)
	wantSecrecy(t, bob, alice.ID, false)
	alice.Deliver(alice.ID, "a note")
	wantSecrecy(t, alice, alice.ID, true)
}

// copyProfile returns a function that puts the profile back as it is now.
func copyProfile(t *testing.T, u *testclient.User) (restore func()) {
	u.Stop()
	files := map[string][]byte{}
	for _, name := range []string{"profile.db", "keys.json"} {
		path := filepath.Join(u.Options.Dir, name)
		var err error
		files[path], err = os.ReadFile(path)
		u.Must(err)
	}
	u.Open()
	return func() {
		u.Stop()
		for path, data := range files {
			u.Must(os.WriteFile(path, data, 0o600))
		}
	}
}

func awaitLast(u *testclient.User, t *testing.T, chat string, want ...string) {
	t.Helper()
	wait.Until(t, fmt.Sprint(u.Name, " has ", want), func() bool {
		got := from(u, chat, false)
		return len(got) >= len(want) && slices.Equal(got[len(got)-len(want):], want)
	})
}

func TestAProfileRestoredFromAnOldCopyHeals(t *testing.T) {
	_, alice, bob := pair(t)
	exchange(t, alice, bob, "before the copy")
	restore := copyProfile(t, bob)
	for i := range 3 { // each turn replaces keys that the copy has
		alice.Deliver(bob.ID, fmt.Sprint("acknowledged ", i))
		syncNow(bob, t)
		syncNow(alice, t)
	}
	restore()
	alice.Deliver(bob.ID, "new one")
	alice.Deliver(bob.ID, "new two")
	bob.Open()
	bob.Say(alice.ID, "from the copy")
	awaitLast(bob, t, alice.ID, "new one", "new two")
	awaitLast(alice, t, bob.ID, "before the copy", "from the copy")
	// Whoever has the copy cannot get what the device had acknowledged, but for what its own keys open.
	if got := from(bob, alice.ID, false); slices.Contains(got, "acknowledged 2") {
		t.Errorf("the past was resent: %q", got)
	}
}

func TestWhatExpiredOnTheRelayIsAskedFor(t *testing.T) {
	now, forward := jump()
	server, alice, bob := pair(t, testnet.Clock(now), func(o *relay.Options) { o.Retention = 24 * time.Hour })
	exchange(t, alice, bob, "before")
	// The relay sweeps a second after it starts. If Bob is sooner, there is no gap, and all is done again.
	for round := 1; !hasNotice(bob, bob.ID, client.NoticeGap); round++ {
		if round > 8 {
			t.Fatal("the test made no gap")
		}
		text := fmt.Sprint("expires ", round)
		bob.Stop()
		alice.Deliver(bob.ID, text)
		alice.Stop()
		server.Stop()
		forward(48 * time.Hour)
		server.Start()
		time.Sleep(time.Duration(round) * 1200 * time.Millisecond)
		alice.Open(withClock(now))
		bob.Open(withClock(now))
		awaitLast(bob, t, alice.ID, text)
	}
}
