package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

// loseKeys recovers a device's account from a backup, which has no key chain, and returns the new device.
func (c cast) loseKeys(d *device) *device {
	phrase, backup := c.phrase(d), d.backUp()
	c.lose(d)
	c.takeBack(d.account, phrase, backup, 1)
	return c.first(d.account)
}

// insistOn writes a message that no notice of a gap may stand in for.
func (c cast) insistOn(d *device, chat string) {
	if m := c.say(d, chat); m != nil {
		m.probe = true
	} else {
		c.fail("stuck: %s cannot write in %s", d.name, chat)
	}
}

func TestStoriesOfGroupKeys(t *testing.T) {
	tellAll(t, shapes[0], map[string]func(cast){
		"a member writes before it hears that another has lost the keys": func(c cast) {
			c.laptop.park()
			defer c.laptop.unpark()
			c.mute(c.relays[0].party, c.ann.party, 12*time.Second)
			c.loseKeys(c.bob)
			time.Sleep(3 * time.Second)
			c.insistOn(c.ann, firstGroup)
		},
		"the host forgets a request that nobody has read": func(c cast) {
			for _, d := range []*device{c.ann, c.laptop} {
				d.park()
				defer d.unpark()
			}
			bob := c.loseKeys(c.bob)
			time.Sleep(2 * time.Second)
			backup := c.relays[0].backUp()
			c.insistOn(bob, firstGroup)
			time.Sleep(time.Minute)
			c.relays[0].restore(backup)
			time.Sleep(time.Minute)
		},
		"the host forgets an answer that its asker has not read": func(c cast) {
			c.laptop.park()
			defer c.laptop.unpark()
			c.ann.park()
			bob := c.loseKeys(c.bob)
			c.insistOn(bob, firstGroup)
			time.Sleep(time.Minute)
			bob.park()
			defer bob.unpark()
			backup := c.relays[0].backUp()
			c.ann.unpark()
			time.Sleep(time.Minute)
			c.relays[0].restore(backup)
		},
		"all members lose the keys": func(c cast) {
			c.lose(c.laptop)
			c.mute(c.relays[0].party, c.ann.party, time.Minute)
			bob := c.loseKeys(c.bob)
			ann := c.loseKeys(c.ann)
			time.Sleep(time.Minute)
			c.insistOn(bob, firstGroup)
			c.insistOn(ann, firstGroup)
		},
		"two members lose the keys, and the third has forgotten the group": func(c cast) {
			club, err := c.ann.api().Group(c.ctx, c.chat(c.ann, firstGroup).ID)
			c.must(err)
			c.ann.invite(c.ctx, club, c.cat.account)
			c.settle()
			phrase := c.phrase(c.ann)
			c.lose(c.laptop)
			c.lose(c.ann)
			c.takeBack(c.ann.account, phrase, "", 0)
			c.ann.account.ousted[club.ID] = true
			c.mute(c.relays[0].party, c.cat.party, time.Minute)
			bob := c.loseKeys(c.bob)
			c.loseKeys(c.cat)
			c.insistOn(bob, firstGroup)
		},
		"a message is left that only a lost device had the key to": func(c cast) {
			c.lose(c.laptop)
			phrase, backup := c.phrase(c.ann), c.ann.backUp()
			bob := c.loseKeys(c.bob)
			time.Sleep(2 * time.Second) // it has not asked yet
			bob.park()
			c.say(c.ann, firstGroup)
			time.Sleep(time.Second)
			c.lose(c.ann)
			c.takeBack(c.ann.account, phrase, backup, 0)
			bob.unpark()
			c.settle()
			list, _ := bob.api().Messages(c.ctx, c.chat(bob, firstGroup).ID, everything)
			if !slices.ContainsFunc(list, func(m client.Message) bool { return strings.Contains(m.Text, "passed on their keys") }) {
				c.fail("lost: %s does not say that it has given a message up", bob.name)
			}
		},
	})
}
