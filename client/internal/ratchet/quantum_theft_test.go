package ratchet_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// laterPair is a pair whose clocks, and whose relay's, can be put forward.
func laterPair(t *testing.T) (alice, bob *testclient.User, withClock testclient.Option, forward func(time.Duration)) {
	var ahead atomic.Int64
	now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	withClock = func(o *client.Options) { o.Hooks.Now = now }
	server := testnet.Relay(t, testnet.Clock(now))
	alice, bob = testclient.New(t, "Alice", server.Link(), withClock), testclient.New(t, "Bob", server.Link(), withClock)
	alice.Befriend(bob)
	return alice, bob, withClock, func(d time.Duration) { ahead.Add(int64(d)) }
}

func rob(t *testing.T, u *testclient.User) ratchet.Loot {
	u.Stop()
	return ratchet.Rob(t, u.Options.Dir)
}

func TestEveryX25519SecretOpensNothing(t *testing.T) {
	const turns = 3
	for name, c := range map[string]struct {
		opts []testclient.Option
		want int
	}{"with the layer": {nil, 0}, "without": {[]testclient.Option{released}, turns}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice, bob := pair(t, c.opts...)
			var all ratchet.Loot // Bob's keys, as they were before he read each message
			for i := range turns {
				all = all.With(rob(t, bob))
				alice.Deliver(bob.ID, fmt.Sprint("swordfish ", i))
				bob.Open()
				wait.Until(t, "Bob has it", func() bool { return len(bob.Texts(alice.ID)) == 2*i+1 })
				bob.Deliver(alice.ID, "noted")
				wait.Until(t, "Alice has it", func() bool { return len(alice.Texts(bob.ID)) == 2*i+2 })
			}
			traffic := record(t, bob)
			if got, _ := traffic.readable(all); got != turns {
				t.Fatalf("all of the keys open %d messages, so this test shows nothing", got)
			}
			if got, throughOlm := traffic.readable(all.OnlyX25519()); got != c.want || throughOlm < turns {
				t.Errorf("the X25519 secrets open %d messages, want %d; they open Olm in %d", got, c.want, throughOlm)
			}
		})
	}
}

// The thief has a quantum computer too, and so every Olm key that there ever was.
func TestWhatWasErasedTwoDaysBeforeATheftStaysSecret(t *testing.T) {
	for _, how := range []string{"deleted", "disappeared"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			alice, bob, withClock, forward := laterPair(t)
			away := []*testclient.User{alice.Link("Alice's other", withClock).AwaitHistory(), bob.Link("Bob's other", withClock).AwaitHistory()}
			bob.Deliver(alice.ID, "hello") // from this, Alice knows of his new device
			alice.Expect(bob.ID, "hello")
			readers := append(away, bob)
			var before []ratchet.Loot
			for _, u := range readers {
				before = append(before, rob(t, u))
			}
			sent := func(id string, err error) {
				alice.Must(err)
				_, err = alice.Wait(testclient.Context(t), id, client.TargetAccepted)
				alice.Must(err)
			}
			if how == "disappeared" {
				sent(alice.SetDisappearing(t.Context(), bob.ID, time.Hour))
			}
			id := alice.Deliver(bob.ID, "swordfish")
			sent(alice.Edit(t.Context(), id, "swordfish, edited"))
			bob.Open()
			bob.Expect(alice.ID, "hello", "swordfish, edited")
			if !strings.Contains(rob(t, bob).Text, "swordfish") || !strings.Contains(rob(t, alice).Text, "swordfish") {
				t.Fatal("the thief does not find a stored message, so this test shows nothing")
			}
			if how == "deleted" {
				alice.Open()
				sent(alice.Delete(t.Context(), id))
				alice.Stop()
			}
			var traffic []recording
			for i, u := range readers {
				traffic = append(traffic, record(t, u))
				if got, _ := traffic[i].readable(before[i]); got != 2 {
					t.Fatalf("the earlier keys of %s open %d messages, so this test shows nothing", u.Name, got)
				}
			}
			for _, pause := range []time.Duration{2 * time.Hour, 48 * time.Hour} {
				forward(pause)
				for _, u := range []*testclient.User{alice, bob} {
					u.Open()
					wait.Until(t, "it is gone", func() bool {
						return !strings.Contains(fmt.Sprint(u.Texts(alice.ID), u.Texts(bob.ID)), "swordfish")
					})
					u.Stop()
				}
			}
			for _, victim := range []*testclient.User{alice, bob} {
				loot := rob(t, victim)
				if strings.Contains(loot.Text, "swordfish") {
					t.Errorf("the profile of %s still has the text", victim.Name)
				}
				for i, recorded := range traffic {
					if got, throughOlm := recorded.readable(loot.With(before[i].OnlyX25519())); got != 0 || throughOlm < 2 {
						t.Errorf("the profile of %s opens %d messages to %s; Olm was opened in %d", victim.Name, got, readers[i].Name, throughOlm)
					}
				}
			}
		})
	}
}

func TestTheKeysOfAMessageThatNeverCameGoAfterADay(t *testing.T) {
	t.Parallel()
	alice, bob, _, forward := laterPair(t)
	before := rob(t, bob)
	var withheld protocol.SendParams
	takeOver(t, alice, func(d device) { // who then stays away, and so answers no request
		requests := d.seal(bob.ID, "swordfish", "next")
		alice.Must(protocol.Decode(requests[0], &withheld))
		d.send(requests[1])
	})
	bob.Open()
	bob.Expect(alice.ID, "next")
	traffic := record(t, bob)
	traffic.add(bob, withheld.Envelope, withheld.RecipientBoxes[0])
	if got, _ := traffic.readable(rob(t, bob)); got != 1 {
		t.Fatal("no key was kept, so this test shows nothing")
	}
	forward(48 * time.Hour)
	traffic.envelopes, traffic.contents = traffic.envelopes[len(traffic.envelopes)-1:], traffic.contents[len(traffic.contents)-1:]
	wait.Until(t, "the keys are gone", func() bool {
		bob.Open()
		_, err := bob.Sync(t.Context())
		bob.Must(err)
		loot := rob(t, bob)
		_, throughOlm := traffic.readable(loot)
		got, _ := traffic.readable(loot.With(before.OnlyX25519()))
		return got+throughOlm == 0
	})
}
