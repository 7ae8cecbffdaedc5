package pqchain

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const session = "a session"

var start = time.Unix(1_800_000_000, 0)

type fataler interface{ Fatalf(string, ...any) }

// pair returns both sides of a session whose first box has been read.
func pair(t fataler, shared bool) (sides [2]*Chain) {
	key := NewKey()
	starter, err := Start(session, Public(key), shared, start)
	if err != nil {
		t.Fatalf("%v", err)
	}
	h, sent := starter.Seal(false, start)
	answerer, err := Answer(session, key, shared, h, start)
	if err != nil {
		t.Fatalf("%v", err)
	}
	read(t, &answerer, h, sent, start)
	return [2]*Chain{&starter, &answerer}
}

func read(t fataler, c *Chain, h Header, want BoxKey, now time.Time) {
	if got, err := c.Open(session, h, now); err != nil || got != want {
		t.Fatalf("box %d of epoch %d has another key: %v", h.Index, h.Epoch, err)
	}
}

func TestBoxesOpenOnceInAnyOrderAndThroughLoss(t *testing.T) {
	type flying struct {
		Header
		key BoxKey
	}
	rapid.Check(t, func(t *rapid.T) {
		sides, now := pair(t, rapid.Bool().Draw(t, "shared")), start
		var air [2][]flying
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			from := rapid.IntRange(0, 1).Draw(t, "from")
			now = now.Add(time.Duration(rapid.IntRange(0, 30).Draw(t, "hours")) * time.Hour)
			h, key := sides[from].Seal(true, now)
			air[from] = append(air[from], flying{h, key})
			for len(air[from]) > 0 && rapid.Bool().Draw(t, "arrives") {
				at := rapid.IntRange(0, len(air[from])-1).Draw(t, "which")
				b, reader := air[from][at], sides[1-from]
				air[from] = slices.Delete(air[from], at, at+1)
				if b.Epoch < reader.Receive.Epoch-1 { // two epochs late, it may have to be asked for
					continue
				}
				read(t, reader, b.Header, b.key, now)
				if _, err := new(*reader).Open(session, b.Header, now); err == nil {
					t.Fatal("the key of a box that was read is still there")
				}
			}
		}
	})
}

func TestRenewalComesWithinFiftyBoxesAndAWeek(t *testing.T) {
	for name, c := range map[string]struct {
		turns [2]int
		pause time.Duration
	}{
		"in turn":        {[2]int{1, 1}, 0},
		"in bursts":      {[2]int{10, 10}, 0},
		"one writes":     {[2]int{20, 1}, 0},
		"every two days": {[2]int{1, 1}, 24 * time.Hour},
	} {
		sides, now := pair(t, false), start
		var epoch, boxes [2]int64
		since := [2]time.Time{now, now}
		for turn := range 200 {
			from := turn % 2
			now = now.Add(c.pause)
			for range c.turns[from] {
				h, key := sides[from].Seal(false, now)
				read(t, sides[1-from], h, key, now)
				if h.Epoch != epoch[from] {
					epoch[from], boxes[from], since[from] = h.Epoch, 0, now
				}
				boxes[0]++
				boxes[1]++
				if boxes[from] > 50 || now.Sub(since[from]) > 7*24*time.Hour {
					t.Fatalf("%s: epoch %d is in use after %d boxes and %v", name, h.Epoch, boxes[from], now.Sub(since[from]))
				}
			}
		}
	}
}

func TestACopyIsShutOutByARenewal(t *testing.T) {
	sides := pair(t, false)
	stolen := *sides[1]
	for turn := range 60 {
		h, key := sides[turn%2].Seal(false, start)
		read(t, sides[1-turn%2], h, key, start)
		if turn%2 == 1 {
			continue
		}
		if got, _ := stolen.Open(session, h, start); (got == key) != (h.Epoch == 0) {
			t.Fatalf("box %d of epoch %d: the copy opens it: %v", h.Index, h.Epoch, got == key)
		}
	}
	if sides[0].Send.Epoch == 0 {
		t.Error("there was no renewal")
	}
}

func TestLargeValuesThinOutWhenNobodyAnswers(t *testing.T) {
	c, large := pair(t, false)[0], 0
	for range 10_000 {
		if h, _ := c.Seal(false, start); h.Large() {
			large++
		}
	}
	if large > 22 {
		t.Errorf("%d boxes have large values", large)
	}
	if h, _ := c.Seal(false, start.Add(25*time.Hour)); h.Encapsulation == nil {
		t.Error("a box after a day has no encapsulation")
	}
}

func TestBadHeadersAreRefused(t *testing.T) {
	for name, h := range map[string]Header{
		"too far ahead":      {Index: maxSkip + 2},
		"an epoch not asked": {Epoch: 1, Encapsulation: make([]byte, encapsulationSize)},
		"a key that is none": {Index: 1, NextKey: slices.Repeat([]byte{0xff}, 1216)},
		"a short key":        {Index: 1, NextKey: []byte{1}},
	} {
		if _, err := pair(t, false)[1].Open(session, h, start); err == nil {
			t.Errorf("%s: it was opened", name)
		}
	}
}
