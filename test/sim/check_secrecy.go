package sim

import (
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
)

// checkSecrecy demands both layers of every chat and message but a channel's, as all devices have them,
// and that no message is left waiting for its key.
func (c *checker) checkSecrecy(d *device) {
	v := c.views[d]
	for id, chat := range v.chats {
		if isChannel(chat) || d.saysOrphaned(chat) {
			continue
		}
		if v.waiting[id] > 0 {
			c.report("no key: %s has %d messages waiting in %s", d.name, v.waiting[id], c.w.label(chat))
		}
		unreached := c.w.isStrained(d.account, id) && len(chat.HeldBackBy) == 0 // their devices may never have been seen
		if !chat.ReadOnly && !unreached && (!chat.ForwardSecret || !chat.PostQuantum || len(chat.HeldBackBy) > 0) {
			c.report("held back: %s has %s as forward secret: %t, post-quantum: %t, by %d accounts", d.name, c.w.label(chat), chat.ForwardSecret, chat.PostQuantum, len(chat.HeldBackBy))
		}
		if i := slices.IndexFunc(v.said[id], isBare); i >= 0 {
			m := v.said[id][i]
			c.report("bare: %s has %s in %s as forward secret: %t, post-quantum: %t", d.name, m.Text, c.w.label(chat), m.ForwardSecret, m.PostQuantum)
		}
	}
}

// isBare reports whether a message has travelled without one of the layers. Of one that rests on a member's word, nothing shows that.
func isBare(m client.Message) bool {
	return m.PassedOnBy == "" && (!m.Mine || m.State == client.TargetAccepted) && (!m.ForwardSecret || !m.PostQuantum)
}

// isDeserted reports whether a device has lost a group's keys, and all the other members have forgotten the group.
// What it writes there is held, and says why.
func (c *checker) isDeserted(d *device, chat, reason string) bool {
	remembers := func(m client.GroupMember) bool {
		a := c.w.accountByID(m.Account)
		return a != d.account && (!a.recovered || c.views[c.w.first(a)].members[c.w.same(chat)] != nil)
	}
	g, known := c.views[d].groups[chat]
	return known && c.w.shaken && strings.Contains(reason, "pass on the group's key") && !slices.ContainsFunc(g.Members, remembers)
}
