// Package pace has deadlines that progress renews, so that a slow link is waited for while a dead
// one, or one that only drips, is given up.
package pace

import (
	"context"
	"time"
)

const (
	// Floor is the rate, in bytes a second, below which a transfer runs out of time. It lets a few
	// transfers share a link of 4 kB/s.
	Floor = 1000
	// Stride is how many bytes are written before the other side is asked for a sign of life.
	Stride = 16 << 10
	// Hidden is how long buffers may hide a slow reader's progress from the writer. A kernel wakes
	// it only when a third of up to 4 MiB has left.
	Hidden = 8 * time.Minute
)

// Time returns the time that a number of bytes earn.
func Time[N int | int64](bytes N) time.Duration { return time.Duration(bytes) * (time.Second / Floor) }

// Budget is the time for which one direction of a connection may still block. Blocking spends it,
// and bytes earn it back. It is not safe for concurrent use.
type Budget struct{ left, most time.Duration }

// ForReading returns a budget that never allows a silence longer than patience.
func ForReading(patience time.Duration) Budget { return Budget{patience, patience} }

// ForWriting returns a budget that also allows for what has been written and may lie in buffers.
func ForWriting(patience time.Duration) Budget { return Budget{patience, patience + Hidden} }

// Spend runs one read or write, which must return by the deadline that it is given.
func (b *Budget) Spend(move func(deadline time.Time) (int, error)) (int, error) {
	deadline := time.Now().Add(b.left)
	n, err := move(deadline)
	b.left = min(time.Until(deadline)+Time(n), b.most)
	return n, err
}

// WithProgress is [context.WithTimeout] for something that waits its turn on a connection. moved
// counts that connection's bytes. Whenever the time is up, those that have moved meanwhile earn more,
// up to patience. The [context.Cause] of running out is [context.DeadlineExceeded].
func WithProgress(parent context.Context, patience time.Duration, moved func() int64) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	var check func(before int64)
	check = func(before int64) {
		if now := moved(); now > before && ctx.Err() == nil {
			time.AfterFunc(min(Time(now-before), patience), func() { check(now) })
		} else {
			cancel(context.DeadlineExceeded)
		}
	}
	start := moved()
	first := time.AfterFunc(patience, func() { check(start) })
	return ctx, func() {
		first.Stop()
		cancel(nil)
	}
}
