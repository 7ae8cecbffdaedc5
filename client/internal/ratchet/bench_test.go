package ratchet_test

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testnet/testclient"
)

// catchUp returns how long a device takes to fetch, open and store 10,000 waiting messages.
func catchUp(b *testing.B, opts ...testclient.Option) (took time.Duration) {
	alice, bob := pair(b, opts...)
	bob.Stop()
	takeOver(b, alice, func(d device) { d.send(d.seal(bob.ID, numbered(10_000)...)...) })
	takeOver(b, bob, func(d device) {
		start := time.Now()
		bob.Must(d.Inbox.Fetch(b.Context(), d.home))
		if took = time.Since(start); d.Inbox.TakeArrivals() != 10_000 {
			b.Fatal("not all arrived")
		}
	})
	return took
}

func BenchmarkCatchingUp(b *testing.B) {
	var with, without time.Duration
	for b.Loop() {
		with += catchUp(b)
		without += catchUp(b, noRatchet)
	}
	b.ReportMetric(float64(with)/float64(without), "with/without")
	b.ReportMetric(with.Seconds()/float64(b.N), "s/10000")
}
