package sim

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

// moveOff moves a group to the third relay, with its host switched off for down.
func (c cast) moveOff(d *device, name string, down time.Duration) {
	g, err := d.api().Group(c.ctx, c.chat(d, name).ID)
	c.must(err)
	c.startMoving(owned{g, d}, c.relays[2], down)
	c.awaitErrands()
}

func TestStoriesOfGroupsThatMove(t *testing.T) {
	tellAll(t, teamShape, map[string]func(cast){
		"a stranger has the link to the successor": func(c cast) {
			c.say(c.bob, firstGroup)
			c.moveOff(c.ann, firstGroup, 0)
			c.say(c.bob, firstGroup)
		},
		"a member writes to a host that is down, and comes back after the move": func(c cast) {
			c.away(c.bob, 20*time.Second)
			c.moveOff(c.ann, firstGroup, time.Minute)
			c.say(c.laptop, firstGroup)
			time.Sleep(25 * time.Second)
			c.say(c.bob, firstGroup)
		},
		"the old host lets somebody in just before it goes down": func(c cast) {
			c.takeOutOfTeam(c.ann, c.cat.account, client.GroupRemove)
			c.moveTo(2)
			for _, d := range []*device{c.ann, c.laptop} {
				c.mute(d.party, c.relays[0].party, 30*time.Second)
				c.mute(c.relays[0].party, d.party, 30*time.Second)
			}
			c.readmit(c.bob, c.cat.account, []*device{c.bob})
			c.awaitErrands()
			c.moveOff(c.ann, firstTeam, time.Minute)
		},
		"a member is removed from the team while she has yet to follow it": func(c cast) {
			c.away(c.cat, 30*time.Second)
			c.moveOff(c.ann, firstTeam, 0)
			team := c.ann.team().ID
			c.cat.account.ousted[team] = true
			c.must(c.ann.api().ManageGroup(c.ctx, team, client.GroupRemove, c.cat.account.id))
			c.cat.account.teammate.gone = true
			c.say(c.ann, firstRoom)
		},
		"a member who was removed comes back to a team that has moved without one of its rooms": func(c cast) {
			c.takeOutOfTeam(c.ann, c.cat.account, client.GroupRemove)
			c.awaitErrands()
			c.moveOff(c.ann, firstRoom, 0)
			c.moveOff(c.ann, firstTeam, 0)
			time.Sleep(5 * time.Second)
			c.readmit(c.bob, c.cat.account, c.teamAdministrators())
		},
		"an administrator takes a team over while its host and its owner are away": func(c cast) {
			c.newRoom(c.ann, "den")
			for _, p := range []*party{c.ann.party, c.laptop.party, c.relays[0].party} {
				p.park()
				defer p.unpark()
			}
			c.say(c.cat, "den")
			_, err := c.bob.api().MoveGroup(c.ctx, c.bob.team().ID, client.HostMove{TakeOver: true})
			c.must(err)
			time.Sleep(time.Minute)
			asked := c.cat.requests()
			if len(asked) != 1 || asked[0].GroupName != firstTeam {
				c.fail("the story cannot go on: cat is asked %+v", asked)
				return
			}
			c.cat.accept(asked[0])
			time.Sleep(time.Minute)
			if room, _ := c.cat.api().Group(c.ctx, c.chat(c.cat, "den").ID); room.Host != c.bob.team().Host || room.Move != nil {
				c.fail("stuck: the room has not followed cat's answer: %+v", room)
			}
		},
	})
}
