package sim

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

// In this shape Ann owns a team, Bob administers it too, and Cat is a member.
var teamShape = shapes[6]

func (c cast) newRoom(by *device, name string) {
	_, err := by.api().CreateGroup(c.ctx, client.NewGroup{Name: name, In: by.team().ID})
	c.must(err)
	time.Sleep(5 * time.Second)
}

func TestStoriesOfTeams(t *testing.T) {
	tellAll(t, teamShape, map[string]func(cast){
		"a member is removed, and all administrators let her back in at once": func(c cast) {
			c.newRoom(c.bob, "den")
			c.takeOutOfTeam(c.bob, c.cat.account, client.GroupRemove)
			c.awaitErrands()
			c.say(c.ann, firstRoom)
			c.say(c.bob, "den")
			time.Sleep(5 * time.Second)
			c.readmit(c.ann, c.cat.account, c.teamAdministrators())
		},
		"a member is removed while she and the owner are away": func(c cast) {
			for _, d := range []*device{c.ann, c.laptop, c.cat} {
				c.away(d, 20*time.Second)
			}
			c.cat.account.ousted[c.bob.team().ID] = true
			c.must(c.bob.api().ManageGroup(c.ctx, c.bob.team().ID, client.GroupRemove, c.cat.account.id))
			c.cat.account.teammate.gone = true
			c.say(c.bob, firstRoom)
		},
		"a removal cannot reach a room in which a member writes": func(c cast) {
			c.newRoom(c.bob, "den") // on his own relay
			c.mute(c.ann.party, c.relays[1].party, time.Minute)
			c.mute(c.laptop.party, c.relays[1].party, time.Minute)
			c.takeOutOfTeam(c.ann, c.bob.account, client.GroupRemove)
			time.Sleep(5 * time.Second)
			c.say(c.cat, "den")
		},
		"a member leaves a room, and the list of rooms comes again": func(c cast) {
			c.cat.leaveRoom(c.chat(c.cat, firstRoom).ID, firstRoom)
			c.awaitErrands()
			c.newRoom(c.ann, "den")
		},
		"the rooms' invites expire while everyone is away": func(c cast) {
			c.takeOutOfTeam(c.ann, c.cat.account, client.GroupBan)
			time.Sleep(5 * time.Second)
			c.skip(32 * day)
			c.readmit(c.bob, c.cat.account, c.teamAdministrators())
		},
	})
}
