package relay_test

import (
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/relay"
)

// BenchmarkAcrossRelays times a message from message.send until its recipient has
// been notified and has read it, on one relay and across two, turn by turn. It
// reports the medians, and their ratio as two/one. "tick" is the same for the
// time until the sender knows that the recipient's relay has the message.
func BenchmarkAcrossRelays(b *testing.B) {
	w := newWorld(b)
	home := w.relay()
	alice, near, far := w.user(home), w.user(home), w.user(w.relay())
	alice.meet(far)

	times := map[string][]time.Duration{}
	exchange := func(to *user, name string, after int) {
		m := alice.message(to)
		start := time.Now()
		status := alice.ok("message.send", m)
		known := make(chan time.Duration, 1)
		if status.Str("status") == "delivering" {
			go func() {
				for n := range alice.Notifications {
					if n.Str("method") == "godwit.delivery.changed" {
						break
					}
				}
				known <- time.Since(start)
			}()
		} else {
			known <- time.Since(start)
		}
		to.notified("message.timeline.changed")
		page := to.ok("message.timeline.sync", object{"after": after})
		times[name] = append(times[name], time.Since(start))
		times[name+" tick"] = append(times[name+" tick"], <-known)
		if len(page.List("items")) != 1 {
			b.Fatalf("the page is %v", page)
		}
	}
	for after := -1; b.Loop(); after++ {
		exchange(near, "one", after)
		exchange(far, "two", after)
	}
	median := func(name string) float64 {
		return float64(slices.Sorted(slices.Values(times[name]))[len(times[name])/2].Microseconds())
	}
	b.ReportMetric(median("one"), "µs/one")
	b.ReportMetric(median("two"), "µs/two")
	b.ReportMetric(median("two")/median("one"), "two/one")
	b.ReportMetric(median("two tick")/median("one tick"), "tick-two/one")
}

// BenchmarkEmbed times Embed on a folder that it has used before.
func BenchmarkEmbed(b *testing.B) {
	w, dir := newWorld(b), b.TempDir()
	cycle := func() {
		e, err := relay.Embed(dir, false)
		b.StopTimer()
		w.check(err)
		w.check(e.Close())
		b.StartTimer()
	}
	cycle()
	for b.Loop() {
		cycle()
	}
}
