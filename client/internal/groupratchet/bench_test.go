package groupratchet_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// crowd is a group in which two members are at work. The others have joined, and are away.
type crowd struct {
	*world
	writer, reader *member
	away           []string
	unread         int
}

func newCrowd(t testing.TB, size int, opts ...testclient.Option) *crowd {
	w, owner := newWorld(t, opts...)
	c := &crowd{world: w, writer: owner, reader: owner.admit("Bob", opts...)}
	link := must(owner.InviteToGroup(t.Context(), w.group, client.GroupInviteOptions{Approve: true, MaxUses: 1000})).Link
	owner.Open()
	for i := 2; i < size; i++ {
		u := testclient.New(t, fmt.Sprint("Member ", i), w.host.Link(), w.options(opts...)...)
		must(u.JoinGroup(t.Context(), link))
		u.Stop()
		c.away = append(c.away, u.ID)
		if i%50 == 0 {
			owner.turn()
		}
	}
	w.settle(c.writer, c.reader)
	if got := len(must(c.reader.Group(t.Context(), w.group)).Members); got != size {
		t.Fatalf("the group has %d members", got)
	}
	return c
}

func timeOf(fn func()) time.Duration {
	start := time.Now()
	fn()
	return time.Since(start)
}

// exchange returns how long the writer takes to send so many messages, and then the reader to fetch and store them.
func (c *crowd) exchange(count int) (writing, reading time.Duration) {
	ctx, messages := c.t.Context(), make([]client.Outgoing, count)
	for i := range messages {
		messages[i].Text = fmt.Sprint("Did the build go out? This is message ", i)
	}
	must(c.writer.Sync(ctx))
	writing = timeOf(func() {
		ids := must(c.writer.SendAll(ctx, c.group, messages))
		must(c.writer.Wait(ctx, ids[count-1], client.TargetAccepted))
		must(c.writer.Sync(ctx))
	})
	c.writer.Open()
	reading = timeOf(func() { must(c.reader.Sync(ctx)) })
	c.unread += count
	chat := must(c.reader.Chat(ctx, c.group))
	if chat.Unread != c.unread || chat.Last.ForwardSecret == c.reader.Options.Hooks.Released {
		c.t.Fatalf("the reader has %d unread of %d, and last %+v", chat.Unread, c.unread, chat.Last)
	}
	c.reader.Open()
	return writing, reading
}

// replaceChain returns the time from an administrator's removal of a member until another has read a message under the new chain.
func (c *crowd) replaceChain() time.Duration {
	ctx, text := c.t.Context(), fmt.Sprint("with ", len(c.away), " away")
	took := timeOf(func() {
		c.writer.Must(c.writer.ManageGroup(ctx, c.group, client.GroupRemove, c.away[0]))
		c.writer.Deliver(c.group, text)
		must(c.reader.Sync(ctx))
	})
	c.away, c.unread = c.away[1:], c.unread+1
	c.reader.wantLocked(true, text)
	c.settle(c.writer, c.reader)
	return took
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func TestACrowdReadsAndReplacesItsChain(t *testing.T) {
	t.Parallel()
	c := newCrowd(t, 5)
	c.exchange(20)
	c.replaceChain()
	c.exchange(20)
}

func BenchmarkCatchUp(b *testing.B) {
	const count = 2000
	locked, standard := newCrowd(b, 2), newCrowd(b, 2, released)
	var ratios, each []float64
	for b.Loop() {
		_, with := locked.exchange(count)
		_, without := standard.exchange(count)
		ratios, each = append(ratios, float64(with)/float64(without)), append(each, float64(with.Microseconds())/count)
	}
	b.ReportMetric(median(each), "µs/message")
	b.ReportMetric(median(ratios), "with/without")
}

func BenchmarkMembers(b *testing.B) {
	const count = 500
	small, large := newCrowd(b, 50), newCrowd(b, 500)
	var writing, reading, seconds []float64
	for b.Loop() {
		wroteSmall, readSmall := small.exchange(count)
		wroteLarge, readLarge := large.exchange(count)
		writing, reading = append(writing, float64(wroteLarge)/float64(wroteSmall)), append(reading, float64(readLarge)/float64(readSmall))
		b.Logf("writing takes %v and %v, and reading %v and %v", wroteSmall, wroteLarge, readSmall, readLarge)
	}
	for range 3 {
		seconds = append(seconds, large.replaceChain().Seconds())
	}
	b.ReportMetric(median(writing), "writing-500/50")
	b.ReportMetric(median(reading), "reading-500/50")
	b.ReportMetric(slices.Max(seconds), "s/new-chain")
}
