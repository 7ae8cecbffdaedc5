package sim

import (
	"testing"
	"time"
)

func TestStoriesOfLanes(t *testing.T) {
	// gather has messages from Ann to Bob pile up at her relay, while the first is held on its way.
	gather := func(c cast, meanwhile func(hers, his *party)) {
		hers, his := c.relays[0].party, c.relays[1].party
		c.say(c.ann, "bob")
		time.Sleep(time.Second)
		c.mute(hers, his, 3*time.Second)
		for range 6 {
			c.say(c.ann, "bob")
			time.Sleep(200 * time.Millisecond)
		}
		meanwhile(hers, his)
		time.Sleep(10 * time.Second)
		c.say(c.ann, "bob")
	}
	stories := map[string]func(hers, his *party){
		"a window is refused": func(_, his *party) {
			his.locked(func() { his.skew = -10 * time.Minute })
		},
		"the answer to a window is lost": func(hers, _ *party) {
			hers.locked(func() { hers.armed.loseIn = 2 })
		},
		"a relay dies as it marks a window": func(hers, _ *party) {
			hers.locked(func() { hers.armed.killIn, hers.armed.death = 2, death{afterCommit: true, lasts: time.Second} })
		},
		"a relay dies before it has settled a window": func(hers, _ *party) {
			hers.locked(func() { hers.armed.killIn, hers.armed.death = 3, death{lasts: time.Second} })
		},
		"a relay dies as it takes a window": func(_, his *party) {
			his.locked(func() { his.armed.killIn, his.armed.death = 2, death{afterCommit: true, lasts: time.Second} })
		},
	}
	told := map[string]func(cast){}
	for name, meanwhile := range stories {
		told[name] = func(c cast) { gather(c, meanwhile) }
	}
	tellAll(t, shapes[0], told)
}
