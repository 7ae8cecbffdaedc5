package sim

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
)

// upheavals are the steps that take a party away, or back in time, while the plan goes on.
var upheavals = []kind{
	{name: "promote", weight: 1, rare: true, do: (*world).promote},
	{name: "absence", weight: 2, rare: true, do: (*world).absence},
	{name: "recover", weight: 2, rare: true, do: (*world).recover},
	{name: "putBack", weight: 2, rare: true, do: (*world).putBack},
	{name: "retireHost", weight: 2, rare: true, do: (*world).retireHost},
	{name: "restoreRelay", weight: 2, rare: true, do: (*world).restoreRelay},
}

// meanwhile has an account and those who talk to it write, and takes a few of the plan's steps.
func (w *world) meanwhile(d *dice, a *account) {
	w.amid, w.focus = true, a
	defer func() { w.amid = false }()
	for range 1 + d.IntN(3) {
		from := pick(d, w.devices())
		concerns := func(c client.Chat) bool {
			return writable(c) && (from.account == a || c.ID == a.id || c.Kind != client.Direct)
		}
		if chats := from.chats(concerns); len(chats) > 0 {
			from.write(pick(d, chats))
		}
	}
	w.takeSteps(d.IntN(4))
	time.Sleep(pick(d, []time.Duration{20 * time.Millisecond, 2 * time.Second, 2 * time.Second}))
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
			// A change that needed no sending was made in a queued message, which may be back as it was.
			c.isDelivered()
			if c.by == d && c.entry == "" && !isChannel(c.chat) {
				c.delivered = false
			}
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
