package chatpane

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/timeline"
)

// cast is how a chat's people are shown, with what that was worked out from.
type cast struct {
	theme   *theme.Theme
	members []string
	names   *theme.Names
	calls   *timeline.Calls
}

// Look says how the open chat's messages are drawn in a width.
func (m *Model) Look(width int) timeline.Look {
	e, people := m.ui.Env, m.cast()
	today := e.Now()
	year, month, day := today.Date()
	today.Time = time.Date(year, month, day, 0, 0, 0, 0, today.Location())
	return timeline.Look{Theme: m.ui.Theme, Width: width, Today: today, Compact: e.Compact(), Names: people.names, Calls: people.calls}
}

// cast returns the open chat's. In a group with more members than colours, those who are drawn first get their own.
func (m *Model) cast() cast {
	e, th, group, c := m.ui.Env, m.ui.Theme, &m.table.Rooms.Group, m.casts[m.ui.Open]
	members, myNames := c.members, []string{e.Account.Name}
	if group.ID == m.ui.Open {
		members, myNames = nil, append(myNames, group.Nickname)
		if len(group.Members) <= th.NameColors()+1 {
			for _, member := range group.Members {
				if !member.Me {
					members = append(members, member.Account)
				}
			}
		}
	}
	if c.theme != th || !slices.Equal(c.members, members) {
		c.theme, c.members, c.names = th, members, th.Names(members...)
	}
	if c.calls == nil || !slices.Equal(c.calls.Names, myNames) || !slices.Equal(c.calls.Keywords, e.Settings.Keywords) {
		c.calls = &timeline.Calls{Names: myNames, Keywords: e.Settings.Keywords}
	}
	m.casts[m.ui.Open] = c
	return c
}
