package sim

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

// cast names the devices of a shape in which only Ann has two.
type cast struct {
	*world
	ann, laptop, bob, cat *device
}

func (c cast) must(err error) {
	if err != nil {
		c.fail("the story cannot go on: %v", err)
	}
}

func (c cast) say(d *device, chat string) *message { return d.write(c.chat(d, chat)) }

func (c cast) away(d *device, lasts time.Duration) { d.locked(func() { d.die(death{lasts: lasts}) }) }

func (c cast) mute(from, to *party, lasts time.Duration) {
	c.net.locked(func() { c.net.cuts[[2]*host{from.host, to.host}] = time.Now().Add(lasts) })
}

func (c cast) moveTo(relay int) {
	c.must(c.ann.api().Move(c.ctx, c.relays[relay].relay.Load().Link()))
	c.must(c.ann.api().WaitMove(c.ctx))
}

func (c cast) newGroup(owner *device) client.GroupInfo {
	g, err := owner.api().CreateGroup(c.ctx, client.NewGroup{Name: "crew"})
	c.must(err)
	return g
}

// stories are corners that few seeds reach. Each ends with the checks that a seed ends with. They
// start in the first shape, where each account has the relay of its own number.
var stories = map[string]func(cast){
	"a device is away while its account enters a group": func(c cast) {
		c.away(c.laptop, 20*time.Second)
		c.ann.invite(c.ctx, c.newGroup(c.ann), c.bob.account)
		c.say(c.ann, "crew")
		time.Sleep(time.Second)
		c.bob.accept(c.bob.requests()[0])
		time.Sleep(time.Second)
		c.say(c.bob, "crew")
	},
	"a device is away while its account moves twice": func(c cast) {
		c.away(c.laptop, 20*time.Second)
		c.moveTo(2)
		c.say(c.bob, "ann")
		time.Sleep(time.Second)
		c.moveTo(1)
	},
	"a device edits a contact before it hears of a new device": func(c cast) {
		c.mute(c.relays[0].party, c.laptop.party, 8*time.Second)
		c.must(c.laptop.api().SetAlias(c.ctx, c.cat.account.id, "Kitty"))
		c.must(c.laptop.api().Organize(c.ctx, c.cat.account.id, client.Organizing{Muted: new(true)}))
		c.link(c.ann.account)
		time.Sleep(3 * time.Second)
		c.must(c.laptop.api().SetAlias(c.ctx, c.bob.account.id, "Bobby"))
	},
	"a device is linked while a message is being sealed": func(c cast) {
		c.mute(c.relays[0].party, c.relays[2].party, 2500*time.Millisecond)
		c.say(c.ann, "cat")
		c.link(c.ann.account)
	},
	"a device is linked while group messages are unconfirmed": func(c cast) {
		c.link(c.bob.account)
		time.Sleep(300 * time.Millisecond)
		c.mute(c.bob.party, c.relays[0].party, 5*time.Second)
		c.say(c.bob, "club")
		c.say(c.bob, "club")
	},
	"the recipient's relay refuses what the other devices have a copy of": func(c cast) {
		c.say(c.ann, "bob")
		time.Sleep(time.Second)
		c.relays[1].locked(func() { c.relays[1].skew = -10 * time.Minute })
		m := c.say(c.ann, "bob")
		if receipt, _ := c.ann.api().Wait(c.ctx, m.id, client.TargetAccepted); receipt.State != client.Failed {
			c.fail("the message is %s", receipt.State)
		}
	},
	"an invitation is dismissed on one device": func(c cast) {
		c.bob.invite(c.ctx, c.newGroup(c.bob), c.ann.account)
		time.Sleep(time.Second)
		c.must(c.laptop.api().Dismiss(c.ctx, c.laptop.requests()[0].ID))
		if time.Sleep(time.Second); len(c.ann.requests()) > 0 {
			c.fail("the other device still has the invitation")
		}
	},
	"a member is removed before it reads its own messages back": func(c cast) {
		c.say(c.ann, "club")
		time.Sleep(time.Second)
		club := c.say(c.bob, "club").chat
		c.say(c.bob, "club")
		c.say(c.bob, "club")
		c.bob.account.ousted[club.ID] = true
		c.errand(func(ctx context.Context) { c.must(c.bob.api().LeaveGroup(ctx, club.ID)) })
	},
	"a device that has asked somebody is removed": func(c cast) {
		c.link(c.bob.account)
		time.Sleep(5 * time.Second)
		asker := c.devicesOf(c.bob.account)[1]
		c.startAsking(asker, c.cat)
		time.Sleep(time.Second)
		asker.doubted.Store(true)
		c.must(c.bob.api().RemoveDevice(c.ctx, asker.name))
		c.say(c.bob, "cat")
	},
	"the account moves before it learns that a removal was carried out": func(c cast) {
		c.laptop.doubted.Store(true)
		c.ann.locked(func() { c.ann.armed.loseWrites = 1 })
		if c.ann.api().RemoveDevice(c.ctx, c.laptop.name) == nil {
			c.fail("the answer was not lost")
		}
		c.mute(c.ann.party, c.relays[0].party, 30*time.Second)
		c.moveTo(2)
		if listed, err := c.ann.api().Devices(c.ctx); len(listed) != 1 {
			c.fail("the account has %d devices (%v)", len(listed), err)
		}
	},
	"a move is named again while its relay does not answer": func(c cast) {
		link := c.relays[2].relay.Load().Link()
		c.must(c.ann.api().Move(c.ctx, link))
		c.mute(c.relays[2].party, c.ann.party, 30*time.Second)
		time.Sleep(time.Second)
		start := time.Now()
		if c.must(c.ann.api().Move(c.ctx, link)); time.Since(start) > time.Second {
			c.fail("the call took %v", time.Since(start))
		}
	},
	"a device reads a message while it lacks an earlier one": func(c cast) {
		c.away(c.laptop, 5*time.Second)
		c.bob.invite(c.ctx, c.newGroup(c.bob), c.ann.account)
		time.Sleep(time.Second)
		c.ann.accept(c.ann.requests()[0])
		time.Sleep(time.Second)
		c.say(c.bob, "crew")
		time.Sleep(time.Second)
		c.away(c.ann, 20*time.Second)
		time.Sleep(5 * time.Second)
		m := c.say(c.bob, "crew")
		time.Sleep(time.Second)
		list, err := c.laptop.api().Messages(c.ctx, m.chat.ID, everything)
		c.must(err)
		for _, shown := range slices.DeleteFunc(list, func(shown client.Message) bool { return shown.Text != m.text }) {
			c.must(c.laptop.api().MarkRead(c.ctx, shown.ID))
			m.readOn = append(m.readOn, c.laptop)
		}
		if m.readOn == nil {
			c.fail("the laptop has not got the later message")
		}
	},
}

