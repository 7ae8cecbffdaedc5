package sim

import (
	"regexp"
	"slices"

	"github.com/godwit-im/godwit/client"
)

// admission matches the line by which a chat tells its user that they have been let in.
var admission = regexp.MustCompile(`\blet (.* )?you\b.* in$`)

func countAdmissions(list []client.Message) (n int) {
	for _, m := range list {
		if m.Notice != "" && admission.MatchString(m.Text) {
			n++
		}
	}
	return n
}

// oustFromRooms notes that whoever was to be out of the team was to be out of its rooms.
func (c *checker) oustFromRooms() {
	for _, v := range c.views {
		for _, chat := range v.chats {
			for _, a := range c.w.accounts {
				if isRoom(chat) && a.ousted[c.w.same(chat.Team)] {
					a.ousted[c.w.same(chat.ID)] = true
				}
			}
		}
	}
}

func (c *checker) checkTeam(d *device) {
	team := d.team()
	for _, chat := range d.chats(func(c client.Chat) bool { return c.IsTeam || isRoom(c) }) {
		c.checkAdmissions(d, team, chat)
		if !isRoom(chat) || d.saysOrphaned(chat) || d.saysOrphaned(c.views[d].chats[team.ID]) && team.State == client.GroupJoined {
			continue
		}
		switch room, _ := d.api().Group(c.w.ctx, chat.ID); {
		case team.State != client.GroupJoined && !chat.ReadOnly:
			c.report("out of step: %s is %s in the team, and %s in %s", d.name, team.State, room.State, room.Name)
		case room.State == client.GroupJoined:
			c.checkRoster(d, team, room)
		}
	}
}

// checkClosed demands that those who were out of the team have not got a message. As their own
// client looks away, it also demands that the room did not have them when it took the message.
func (c *checker) checkClosed(m *message) {
	closedTo := slices.DeleteFunc(slices.Clone(c.w.accounts), func(a *account) bool { return !a.teammate.closed[m] })
	if len(closedTo) == 0 || c.w.mayHaveUndone() {
		return
	}
	list, _ := m.from.api().Messages(c.w.ctx, m.chat.ID, everything) // a device that is down has none
	place := slices.IndexFunc(list, func(shown client.Message) bool { return m.is(shown) && shown.State == client.TargetAccepted })
	for _, a := range closedTo {
		has := func(d *device) bool { return len(c.views[d].find(m)) > 0 }
		if slices.ContainsFunc(c.w.devicesOf(a), has) || place >= 0 && wasIn(a, list, place) {
			c.report("leaked: %s could read %s, which was written in %s once they were out of the team", a.name, m.text, m.chat.Name)
		}
	}
}

// wasIn reports whether a group's notices show that an account was a member at a place among its messages.
func wasIn(a *account, list []client.Message, place int) (in bool) {
	came := regexp.MustCompile(`\blet .*\b` + a.name + `.* in$`)
	went := regexp.MustCompile(`\bremoved .*\b` + a.name + `|^` + a.name + `.* left$`)
	banned := regexp.MustCompile(`\bbanned .*\b` + a.name)
	for i, m := range list {
		switch {
		case m.Notice == "":
		case i > place && (came.MatchString(m.Text) || admission.MatchString(m.Text) || banned.MatchString(m.Text)):
			return in
		case i > place && went.MatchString(m.Text):
			return true
		case came.MatchString(m.Text):
			in = true
		case went.MatchString(m.Text) || banned.MatchString(m.Text) || admission.MatchString(m.Text): // the user may have missed their going
			in = false
		}
	}
	return in
}

// checkAdmissions demands that the user is let in once, and once more for each time that they have asked.
func (c *checker) checkAdmissions(d *device, team client.GroupInfo, chat client.Chat) {
	mate := d.account.teammate
	due := 1 + mate.asked[c.w.same(team.ID)]
	if isRoom(chat) {
		due += mate.asked[c.w.same(chat.ID)]
	}
	if got := c.views[d].admissions[chat.ID]; got > due && !c.w.mayHaveUndone() && d.account.emptiedAt.IsZero() {
		c.report("admitted twice: %s was let into %s %d times, and had cause for %d", d.name, chat.Name, got, due)
	}
}

// checkRoster demands that a room has the team's members, in their roles there, and nobody else.
func (c *checker) checkRoster(d *device, team, room client.GroupInfo) {
	if slices.ContainsFunc(c.w.accounts, func(a *account) bool { return !a.emptiedAt.IsZero() }) {
		return // an account that is recovered without a backup no longer knows of its rooms
	}
	hasOwner := slices.ContainsFunc(team.Members, func(m client.GroupMember) bool { return m.Role == client.GroupOwner && roleIn(room, m.Account) != "" })
	for _, a := range c.w.accounts {
		inTeam, inRoom := roleIn(team, a.id), roleIn(room, a.id)
		optional := a.teammate.left[c.w.same(room.ID)] || room.Private && inTeam == client.GroupOrdinary
		switch {
		case inRoom == inTeam || inRoom == "" && optional:
		case inRoom == client.GroupOwner && inTeam != "" && !hasOwner:
		default:
			c.report("out of step: on %s, %s is %q in the team and %q in %s", d.name, a.name, inTeam, inRoom, room.Name)
		}
	}
}

// mayHaveUndone reports whether a host or a profile has gone back, which can undo a departure.
func (w *world) mayHaveUndone() bool {
	return !w.restoredAt.IsZero() || slices.ContainsFunc(w.accounts, func(a *account) bool { return a.putBack })
}
