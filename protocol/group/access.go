package group

import "math"

// Forever is the end of an interval that is still open.
const Forever = math.MaxInt64

// Interval is a range of sequences or of epochs. It includes From and excludes Before.
type Interval struct {
	From   int64 `json:"from"`
	Before int64 `json:"before"`
}

// Access lists, in ascending order, the intervals in which a device may read messages or keys.
// Administration events are not limited by it.
type Access []Interval

// Stretch reports whether position is readable, and up to where, exclusively, the same holds.
func (a Access) Stretch(position int64) (readable bool, before int64) {
	for _, i := range a {
		if position < i.From {
			return false, i.From
		}
		if position < i.Before {
			return true, i.Before
		}
	}
	return false, Forever
}

// IsOpen reports whether the last interval has no end yet.
func (a Access) IsOpen() bool { return len(a) > 0 && a[len(a)-1].Before == Forever }

// Open returns a with a new interval that starts at from, unless one is open.
func (a Access) Open(from int64) Access {
	if a.IsOpen() {
		return a
	}
	return append(a[:len(a):len(a)], Interval{from, Forever})
}

// Close returns a with its open interval, if it has one, ending just before this position.
func (a Access) Close(before int64) Access {
	if !a.IsOpen() {
		return a
	}
	last := len(a) - 1
	return append(a[:last:last], Interval{a[last].From, before})
}
