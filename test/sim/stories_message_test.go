package sim

import (
	"testing"
	"time"
)

func TestStoriesOfChanges(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"a message is edited on both devices, and another is deleted, while their reader is away": func(c cast) {
			c.away(c.bob, 20*time.Second)
			for _, chat := range []string{"bob", "club", "news"} {
				kept, gone := c.say(c.ann, chat), c.say(c.ann, chat)
				time.Sleep(time.Second)
				c.on(c.ann, kept).edit()
				c.on(c.laptop, kept).edit()
				c.on(c.laptop, gone).delete()
			}
		},
		"an edit and a deletion are on their way while a device is linked": func(c cast) {
			kept, gone := c.say(c.cat, "ann"), c.say(c.cat, "ann")
			time.Sleep(time.Second)
			c.mute(c.relays[2].party, c.relays[0].party, 5*time.Second)
			c.on(c.cat, kept).edit()
			c.on(c.cat, gone).delete()
			c.link(c.ann.account)
		},
		"a group message is edited before a new device has asked the host": func(c cast) {
			m := c.say(c.bob, "club")
			time.Sleep(time.Second)
			c.link(c.bob.account)
			for len(c.devicesOf(c.bob.account)) == 1 {
				time.Sleep(10 * time.Millisecond)
			}
			c.mute(c.devicesOf(c.bob.account)[1].party, c.relays[0].party, 5*time.Second)
			time.Sleep(2 * time.Second)
			c.on(c.bob, m).edit()
		},
	})
}

func TestStoriesOfTimers(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"a message crosses the chat's first timer": func(c cast) {
			c.cat.setTimer(c.chat(c.cat, "ann"), 24*time.Hour)
			c.say(c.ann, "cat")
		},
	})
}

func TestStoriesOfFiles(t *testing.T) {
	tellAll(t, embeddedShape, map[string]func(cast){
		"a device opens what its sibling has left on a contact's relay": func(c cast) {
			c.laptop.writeThrough(c.laptop.api(), c.chat(c.laptop, "cat"), []byte("a report"))
		},
	})
}

func TestStoriesOfChannels(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"a post comes before the other device has heard of its channel": func(c cast) {
			c.laptop.park()
			defer c.laptop.unpark()
			c.must(c.bob.openChannel(c.ctx, "notes", c.ann))
			c.say(c.bob, "notes")
			time.Sleep(time.Second)
		},
		"a channel is unfollowed while the other device is fetching it": func(c cast) {
			c.mute(c.relays[1].party, c.laptop.party, 3*time.Second)
			c.must(c.bob.openChannel(c.ctx, "notes", c.ann))
			time.Sleep(time.Second)
			notes := c.chat(c.ann, "notes")
			c.ann.account.ousted[notes.ID] = true
			c.must(c.ann.api().UnfollowChannel(c.ctx, notes.ID))
		},
		"a device dies just after it has unfollowed a channel": func(c cast) {
			c.must(c.bob.openChannel(c.ctx, "notes", c.ann))
			time.Sleep(5 * time.Second)
			notes := c.chat(c.ann, "notes")
			c.ann.account.ousted[notes.ID] = true
			c.ann.locked(func() { c.ann.armed.killIn, c.ann.armed.death = 1, death{afterCommit: true, lasts: time.Second} })
			c.ann.did("channels unfollowed", notes.Name, c.ann.api().UnfollowChannel(c.ctx, notes.ID))
		},
	})
}
