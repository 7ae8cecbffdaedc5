package chatlist

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
)

// The parts of the list, from the top.
const (
	pinned = iota
	ordinary
	archived
)

// place is where a chat stands in the list. A team shares its place with its rooms.
type place struct {
	part int
	at   time.Time
	team string
}

func ownPlace(c client.Chat) place {
	switch {
	case c.Archived:
		return place{part: archived, at: c.ActiveAt}
	case c.Pinned:
		return place{part: pinned, at: c.ActiveAt}
	}
	return place{part: ordinary, at: c.ActiveAt}
}

func inTeam(c client.Chat) bool { return c.IsTeam || c.Team != "" }

// underTeam reports whether a room stands under its team. One that is pinned or archived stands alone.
func (l *List) underTeam(c *client.Chat) bool {
	return c.Team != "" && !c.Pinned && !c.Archived && l.teams[c.Team].team != ""
}

func (l *List) placeOf(c client.Chat) place {
	switch {
	case l.underTeam(&c):
		return l.teams[c.Team]
	case c.IsTeam && l.teams[c.ID].team != "":
		return l.teams[c.ID]
	}
	return ownPlace(c)
}

func (l *List) order(a, b client.Chat) int {
	p, q := l.placeOf(a), l.placeOf(b)
	if by := cmp.Or(p.part-q.part, q.at.Compare(p.at), cmp.Compare(p.team, q.team)); by != 0 || p.team == "" {
		return by
	}
	return cmp.Or(cmp.Compare(a.Team, b.Team), cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)))
}

func (l *List) sort() {
	l.teams = map[string]place{}
	for _, c := range l.Chats {
		if c.IsTeam && !c.Archived {
			l.teams[c.ID] = place{ownPlace(c).part, c.ActiveAt, c.ID}
		}
	}
	for _, c := range l.Chats {
		if team := l.teams[c.Team]; l.underTeam(&c) && c.ActiveAt.After(team.at) {
			team.at = c.ActiveAt
			l.teams[c.Team] = team
		}
	}
	slices.SortStableFunc(l.Chats, l.order)
}

// shown returns the chats in view while one is open. The archived ones are among them only if that
// one is. A team is folded unless the user is in it, and then shows only its rooms with news.
func (l *List) shown(id string) (chats []*client.Chat, hiddenArchived int) {
	open := cmp.Or(l.Find(id), &client.Chat{})
	chats = l.inView[:0]
	for i := range l.Chats {
		switch c := &l.Chats[i]; {
		case c.Archived && !open.Archived:
			hiddenArchived++
		case !l.underTeam(c) || c.Team == open.ID || c.Team == open.Team || Unmuted(*c) > 0:
			chats = append(chats, c)
		}
	}
	l.inView = chats
	return chats, hiddenArchived
}
