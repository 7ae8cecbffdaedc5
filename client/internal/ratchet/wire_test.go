package ratchet

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSpansAgreeWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s spans
		var set [41]bool
		number := rapid.Int64Range(0, 40)
		for range rapid.IntRange(0, 30).Draw(t, "steps") {
			p, add := span{number.Draw(t, "after"), number.Draw(t, "through")}, rapid.Bool().Draw(t, "add")
			if add {
				s = s.with(p)
			} else {
				s = s.without(p)
			}
			for n := p.After + 1; n <= p.Through; n++ {
				set[n] = add
			}
		}
		for n, want := range set {
			if s.has(int64(n)) != want {
				t.Fatalf("%v has %d: want %v", s, n, want)
			}
		}
	})
}

func TestTooManySpansAskForMoreNeverLess(t *testing.T) {
	var s spans
	for n := int64(1); n < 1000; n += 2 {
		s = s.with(span{n - 1, n})
	}
	for n := int64(1); n < 1000; n += 2 {
		if !s.has(n) || len(s) > maxSpans {
			t.Fatalf("%d spans, and %d: %v", len(s), n, s.has(n))
		}
	}
}
