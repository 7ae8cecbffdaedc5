package sim

import (
	"time"

	"github.com/godwit-im/godwit/client"
)

// removeContact ends a contact, after which the other may write, and either may ask again.
func (w *world) removeContact(d *dice) {
	actor, other, ok := w.someContact(d)
	if !ok {
		return
	}
	actor.removeContact(other)
	time.Sleep(d.span(2 * time.Second))
	switch theirs := pick(d, w.devicesOf(other)); d.IntN(4) {
	case 0:
		theirs.writeTo(actor.account)
	case 1:
		w.startAsking(theirs, actor)
	case 2:
		w.startAsking(actor, theirs)
	}
}

func (d *device) removeContact(other *account) {
	d.w.strain(d.account, other)
	d.did("contacts removed", other.name, d.api().RemoveContact(d.w.ctx, other.id))
}

// someContact returns a device, and an account with which it has a direct chat.
func (w *world) someContact(d *dice) (actor *device, other *account, ok bool) {
	actor = w.someDevice(d)
	chats := actor.chats(func(c client.Chat) bool { return c.Kind == client.Direct && !c.Self })
	if len(chats) == 0 {
		return nil, nil, false
	}
	return actor, w.accountByID(pick(d, chats).ID), true
}

// block blocks somebody who then writes, and may unblock them again.
func (w *world) block(d *dice) {
	actor, other, ok := w.someContact(d)
	if !ok {
		return
	}
	w.strain(actor.account, other)
	actor.account.blocked[other] = true
	actor.did("contacts blocked", other.name, actor.api().Block(w.ctx, other.id))
	pick(d, w.devicesOf(other)).writeTo(actor.account)
	time.Sleep(d.span(2 * time.Second))
	if d.heads() {
		actor.did("contacts unblocked", other.name, actor.api().Unblock(w.ctx, other.id))
	}
}
