package sim

import (
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client"
)

// checker compares what the devices show with what their users did.
type checker struct {
	w        *world
	views    map[*device]view
	problems []string
}

func (c *checker) report(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

func (c *checker) check() {
	c.oustFromRooms()
	for _, m := range c.w.messages {
		c.checkMessage(m)
		c.checkClosed(m)
	}
	c.checkTimers()
	c.checkMembers()
	for _, d := range c.w.devices() {
		c.checkIdle(d)
		c.checkOrder(d)
		c.checkArrival(d)
		c.checkUnread(d)
		c.checkTeam(d)
		c.checkGroups(d)
		c.checkSecrecy(d)
		if first := c.w.first(d.account); d != first {
			c.checkAgreement(first, d)
			c.checkAgreement(d, first)
		}
	}
}

func (c *checker) checkIdle(d *device) {
	switch s := c.views[d].status; {
	case s.Connection != client.Online || s.Removed != "":
		c.report("stuck: %s is %s: %s%s", d.name, s.Connection, s.Reason, s.Removed)
	case s.Move != nil && !s.Move.Done():
		c.report("stuck: %s is moving, at %q: %s", d.name, s.Move.Steps[s.Move.Current], s.Move.Problem)
	case asksForLink(s):
		c.report("stuck: %s says that %s", d.name, s.Fault)
	case s.Transfer != nil:
		c.report("stuck: %s has history on its way: %s", d.name, s.Transfer.Problem)
	}
	for _, e := range c.views[d].outbox {
		if e.State != client.Failed && !c.w.isStrained(d.account, e.Chat) && !d.saysOrphaned(c.views[d].chats[e.Chat]) && !c.isDeserted(d, e.Chat, e.Reason) {
			c.report("stuck: %s has %q for %s in its outbox, %s: %s", d.name, e.Text, e.Name, e.State, e.Reason)
		}
	}
	for _, r := range c.views[d].requests {
		if !r.Incoming && c.w.isStrained(d.account, r.Account) {
			continue
		}
		c.report("stuck: %s has an open %s request with %s (incoming: %t) %s %s", d.name, r.Kind, r.Name, r.Incoming, r.State, r.Reason)
	}
}

// checkOrder demands each device's messages in the order in which they were written.
func (c *checker) checkOrder(d *device) {
	for _, list := range c.views[d].said {
		last := map[*device]int{}
		for _, shown := range list {
			i := slices.IndexFunc(c.w.messages, func(m *message) bool { return m.is(shown) })
			if i < 0 {
				c.report("astray: %s shows %q in %s, which nobody has sent", d.name, shown.Text, c.w.label(c.views[d].chats[shown.Chat]))
				continue
			}
			if shown.State == client.Canceled || shown.State == client.Failed {
				continue // it stays where it was written, and the host places those around it
			}
			from := c.w.messages[i].from
			if i < last[from] {
				c.report("reordered: %s shows %s after %s", d.name, shown.Text, c.w.messages[last[from]].text)
			}
			last[from] = i
		}
	}
}

// checkUnread recounts, and demands that exactly what the user has marked is read.
func (c *checker) checkUnread(d *device) {
	v, total := c.views[d], client.Unread{Requests: c.views[d].unread.Requests}
	for id, list := range v.said {
		unread := len(slices.DeleteFunc(slices.Clone(list), func(m client.Message) bool { return !m.Unread }))
		total.Total += unread
		if unread > 0 {
			total.Chats++
		}
		if chat := v.chats[id]; chat.Unread != unread {
			c.report("unread: %s counts %d in %s, and a recount gives %d", d.name, chat.Unread, c.w.label(chat), unread)
		}
	}
	if v.unread != total {
		c.report("unread: %s counts %+v in all, and a recount gives %+v", d.name, v.unread, total)
	}
	for _, m := range c.w.messages {
		marked, markedOnRemoved := false, slices.ContainsFunc(m.onceReadOn, func(reader *device) bool { return reader.account == d.account })
		for _, reader := range m.readOn {
			marked = marked || reader.account == d.account && !reader.removed.Load()
			markedOnRemoved = markedOnRemoved || reader.account == d.account && reader.removed.Load()
		}
		switch copies := v.find(m); {
		case len(copies) == 0:
		case copies[0].Unread && (marked || m.from.account == d.account):
			c.report("unread: %s is unread on %s, though its user has read it", m.text, d.name)
		case !copies[0].Unread && !marked && !markedOnRemoved && m.from.account != d.account && !m.isOlderPost(d.account) && !d.account.blocked[m.from.account]:
			c.report("unread: %s is read on %s, though nobody has marked it", m.text, d.name)
		}
	}
}

// checkAgreement demands that another device of an account shows all that one does.
func (c *checker) checkAgreement(one, other *device) {
	for _, line := range c.views[one].shared {
		if !slices.Contains(c.views[other].shared, line) {
			c.report("disagreement: %s has %s, and %s has not", one.name, line, other.name)
		}
	}
	for _, m := range c.w.messages {
		here, there := c.views[one].find(m), c.views[other].find(m)
		switch {
		case len(here) == 0 || m.from.account == one.account || one.account.ousted[c.w.same(m.chat.ID)]:
		case len(there) == 0 && (m.mayBeGone() || one.account.blocked[m.from.account]):
		case len(there) == 0:
			c.report("disagreement: %s has %s, and %s has not", one.name, m.text, other.name)
		case here[0].Unread && !there[0].Unread && one.forgotLink && slices.Contains(m.onceReadOn, one): // it was marked while there was nobody to tell
		case here[0].Unread && !there[0].Unread && (!one.account.blocked[m.from.account] || m.probe):
			c.report("disagreement: %s is unread on %s, and read on %s", m.text, one.name, other.name)
		}
	}
}

// checkMembers demands that all who think themselves in a group know the same members.
func (c *checker) checkMembers() {
	for _, one := range c.w.accounts {
		for _, other := range c.w.accounts {
			for id, here := range c.views[c.w.first(one)].members {
				if there := c.views[c.w.first(other)].members[id]; one.name < other.name && here != nil && there != nil && !slices.Equal(here, there) {
					c.report("disagreement: %s has %q, and %s has %q", one.name, here, other.name, there)
				}
			}
		}
	}
}
