package ratchet_test

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/testnet/testclient"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const backlog = 10_000

// withBacklog returns a user for whom messages wait at the relay.
func withBacklog(b *testing.B, opts ...testclient.Option) *testclient.User {
	alice, bob := pair(b, opts...)
	bob.Stop()
	takeOver(b, alice, func(d device) {
		content, err := protocol.Typed(protocol.TypeDirectMessage, protocol.DirectMessage{
			Body: &protocol.Body{ContentType: protocol.PlainText, Text: "Did the build go out?"},
		})
		alice.Must(err)
		ev := d.Ratchet.Carrier().Seal(b.Context(), outbox.Entry{Chat: bob.ID, Content: content})
		var requests []protocol.Doc
		alice.Must(d.Store.Update(func(tx *profile.Tx) error {
			for range backlog {
				attempt, err := ev.Seal(tx)
				if err != nil {
					return err
				}
				requests = append(requests, attempt.Request)
			}
			return nil
		}))
		d.send(requests...)
	})
	return bob
}

// BenchmarkCatchingUp times fetching, opening and storing a backlog, with the ratchet and without.
func BenchmarkCatchingUp(b *testing.B) {
	var took [2]time.Duration
	for b.Loop() {
		for i, bob := range []*testclient.User{withBacklog(b), withBacklog(b, noRatchet)} {
			takeOver(b, bob, func(d device) {
				start := time.Now()
				bob.Must(d.Inbox.Fetch(b.Context(), d.home))
				if took[i] += time.Since(start); d.Inbox.TakeArrivals() != backlog {
					b.Fatal("not all arrived")
				}
			})
		}
	}
	b.ReportMetric(float64(took[0])/float64(took[1]), "with/without")
	b.ReportMetric(took[0].Seconds()/float64(b.N), "s/10000")
}
