package sim

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

// warmUp has Ann write once, so that her next write is that of the story.
func (c cast) warmUp(chat string) client.Chat {
	m := c.say(c.ann, chat)
	time.Sleep(5 * time.Second)
	return m.chat
}

func TestStoriesOfBursts(t *testing.T) {
	stories := map[string]func(cast){}
	for _, name := range []string{"bob", "club"} {
		stories["a window to "+name+" is refused in the middle"] = func(c cast) {
			chat := c.warmUp(name)
			c.refuseItem(3)
			burst := c.ann.writeAll(chat, 8)
			time.Sleep(time.Second)
			c.withdraw(burst[5])
		}
		stories["a window to "+name+" is unanswered, and its retry is refused in the middle"] = func(c cast) {
			chat := c.warmUp(name)
			c.refuseItem(9) // the first try has seven, and the retries grow from a window of one
			c.ann.locked(func() { c.ann.armed.loseWrites = 1 })
			burst := c.ann.writeAll(chat, 8)
			for range 20 {
				time.Sleep(250 * time.Millisecond)
				c.withdraw(burst[6])
			}
		}
		stories["a refused window to "+name+" is unanswered, and arrives again among its retries"] = func(c cast) {
			chat := c.warmUp(name)
			c.refuseItem(2)
			c.ann.locked(func() { c.ann.armed = armed{loseWrites: 1, duplicate: 1, duplicateAfter: 300 * time.Millisecond} })
			c.ann.writeAll(chat, 8)
			time.Sleep(10 * time.Second)
		}
		for what, commit := range map[string]int{"sealed": 2, "settled": 3} {
			stories["a device dies as a window to "+name+" is "+what] = func(c cast) {
				chat := c.warmUp(name)
				c.refuseItem(3)
				c.ann.locked(func() {
					c.ann.armed.killIn, c.ann.armed.death = commit, death{afterCommit: commit == 2, lasts: time.Second}
				})
				c.ann.writeAll(chat, 8)
				time.Sleep(10 * time.Second)
			}
		}
		stories["an account moves while a window to "+name+" is unanswered"] = func(c cast) {
			chat := c.warmUp(name)
			c.refuseItem(3)
			c.mute(c.relays[0].party, c.ann.party, 30*time.Second)
			c.ann.writeAll(chat, 8)
			time.Sleep(time.Second)
			c.moveTo(2)
		}
	}
	tellAll(t, shapes[0], stories)
}
