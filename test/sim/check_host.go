package sim

import "github.com/godwit-im/godwit/client"

// checkGroups demands that no move is left half done, that none has made a second chat or changed
// an ID, and that none has let in somebody who does not belong.
func (c *checker) checkGroups(d *device) {
	w, open := c.w, map[string]bool{}
	for id, g := range c.views[d].groups {
		if g.State != client.GroupJoined {
			continue
		}
		if open[w.same(id)] {
			c.report("doubled: %s has two chats for %s", d.name, g.Name)
		}
		open[w.same(id)] = true
		if was, had := d.had.Load(g.Name); had && was != id && !d.account.ousted[w.same(id)] && !d.account.putBack {
			c.report("astray: %s has another ID for %s than it had", d.name, g.Name)
		}
		if g.Move != nil {
			c.report("stuck: %s has %s on its way to %s, %s: %s", d.name, g.Name, g.Move.To, g.Move.Step, g.Note)
		}
		for _, m := range g.Members {
			c.checkMember(d, g, m)
		}
	}
}

func (c *checker) checkMember(d *device, g client.GroupInfo, m client.GroupMember) {
	w, id, a := c.w, c.w.same(g.ID), c.w.accountByID(m.Account)
	var invited int
	var out bool
	w.locked(func() { invited, out = a.invited[id], a.out[id] })
	switch {
	case m.Absent && !a.ousted[id] && !a.recovered: // its backup may not know the group
		c.report("stuck: on %s, %s has yet to follow %s", d.name, a.name, g.Name)
	case m.Absent || g.Team || g.In != "" || m.Role == client.GroupOwner:
	case invited == 0:
		c.report("let in: %s has %s in %s, who was never invited", d.name, a.name, g.Name)
	case invited == 1 && out && !w.mayHaveUndone():
		c.report("let in: %s has %s in %s, who was out of it", d.name, a.name, g.Name)
	}
}

// noteGroups adds to a failure's steps the groups that are not as usual.
func (w *world) noteGroups() {
	for _, d := range w.devices() {
		for _, chat := range d.chats(func(c client.Chat) bool { return isGroup(c) && c.Note != "" }) {
			g, _ := d.api().Group(w.ctx, chat.ID) // the checks have said if it cannot be read
			w.journal.note("%s has %s at %s: %s", d.name, chat.Name, g.Host, chat.Note)
		}
	}
}
