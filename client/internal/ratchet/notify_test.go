package ratchet_test

import (
	"testing"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// notifying counts the envelopes from others in a user's timeline that are marked notify.
func notifying(t *testing.T, u *testclient.User) (count int) {
	takeOver(t, u, func(d device) {
		home, err := d.HomeConn(t.Context())
		u.Must(err)
		page, err := session.Call[protocol.TimelinePage](t.Context(), home, protocol.TimelineSync, protocol.SyncParams{})
		u.Must(err)
		for _, item := range page.Items {
			var entry protocol.TimelineEntry
			if u.Must(protocol.Decode(item, &entry)); entry.Envelope.Notify && entry.Envelope.From != d.Account {
				count++
			}
		}
	})
	return count
}

func TestAResentMessageIsMarkedNotifyAndAnAckIsNot(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	hers, his := notifying(t, alice), notifying(t, bob)
	takeOver(t, alice, func(d device) { d.send(d.seal(bob.ID, "lost", "sent")[1]) })
	alice.Open()
	bob.Open()
	bob.Expect(alice.ID, "lost", "sent")
	if hers, his = notifying(t, alice)-hers, notifying(t, bob)-his; hers != 0 || his != 2 {
		t.Errorf("%d envelopes to Alice and %d to Bob are marked, want 0 and 2", hers, his)
	}
}
