package ratchet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/test/testnet/testclient"
)

const backlog = 10_000

// withBacklog returns a user for whom messages wait at the relay.
func withBacklog(b *testing.B, opts ...testclient.Option) *testclient.User {
	alice, bob := pair(b, opts...)
	bob.Stop()
	takeOver(b, alice, func(d device) {
		d.send(d.seal(bob.ID, slices.Repeat([]string{"Did the build go out?"}, backlog)...)...)
	})
	return bob
}

// BenchmarkCatchingUp times fetching, opening and storing a backlog, with the ratchet and without.
func BenchmarkCatchingUp(b *testing.B) { compareCatchingUp(b, noRatchet) }

// BenchmarkPostQuantumBacklog does so with the post-quantum layer, and with the ratchet alone.
func BenchmarkPostQuantumBacklog(b *testing.B) { compareCatchingUp(b, released) }

func compareCatchingUp(b *testing.B, without testclient.Option) {
	var took [2]time.Duration
	for b.Loop() {
		for i, bob := range []*testclient.User{withBacklog(b), withBacklog(b, without)} {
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
