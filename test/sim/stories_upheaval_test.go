package sim

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

func TestStoriesOfAbsence(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"a device is away past the retention": func(c cast) {
			c.laptop.park()
			defer c.laptop.unpark()
			c.say(c.bob, "ann")
			c.say(c.bob, "club")
			c.say(c.ann, "cat")
			c.say(c.ann, "news")
			time.Sleep(2 * time.Second)
			c.skip(32 * day)
		},
		"an account is away past the retention, in which its group changes": func(c cast) {
			c.bob.park()
			defer c.bob.unpark()
			c.must(c.ann.api().RotateGroup(c.ctx, c.chat(c.ann, "club").ID))
			c.say(c.ann, "club")
			c.say(c.ann, "bob")
			c.say(c.ann, "news")
			time.Sleep(2 * time.Second)
			c.skip(32 * day)
		},
		"a device is away past the retention, in which its account makes a channel": func(c cast) {
			c.laptop.park()
			defer c.laptop.unpark()
			c.must(c.ann.openChannel(c.ctx, "notes"))
			c.must(c.ann.api().SetAlias(c.ctx, c.bob.account.id, "Bobby"))
			time.Sleep(2 * time.Second)
			c.skip(32 * day)
		},
		"a timer expires on the relay": func(c cast) {
			c.bob.park()
			defer c.bob.unpark()
			c.ann.setTimer(c.chat(c.ann, "bob"), 24*time.Hour)
			time.Sleep(2 * time.Second)
			c.skip(32 * day)
		},
		"a change waits in the outbox until it is given up": func(c cast) {
			c.relays[0].park()
			defer c.relays[0].unpark()
			c.must(c.ann.api().SetAlias(c.ctx, c.bob.account.id, "Bobby"))
			c.skip(32 * day)
		},
		"a new device's history expires on the relay": func(c cast) {
			c.say(c.bob, "ann")
			time.Sleep(time.Second)
			c.link(c.bob.account)
			for len(c.devicesOf(c.bob.account)) < 2 {
				time.Sleep(time.Millisecond)
			}
			newcomer := c.devicesOf(c.bob.account)[1]
			newcomer.park()
			defer newcomer.unpark()
			time.Sleep(5 * time.Second)
			c.skip(40 * day)
		},
		"an acceptance expires": func(c cast) {
			c.startAsking(c.cat, c.bob)
			time.Sleep(2 * time.Second)
			c.cat.park()
			c.bob.accept(c.bob.requests()[0])
			time.Sleep(2 * time.Second)
			c.skip(32 * day)
			c.strained = nil // it is to heal without a fresh invite
			c.cat.unpark()
			c.say(c.cat, "bob")
		},
	})
}

func (c cast) phrase(d *device) string {
	phrase, err := d.api().Phrase(c.ctx, "")
	c.must(err)
	return phrase
}

func TestStoriesOfRecovery(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"somebody writes to a lost device": func(c cast) {
			phrase, backup := c.phrase(c.bob), c.bob.backUp()
			c.lose(c.bob)
			c.say(c.ann, "bob")
			c.say(c.ann, "club")
			time.Sleep(time.Second)
			c.takeBack(c.bob.account, phrase, backup, 2)
		},
		"a chat goes on between the backup and the loss": func(c cast) {
			phrase, backup := c.phrase(c.bob), c.bob.backUp()
			c.say(c.ann, "bob")
			c.say(c.bob, "ann")
			c.say(c.ann, "club")
			c.say(c.bob, "club")
			time.Sleep(time.Minute)
			c.lose(c.bob)
			c.takeBack(c.bob.account, phrase, backup, 1)
		},
		"an account is recovered from its phrase alone": func(c cast) {
			c.say(c.cat, "ann")
			c.say(c.ann, "news")
			time.Sleep(time.Second)
			phrase := c.phrase(c.cat)
			c.lose(c.cat)
			c.takeBack(c.cat.account, phrase, "", 2)
		},
	})
}

