package sim

import (
	"slices"
	"time"
)

// upheavals are the steps that take a party away, or back in time, while the plan goes on.
var upheavals = []kind{
	{name: "promote", weight: 1, rare: true, do: (*world).promote},
}

// awaitErrands waits for all that users wait for.
func (w *world) awaitErrands() {
	for w.errands.Load() > 0 {
		time.Sleep(200 * time.Millisecond)
	}
}

// forget records what a device shows of all that it has sent, before it loses that.
func (w *world) forget(d *device) {
	for _, m := range w.messages {
		if m.from == d {
			m.noteReceipt()
			m.forgotten = true
		}
		changes := m.edits
		if m.deletion != nil {
			changes = append(slices.Clone(changes), m.deletion)
		}
		for _, c := range changes {
			c.isDelivered()
		}
		if i := slices.Index(m.readOn, d); i >= 0 {
			m.readOn, m.onceReadOn = slices.DeleteFunc(m.readOn, func(reader *device) bool { return reader == d }), append(m.onceReadOn, d)
		}
	}
}

// lose switches a device off for good.
func (w *world) lose(d *device) {
	w.journal.note("%s is lost", d.name)
	w.forget(d)
	d.park()
}
