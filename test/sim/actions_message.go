package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
)

// held is a message as one device has it.
type held struct {
	*message
	on    *device
	shown client.Message
}

// copies lists, in an order that the seed fixes, what the devices show of the messages for which keep holds.
func (w *world) copies(keep func(held) bool) (list []held) {
	for _, d := range w.devices() {
		for _, chat := range d.chats(func(c client.Chat) bool { return c.Last != nil }) {
			messages, _ := d.api().Messages(w.ctx, chat.ID, everything) // a device that is down has none
			for _, shown := range messages {
				i := slices.IndexFunc(w.messages, func(m *message) bool { return m.is(shown) })
				if i >= 0 && keep(held{w.messages[i], d, shown}) {
					list = append(list, held{w.messages[i], d, shown})
				}
			}
		}
	}
	return list
}

// ownMessage returns a message on a device of its writer, and has one written if there is none.
func (w *world) ownMessage(d *dice) (h held, ok bool) {
	own := func(h held) bool { return h.on.account == h.from.account && h.deletion == nil }
	list := w.copies(own)
	if len(list) == 0 {
		w.send(d)
		time.Sleep(d.span(time.Second))
		list = w.copies(own)
	}
	if len(list) == 0 {
		return h, false
	}
	return pick(d, list), true
}

// amend makes a change to a message. It waits for it even in a channel, where that needs the host, so
// that a message's changes have an order.
func (h held) amend(what string, c *change, do func(context.Context) (entry string, err error)) (mayCount bool) {
	ctx, cancel := context.WithTimeout(h.on.w.ctx, 5*time.Second)
	defer cancel()
	h.noteReceipt()
	entry, err := do(ctx)
	c.entry = entry
	c.delivered = h.on.did(what, h.text+" "+c.text, err) && entry == ""
	return err == nil || isChannel(h.chat)
}

func (w *world) edit(d *dice) {
	if h, ok := w.ownMessage(d); ok {
		h.edit()
	}
}

func (h held) edit() {
	c := &change{by: h.on, chat: h.chat, text: fmt.Sprint(h.text, " edit", len(h.edits)+1)}
	if h.amend("messages edited", c, func(ctx context.Context) (string, error) { return h.on.api().Edit(ctx, h.shown.ID, c.text) }) {
		h.edits = append(h.edits, c)
	}
}

func (w *world) delete(d *dice) {
	if h, ok := w.ownMessage(d); ok {
		h.delete()
	}
}

func (h held) delete() {
	c := &change{by: h.on, chat: h.chat}
	if h.amend("messages deleted", c, func(ctx context.Context) (string, error) { return h.on.api().Delete(ctx, h.shown.ID) }) {
		h.deletion = c
	}
}

// setTimer sets one that runs out before the world has settled, or one that does not, or none.
func (w *world) setTimer(d *dice) {
	setter, after := w.someDevice(d), pick(d, []time.Duration{10 * time.Second, 10 * time.Second, 24 * time.Hour, 0})
	if chats := setter.chats(func(c client.Chat) bool { return writable(c) && c.Can.Has(client.CanSetTimer) }); len(chats) > 0 {
		chat := pick(d, chats)
		setter.setTimer(chat, after)
		if d.heads() {
			setter.write(chat)
		}
	}
}

// timerMayHold reports whether a group's timer, which the writer had not heard of, may cut a message short.
func (w *world) timerMayHold(m *message) bool {
	return isGroup(m.chat) && slices.ContainsFunc(w.timers, func(t *change) bool { return w.same(t.chat.ID) == w.same(m.chat.ID) && t.by != m.from })
}

func (d *device) setTimer(chat client.Chat, after time.Duration) {
	entry, err := d.api().SetDisappearing(d.w.ctx, chat.ID, after)
	if d.did("timers set", fmt.Sprint(after, " in ", d.w.label(chat)), err) && entry != "" {
		d.w.timers = append(d.w.timers, &change{by: d, chat: chat, entry: entry})
	}
}