func TestStoriesOfFoldersPutBack(t *testing.T) {
	story := func(c cast) {
		saved := c.ann.copyFolder()
		for range 2 {
			for _, chat := range []string{"bob", "club", "news"} {
				c.say(c.ann, chat)
				c.say(c.ann, chat)
			}
			if time.Sleep(3 * time.Second); saved != "" {
				c.ann.putBack(saved)
				saved = ""
			}
		}
	}
	tellAll(t, embeddedShape, map[string]func(cast){
		"the folder has the host of a group and a channel in it": story,
		"the folder has a queued post and its host in it": func(c cast) {
			c.say(c.ann, "news")
			saved := c.ann.copyFolder()
			time.Sleep(20 * time.Second)
			c.ann.putBack(saved)
		},
	})
	tellAll(t, shapes[0], map[string]func(cast){
		"an account's other device has what the folder lacks": story,
		"the other device has renamed a contact since the copy": func(c cast) {
			saved := c.ann.copyFolder()
			c.must(c.laptop.api().SetAlias(c.ctx, c.bob.account.id, "Bobby"))
			time.Sleep(3 * time.Second)
			c.ann.putBack(saved)
		},
		"an only device has sent and received since the copy": func(c cast) {
			saved := c.bob.copyFolder()
			c.say(c.bob, "ann")
			c.say(c.ann, "bob")
			c.say(c.bob, "club")
			time.Sleep(3 * time.Second)
			c.bob.putBack(saved)
			c.say(c.bob, "ann")
			c.say(c.ann, "bob")
		},
	})
}

func TestStoriesOfRestoredRelays(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"a device has been removed since the backup": func(c cast) {
			backup := c.relays[0].backUp()
			time.Sleep(3 * time.Second)
			c.must(c.ann.api().RemoveDevice(c.ctx, c.laptop.name))
			c.laptop.removed.Store(true)
			time.Sleep(time.Second)
			c.relays[0].restore(backup)
		},
		"one member has been removed since the backup, and another admitted": func(c cast) {
			backup := c.relays[0].backUp()
			time.Sleep(3 * time.Second)
			club, err := c.ann.api().Group(c.ctx, c.chat(c.ann, "club").ID)
			c.must(err)
			c.bob.account.ousted[club.ID] = true
			c.must(c.ann.api().ManageGroup(c.ctx, club.ID, client.GroupRemove, c.bob.account.id))
			c.ann.invite(c.ctx, club, c.cat.account)
			c.settle()
			c.relays[0].restore(backup)
			c.settle()
			m, newcomers := c.say(c.ann, "club"), c.say(c.cat, "club")
			if m == nil || newcomers == nil {
				c.fail("stuck: a member cannot write")
				return
			}
			m.probe, newcomers.probe = true, true
			if c.settle(); len(c.copies(func(h held) bool { return h.message == m && h.on == c.bob })) > 0 {
				c.fail("back in: bob has %s", m.text)
			}
			c.must(c.ann.api().RotateGroup(c.ctx, club.ID))
		},
		"a moderator has been dismissed since the backup": func(c cast) {
			news := c.chat(c.ann, "news").ID
			c.must(c.ann.api().SetChannelModerator(c.ctx, news, c.bob.account.id, true))
			backup := c.relays[0].backUp()
			time.Sleep(20 * time.Second)
			c.must(c.ann.api().SetChannelModerator(c.ctx, news, c.bob.account.id, false))
			c.must(c.ann.api().SetChannelModerator(c.ctx, news, c.cat.account.id, true))
			time.Sleep(time.Second)
			c.relays[0].restore(backup)
			time.Sleep(time.Minute)
			c.say(c.cat, "news").probe = true // which a host with the older settings refuses
		},
		"the relay has taken messages for a device that is away": func(c cast) {
			backup := c.relays[0].backUp()
			c.cat.park()
			defer c.cat.unpark()
			c.bob.park()
			defer c.bob.unpark()
			time.Sleep(3 * time.Second)
			c.say(c.ann, "club")
			c.say(c.ann, "news")
			time.Sleep(3 * time.Second)
			c.relays[0].restore(backup)
		},
		"a mailbox has taken a message for an account that is away": func(c cast) {
			backup := c.relays[2].backUp()
			c.cat.park()
			defer c.cat.unpark()
			time.Sleep(3 * time.Second)
			c.say(c.ann, "cat")
			time.Sleep(5 * time.Second)
			c.relays[2].restore(backup)
		},
	})
}
