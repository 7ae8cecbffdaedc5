package ratchet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// forget deletes a user's messages, and returns a function that counts how many of all that were
// ever sent to the user can be read with the device's own keys and some loot.
func forget(t *testing.T, u *testclient.User) (readable func(ratchet.Loot) int) {
	takeOver(t, u, func(d device) {
		u.Must(d.Store.Update(func(tx *profile.Tx) error {
			for chat := range history.Chats(tx) {
				for _, m := range history.Page(tx, chat, nil, true, 1000) {
					history.Delete(tx, m.ID)
				}
			}
			return nil
		}))
	})
	traffic := record(t, u)
	return func(loot ratchet.Loot) int {
		count, _ := traffic.readable(loot)
		return count
	}
}

// recording is what a relay has carried to a device, with the outer encryption removed by the device's own key.
type recording struct {
	network   protocol.Network
	device    *protocol.Device
	envelopes []protocol.Envelope
	contents  []protocol.Doc
}

func record(t *testing.T, u *testclient.User) (r recording) {
	takeOver(t, u, func(d device) {
		r.network, r.device = d.Network, d.Device
		traffic, err := session.Call[protocol.TimelinePage](t.Context(), d.home, protocol.TimelineSync, protocol.SyncParams{})
		if u.Must(err); traffic.HasMore {
			t.Fatal("the traffic is more than a page")
		}
		for _, item := range traffic.Items {
			var entry protocol.TimelineEntry
			u.Must(protocol.Decode(item, &entry))
			r.add(u, entry.Envelope, entry.KeyBox)
		}
	})
	return r
}

func (r *recording) add(u *testclient.User, envelope protocol.Envelope, box protocol.KeyBox) {
	content, err := envelope.Open(r.network, box, protocol.AccountID(u.ID), r.device.EncryptionKey())
	u.Must(err)
	r.envelopes, r.contents = append(r.envelopes, envelope), append(r.contents, content)
}

// readable counts the secrets that some loot opens, and the boxes in which it gets through Olm.
func (r recording) readable(loot ratchet.Loot) (secrets, throughOlm int) {
	read, throughOlm := loot.Read(r.network, r.device, r.envelopes, r.contents)
	return strings.Count(strings.Join(read, ""), "swordfish"), throughOlm
}

func TestAStolenProfileOpensNoPastTraffic(t *testing.T) {
	const turns = 4
	for name, c := range map[string]struct {
		opts []testclient.Option
		want int
	}{"with the ratchet": {nil, 0}, "without": {[]testclient.Option{noRatchet}, 4*turns + 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice, bob := pair(t, c.opts...)
			bob.Stop()
			beforehand := ratchet.Rob(t, bob.Options.Dir)
			bob.Open()
			var said []string
			for i := range 2 * turns {
				writer, reader := alice, bob
				if i%2 == 1 {
					writer, reader = bob, alice
				}
				for range 2 {
					said = append(said, fmt.Sprint("swordfish ", len(said)))
					writer.Deliver(reader.ID, said[len(said)-1])
				}
				reader.Expect(writer.ID, said...)
			}
			alice.Deliver(alice.ID, "swordfish, a note")
			bob.Deliver(bob.ID, "swordfish, a note")

			hers, his := forget(t, alice), forget(t, bob)
			if got := hers(ratchet.Rob(t, alice.Options.Dir)) + his(ratchet.Rob(t, bob.Options.Dir)); got != c.want {
				t.Errorf("the thief read %d messages, want %d", got, c.want)
			}
			if his(beforehand) < 2 {
				t.Error("keys from before the conversation open nothing either, so this test shows nothing")
			}
		})
	}
}
