package sim

import (
	"slices"
	"time"
)

const day = 24 * time.Hour

// absence keeps a device away while others write, and then for longer than a timer, an invite, a
// relay's retention or most of a certificate lasts.
func (w *world) absence(d *dice) {
	if w.database != nil {
		return
	}
	away := w.someDevice(d)
	w.journal.note("%s goes away", away.name)
	away.park()
	w.meanwhile(d, away.account)
	if lasts := pick(d, []time.Duration{2 * day, 8 * day, 32 * day, 32 * day, 250 * day}); time.Since(w.journal.start)+lasts < 360*day {
		w.skip(lasts)
	}
	if d.heads() {
		w.meanwhile(d, away.account)
	}
	w.journal.note("%s comes back", away.name)
	away.unpark()
}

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
	w.skippedAt = time.Now()
	if time.Since(w.journal.start) > 30*day {
		w.shaken = true
	}
	w.strainAskings()
	for _, p := range everyone {
		p.unpark()
	}
	time.Sleep(2 * time.Second)
}
