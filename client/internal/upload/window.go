package upload

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
)

const (
	// firstWindow is also the most content that goes in one piece, with nothing measured.
	firstWindow          = 64 << 10
	minWindow, maxWindow = 8 << 10, 16 << 20
	minPiece             = 4 << 10
	// minQueue is the least time that a transfer may add to a round trip. It may also add half.
	minQueue = 50 * time.Millisecond
	// patientPieces is how often the least window must be slow before the link counts as slower.
	patientPieces = 6
)

// window bounds a transfer's bytes in flight to what keeps the link busy. TCP alone would fill the
// link's queue, and each message would wait behind that, for seconds on a slow link. So the content
// goes in pieces, about four to a round trip, and the time that each takes sets the size, as in FAST TCP.
type window struct {
	freed wake.Signal

	mu           sync.Mutex
	size, flight int64
	// whole makes the content one piece.
	whole bool
	// idle is the time of a round trip that meets no queue, or 0 until one has been seen.
	idle time.Duration
	// filled is set once a queue has formed. Until then the size doubles with each round trip.
	filled bool
	slow   int
}

func newWindow(content int64) *window {
	return &window{size: firstWindow, whole: content <= firstWindow}
}

// piece is bytes in flight, with the time and the window's size at which they left.
type piece struct {
	size, window int64
	leftAt       time.Time
}

// take waits for room, and returns a piece of at most so many bytes.
func (w *window) take(ctx context.Context, most int64) (p piece, err error) {
	err = w.freed.Until(ctx, func() (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		room := w.size - w.flight
		if room < max(w.size/8, minPiece) {
			return false, nil
		}
		p = piece{min(most, room, max(w.size/4, minPiece)), w.size, time.Now()}
		if w.whole {
			p.size = most
		}
		w.flight += p.size
		return true, nil
	})
	return p, err
}

// saw notes the time of a round trip, which no idle one exceeds.
func (w *window) saw(trip time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle == 0 || trip < w.idle {
		w.idle = max(trip, 1)
	}
}

// arrived frees a piece's room, and steers the size by the time that the piece took.
func (w *window) arrived(p piece) {
	trip := max(time.Since(p.leftAt), 1)
	w.saw(trip)
	defer w.drop(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	queue := max(w.idle/2, minQueue)
	w.filled = w.filled || trip > w.idle+queue/2
	factor := min(float64(w.idle+queue)/float64(trip), 2)
	if !w.filled {
		factor = 2
	}
	w.size = min(max((w.size+int64(float64(p.window)*factor))/2, minWindow), maxWindow)

	// A queue that the least window does not drain is somebody else's, and giving way would only starve the transfer.
	w.slow++
	if p.window > minWindow || factor >= 1 {
		w.slow = 0
	} else if w.slow == patientPieces {
		w.idle, w.slow = trip, 0
	}
}

// drop frees the room of a piece whose time says nothing.
func (w *window) drop(p piece) {
	w.mu.Lock()
	w.flight -= p.size
	w.mu.Unlock()
	w.freed.Fire()
}
