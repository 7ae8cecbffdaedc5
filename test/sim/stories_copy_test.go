package sim

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

func (c cast) home(d *device) string {
	stored, err := d.api().Account(c.ctx)
	c.must(err)
	return stored.Home.Name
}

// An only device is put back to before a move, and must find the account with no link.
func TestStoriesOfMovesForgotten(t *testing.T) {
	story := func(c cast) {
		saved, to := c.cat.copyFolder(), c.relays[0]
		if c.home(c.cat) == to.name {
			to = c.relays[2]
		}
		c.must(c.cat.api().Move(c.ctx, to.relay.Load().Link()))
		c.must(c.cat.api().WaitMove(c.ctx))
		time.Sleep(5 * time.Second)
		c.cat.putBack(saved)
		c.say(c.ann, "cat")
		if time.Sleep(time.Minute); c.home(c.cat) != to.name {
			c.fail("stuck: cat lives on %q", c.home(c.cat))
		}
	}
	tellAll(t, shapes[0], map[string]func(cast){"between public relays": story})
	tellAll(t, shapes[2], map[string]func(cast){"between private relays": story})
	tellAll(t, embeddedShape, map[string]func(cast){"off the embedded relay": story})
}

func TestStoriesOfCopies(t *testing.T) {
	tellAll(t, embeddedShape, map[string]func(cast){
		"a contact knows that a device has been removed since the copy": func(c cast) {
			saved := c.ann.copyFolder()
			time.Sleep(3 * time.Second)
			c.must(c.ann.api().RemoveDevice(c.ctx, c.laptop.name))
			c.laptop.removed.Store(true)
			time.Sleep(5 * time.Second)
			c.ann.putBack(saved)
			time.Sleep(30 * time.Second)
			c.ann.account.forgetful = false // it is to be gone with no help
		},
		"an only device has written, and nobody writes again": func(c cast) {
			saved := c.cat.copyFolder()
			c.say(c.cat, "ann")
			time.Sleep(5 * time.Second)
			c.cat.putBack(saved)
			c.cat.account.forgetful = false // the chat itself is to say so
		},
		"the account has moved to an embedded relay that the copy lacks": func(c cast) {
			saved := c.bob.copyFolder()
			c.must(c.bob.api().Move(c.ctx, client.Embedded))
			c.must(c.bob.api().WaitMove(c.ctx))
			time.Sleep(5 * time.Second)
			c.bob.putBack(saved)
		},
	})
	gapsIn := func(c cast, d *device) (chats []string) {
		v, err := d.view()
		c.must(err)
		for id, says := range v.gaps {
			if says {
				chats = append(chats, id)
			}
		}
		return chats
	}
	tellAll(t, shapes[0], map[string]func(cast){
		"a copy that lacks nothing says so in no contact's chat": func(c cast) {
			c.say(c.cat, "ann")
			time.Sleep(time.Minute)
			c.cat.park()
			c.cat.putBack(c.cat.copyFolder())
			c.cat.unpark()
			if time.Sleep(time.Minute); !slices.Equal(gapsIn(c, c.cat), []string{c.cat.account.id}) {
				c.fail("astray: cat has notices in %q", gapsIn(c, c.cat))
			}
		},
		"a folder whose files get another mode is no copy": func(c cast) {
			c.cat.park()
			stamps, _ := filepath.Glob(filepath.Join(c.cat.dir(), "stamp-*"))
			c.must(os.Chmod(stamps[0], 0o400))
			c.cat.unpark()
			if time.Sleep(time.Minute); gapsIn(c, c.cat) != nil {
				c.fail("astray: cat has notices in %q", gapsIn(c, c.cat))
			}
		},
		"the owner of a group has replaced its own key since the copy": func(c cast) {
			saved := c.ann.copyFolder()
			c.must(c.ann.api().RemoveDevice(c.ctx, c.laptop.name))
			c.laptop.removed.Store(true)
			time.Sleep(3 * time.Second)
			c.ann.putBack(saved)
		},
	})
}
