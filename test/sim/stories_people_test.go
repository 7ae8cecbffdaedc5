package sim

import (
	"testing"
	"time"
)

func TestStoriesOfContacts(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"somebody writes to one who has removed them": func(c cast) {
			c.ann.removeContact(c.cat.account)
			time.Sleep(time.Second)
			c.cat.writeTo(c.ann.account)
		},
		"a contact is removed on one device, while the other has its message": func(c cast) {
			c.mute(c.relays[0].party, c.ann.party, 3*time.Second)
			c.say(c.cat, "ann")
			time.Sleep(time.Second)
			c.ann.removeContact(c.cat.account)
		},
		"a contact is removed on one device, before it has the other's first message": func(c cast) {
			c.mute(c.relays[0].party, c.laptop.party, 3*time.Second)
			c.say(c.ann, "bob")
			time.Sleep(time.Second)
			c.laptop.removeContact(c.bob.account)
		},
		"an edit and a timer cross a removal": func(c cast) {
			m := c.say(c.cat, "ann")
			time.Sleep(5 * time.Second)
			c.mute(c.relays[0].party, c.relays[2].party, 3*time.Second)
			c.ann.removeContact(c.cat.account)
			c.copies(func(h held) bool { return h.message == m && h.on == c.cat })[0].edit()
			c.cat.setTimer(c.chat(c.cat, "ann"), 24*time.Hour)
		},
		"a removed contact is invited again": func(c cast) {
			c.ann.removeContact(c.cat.account)
			time.Sleep(time.Second)
			c.startAsking(c.cat, c.ann)
			time.Sleep(time.Second)
			c.cat.writeTo(c.ann.account)
		},
		"one who has removed a contact asks them again": func(c cast) {
			c.ann.removeContact(c.cat.account)
			time.Sleep(time.Second)
			c.startAsking(c.laptop, c.cat)
		},
	})
}

func TestStoriesOfRemovedDevices(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"a device writes while a third is away, and is removed": func(c cast) {
			c.link(c.ann.account)
			time.Sleep(5 * time.Second)
			tablet := c.devicesOf(c.ann.account)[2]
			tablet.park()
			defer tablet.unpark()
			c.say(c.laptop, "bob")
			c.say(c.laptop, "club")
			time.Sleep(time.Second)
			c.must(c.ann.api().RemoveDevice(c.ctx, c.laptop.name))
			c.laptop.removed.Store(true)
		},
	})
}