// on returns a message as a device has it.
func (c cast) on(d *device, m *message) held {
	list := c.copies(func(h held) bool { return h.message == m && h.on == d })
	if len(list) == 0 {
		c.fail("the story cannot go on: %s has not got %s", d.name, m.text)
		return held{message: m, on: d}
	}
	return list[0]
}

func (c cast) chat(d *device, name string) client.Chat {
	return d.chats(func(found client.Chat) bool { return c.label(found) == name })[0]
}

func TestStories(t *testing.T) { tellAll(t, shapes[0], stories) }

// In this shape Ann and Cat live on their embedded relays.
var embeddedShape = shapes[4]

func TestStoriesOfEmbeddedRelays(t *testing.T) {
	tellAll(t, embeddedShape, map[string]func(cast){
		"two take turns at being switched off": func(c cast) {
			c.away(c.cat, 20*time.Second)
			c.say(c.ann, "cat")
			c.say(c.ann, "news")
			time.Sleep(10 * time.Second)
			c.away(c.ann, 30*time.Second)
			c.say(c.laptop, "cat")
			time.Sleep(15 * time.Second)
			c.say(c.cat, "ann")
		},
		"an account moves off the relay that hosts its group": func(c cast) {
			c.moveTo(0)
			c.away(c.ann, time.Second)
			c.say(c.bob, "club")
			c.say(c.laptop, "news")
		},
	})
}

func tellAll(t *testing.T, s shape, stories map[string]func(cast)) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			tell(t, "the story", 0, s, func(w *world) {
				time.Sleep(time.Second) // for all to connect
				list := w.devices()
				story(cast{w, list[0], list[1], list[2], list[3]})
			})
		})
	}
}
