package sim

import (
	"slices"
	"time"
)

const day = 24 * time.Hour

// skip lets time pass with everyone switched off, which costs nothing.
func (w *world) skip(lasts time.Duration) {
	w.awaitErrands()
	var everyone []*party
	w.locked(func() { everyone = slices.Clone(w.everyone) })
	for _, p := range slices.Backward(everyone) {
		p.park()
	}
	w.journal.note("%d days pass", lasts/day)
	w.tally.add("long absences")
	time.Sleep(lasts)
	if w.skippedAt = time.Now(); time.Since(w.journal.start) > 30*day {
		w.shaken = true
	}
	for _, asked := range w.askings { // an invite or a request may have expired
		w.strain(asked.asker.account, asked.inviter.account)
	}
	for _, p := range everyone {
		p.unpark()
	}
	time.Sleep(2 * time.Second)
}
