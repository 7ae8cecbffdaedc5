package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
)

// detouring lists the steps, apart from upheavals, after which a message may come by another way, or
// be sent back by the recipient's relay when later ones have left. Readers then restore the order.
var detouring = []string{"move", "linkDevice", "removeDevice", "block", "removeContact", "skewClock"}

// burst writes several messages at once, so that they leave as a window. Often that is refused in the
// middle, or its answer is lost, or both.
func (w *world) burst(d *dice) {
	from, count := w.someDevice(d), 3+d.IntN(8)
	chats := from.chats(writable)
	if len(chats) == 0 {
		return
	}
	if d.IntN(4) > 0 {
		w.refuseItem(1 + d.IntN(count+2))
	}
	if d.heads() {
		from.locked(func() {
			from.armed.loseWrites, from.armed.duplicate, from.armed.duplicateAfter = 1, d.IntN(2), d.span(5*time.Second)
		})
	}
	from.writeAll(pick(d, chats), count)
}

// refuseItem has each relay refuse the nth from now of the items that follow another in a batch.
func (w *world) refuseItem(n int) {
	w.journal.note("relays will refuse item %d from now", n)
	for _, p := range w.parties() {
		p.locked(func() { p.armed.refuseIn = n })
	}
}

// item is the relay's hook.
func (p *party) item() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed.refuseIn--
	if p.armed.refuseIn != 0 {
		return nil
	}
	p.took("refusals in the middle of a window", "")
	return protocol.Errorf(protocol.RateLimited, "the simulated relay is busy").After(2 * time.Second)
}

// writeAll queues messages in one commit, and returns those that the device took.
func (d *device) writeAll(chat client.Chat, count int) (taken []*message) {
	var drafts []*message
	var texts []client.Outgoing
	for range count {
		m := d.draft(chat, nil)
		m.inBurst = true
		drafts, texts = append(drafts, m), append(texts, client.Outgoing{Text: m.text})
	}
	ids, err := d.api().SendAll(d.w.ctx, chat.ID, texts)
	d.did(string(chat.Kind)+" bursts written", fmt.Sprint(drafts[0].text, " and ", count-1, " more to ", d.w.label(chat)), err)
	for i, id := range ids {
		m := drafts[i]
		m.id, m.lasts = id, time.Duration(chat.DisappearAfter)*time.Second
		if sent, err := d.api().Message(d.w.ctx, id); err == nil { // it may have died since
			m.noteSent(sent)
		}
		taken = append(taken, m)
	}
	d.w.messages = append(d.w.messages, taken...)
	return taken
}

// checkArrival demands that a direct chat's bursts arrive in order. What a reader shows would not tell,
// as it sorts by the sender's numbers. A device with siblings may get a message from them.
func (c *checker) checkArrival(d *device) {
	awaited := func(m *message) bool { return m.inBurst && m.chat.ID == d.account.id }
	if c.w.detours || d.account.links > 1 || !slices.ContainsFunc(c.w.messages, awaited) {
		return
	}
	last := map[*device]int{}
	for _, shown := range d.arrivals() {
		i := slices.IndexFunc(c.w.messages, func(m *message) bool { return awaited(m) && m.is(shown) })
		if i < 0 {
			continue
		}
		from := c.w.messages[i].from
		if i < last[from] {
			c.report("overtaken: %s got %s after %s", d.name, shown.Text, c.w.messages[last[from]].text)
		}
		last[from] = i
	}
}

// arrivals lists the messages that a device still has, in the order in which it stored them.
func (d *device) arrivals() (list []client.Message) {
	end, _ := d.api().Cursor(d.w.ctx) // a device that is down has none
	for at := client.Cursor(0); at < end; {
		changes, err := d.api().Changes(d.w.ctx, at)
		if err != nil {
			return nil
		}
		for _, change := range changes {
			at = change.Cursor
			if change.Type == client.MessageAdded && change.Message != nil {
				list = append(list, *change.Message)
			}
		}
	}
	return list
}
