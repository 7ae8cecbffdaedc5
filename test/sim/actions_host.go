package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/relay"
)

// same returns the ID by which the checks know a chat. Whoever joins a group after a move has another one for it.
func (w *world) same(id string) string {
	if first, ok := w.firstIDs.Load(id); ok {
		return first.(string)
	}
	return id
}

// learn ties a group's ID to the first that was seen under its name, which no other group has.
func (w *world) learn(id, name string) {
	if name != "New group" { // which has not been read yet
		first, _ := w.firstIDs.LoadOrStore(name, id)
		w.firstIDs.Store(id, first)
	}
}

// owned is a group on a device of its owner.
type owned struct {
	client.GroupInfo
	on *device
}

// ownedGroups lists a team more than once, so that it is chosen more often than its rooms.
func (w *world) ownedGroups() (list []owned) {
	for _, d := range w.devices() {
		for _, chat := range d.chats(func(c client.Chat) bool { return isGroup(c) && writable(c) }) {
			g, _ := d.api().Group(w.ctx, chat.ID) // a device that is down has none
			if g.Role == client.GroupOwner && g.Team {
				list = append(list, owned{g, d}, owned{g, d})
			}
			if g.Role == client.GroupOwner {
				list = append(list, owned{g, d})
			}
		}
	}
	return list
}

// serverAt returns the relay at an address, or nil for an embedded one.
func (w *world) serverAt(address string) *server {
	for _, s := range w.relays {
		if strings.HasPrefix(address, s.host.ip.String()+":") {
			return s
		}
	}
	return nil
}

// elsewhere picks a relay that is not the group's.
func (w *world) elsewhere(d *dice, g owned) *server {
	return pick(d, slices.DeleteFunc(slices.Clone(w.relays), func(s *server) bool { return s == w.serverAt(g.Host) }))
}

// moveGroup has an owner move a group, a team or a room, whose host may go down just before.
func (w *world) moveGroup(d *dice) {
	list := w.ownedGroups()
	if len(list) == 0 {
		return
	}
	g, down := pick(d, list), pick(d, []time.Duration{0, 0, d.span(longestFault), longestFault})
	w.startMoving(g, w.elsewhere(d, g), down)
	if d.heads() { // so that what follows happens during the group's move, and not the account's
		time.Sleep(d.span(2 * time.Second))
		w.meanwhileIn(d, g)
	}
}

// meanwhileIn has a few members write in a group.
func (w *world) meanwhileIn(d *dice, g owned) {
	for range 1 + d.IntN(3) {
		from := pick(d, w.devices())
		for _, chat := range from.chats(func(c client.Chat) bool { return writable(c) && w.same(c.ID) == w.same(g.ID) }) {
			from.write(chat)
		}
		time.Sleep(d.span(time.Second))
	}
}

// startMoving moves a group to its owner's home, as a relay hosts only for its own accounts. An owner
// who lives at the old host goes to the other first. The old host is switched off for down, unless that is 0.
func (w *world) startMoving(g owned, other *server, down time.Duration) {
	first, old := w.first(g.on.account), w.serverAt(g.Host)
	w.moved[g.Name] = true
	w.journal.note("%s starts to move %s off %s", g.on.name, g.Name, g.Host)
	w.errand(func(ctx context.Context) {
		stored, err := first.api().Account(ctx)
		if err == nil && (old == nil || stored.Home.Name == old.name) {
			err = first.api().Move(ctx, other.relay.Load().Link())
			if err == nil {
				err = first.api().WaitMove(ctx)
			}
			if !first.did("moves ahead of a group", other.name, err) || g.on != first && !sleep(ctx, time.Second) {
				return
			}
		}
		if old != nil && down > 0 {
			old.locked(func() {
				if !old.dead {
					old.die(death{lasts: down})
					old.took("hosts down during a move", down.String())
				}
			})
		}
		now, err := g.on.api().MoveGroup(ctx, g.ID, client.HostMove{})
		if err == nil && now.Host == g.Host {
			return
		}
		what := "groups moved"
		if g.Team {
			what = "teams moved"
		}
		if g.on.did(what, g.Name+" to "+now.Host, err) && !g.Team && g.In == "" {
			w.gatecrash(ctx, g)
		}
	})
}

// gatecrash has all who were never invited to a group apply with the link that is for its members.
func (w *world) gatecrash(ctx context.Context, g owned) {
	for _, a := range w.accounts {
		var stranger bool
		w.locked(func() { stranger = a.invited[w.same(g.ID)] == 0 && roleIn(g.GroupInfo, a.id) == "" })
		if !stranger {
			continue
		}
		link, err := g.on.api().GroupMoveLink(ctx, g.ID)
		if err == nil {
			_, err = w.first(a).api().JoinGroup(ctx, link)
		}
		w.first(a).did("strangers who applied after a move", g.Name, err)
	}
}

// retireHost has a group leave a relay that is retiring. The relay is taken into use again, as there are only three.
func (w *world) retireHost(d *dice) {
	list := slices.DeleteFunc(w.ownedGroups(), func(g owned) bool { return w.serverAt(g.Host) == nil })
	if len(list) == 0 || w.database != nil { // retiring that needs the control socket
		return
	}
	g := pick(d, list)
	old, other := w.serverAt(g.Host), w.elsewhere(d, g)
	w.awaitErrands()
	old.whileStopped("relays retired", func() error { return relay.Retire(w.ctx, old.dir(), other.relay.Load().Link()) })
	time.Sleep(d.span(3 * time.Second))
	w.startMoving(g, other, 0)
	w.meanwhile(d, g.on.account)
	w.awaitErrands()
	old.whileStopped("relays taken into use again", func() error { return relay.Unretire(w.ctx, old.dir()) })
}

func (s *server) whileStopped(what string, do func() error) {
	s.park()
	defer s.unpark()
	if err := do(); err != nil {
		s.w.fail("%s is not one of the %s: %v", s.name, what, err)
	}
	s.took(what, "")
}
