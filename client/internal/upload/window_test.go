package upload

import (
	"testing"
	"testing/synctest"
	"time"
)

// transferOver simulates 20 seconds on a link whose queue is endless, and in which others add a delay
// after one second. Of the last ten, it returns the share of the link used and the longest queue met.
func transferOver(t *testing.T, rate int64, trip, others time.Duration) (share float64, queue time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWindow(1<<40), time.Now()
		w.saw(trip)
		for freeAt := start; time.Since(start) < 20*time.Second; {
			p, _ := w.take(t.Context(), 1<<40)
			ahead, own := max(time.Until(freeAt), 0), time.Duration(p.size)*time.Second/time.Duration(rate)
			freeAt = time.Now().Add(ahead + own)
			delay := ahead + own + trip
			if time.Since(start) > time.Second {
				delay += others
			}
			time.AfterFunc(delay, func() { w.arrived(p) })
			if time.Since(start) > 10*time.Second {
				share, queue = share+own.Seconds()/10, max(queue, ahead+own)
			}
		}
	})
	return share, queue
}

func TestATransferFillsItsLinkAndNotTheQueue(t *testing.T) {
	for _, rate := range []int64{250e3, 1250e3, 12500e3} {
		for _, trip := range []time.Duration{5 * time.Millisecond, 100 * time.Millisecond, 400 * time.Millisecond} {
			if share, queue := transferOver(t, rate, trip, 0); share < 0.95 || queue > max(trip*3/4, 2*minQueue) {
				t.Errorf("at %d bytes a second and %v, it uses %.2f of the link and queues for %v", rate, trip, share, queue)
			}
		}
	}
}

func TestAnothersQueueDoesNotStarveATransfer(t *testing.T) {
	if share, _ := transferOver(t, 1250e3, 50*time.Millisecond, 150*time.Millisecond); share < 0.8 {
		t.Errorf("it uses %.2f of the link", share)
	}
}
