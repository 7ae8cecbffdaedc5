package members

import (
	"cmp"
	"maps"
	"slices"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Member is somebody who shares a group with the user.
type Member struct {
	Account protocol.AccountID
	// Names are those under which they joined. The chain fixes these, whereas a nickname can be
	// changed to another's at any time, and so never says who is meant.
	Names []string
	// GroupName is that of a team if they share one, else of any group.
	GroupName string
}

// joined returns the groups that the user is in, teams first, without rooms.
func joined(tx *profile.Tx) (list []groups.Group) {
	for _, record := range groups.Memberships(tx) {
		switch g, err := groups.Get(tx, record.ID); {
		case err != nil || isRoom(g):
		case g.Chain.Settings.Team:
			list = slices.Insert(list, 0, g)
		default:
			list = append(list, g)
		}
	}
	return list
}

// belongs reports whether an account is a member, even if it has yet to follow a move.
func belongs(g groups.Group, account protocol.AccountID) bool {
	return g.Chain.Belonging(account).Role != ""
}

// Directory lists the other members of the user's groups, each once, by account.
func (m *Members) Directory(tx *profile.Tx) []Member {
	all := map[protocol.AccountID]Member{}
	for _, g := range joined(tx) {
		for account := range g.Chain.Everyone() {
			who := all[account]
			who.Account, who.GroupName = account, cmp.Or(who.GroupName, g.Name())
			if name := g.Known[account]; name != "" && !slices.Contains(who.Names, name) {
				who.Names = append(who.Names, name)
			}
			all[account] = who
		}
	}
	delete(all, m.Account)
	return slices.SortedFunc(maps.Values(all), func(a, b Member) int { return cmp.Compare(a.Account, b.Account) })
}

// nameFor returns what a member is called once there is a chat with them. A chat's name wins over a
// member's, so one that looks like another member's or chat's comes with a short ID: nobody gets
// what is meant for another by being the first to write.
func (m *Members) nameFor(tx *profile.Tx, g groups.Group, account protocol.AccountID) string {
	name := g.Known[account]
	if name == "" {
		return account.Short()
	}
	others := []string{"self"}
	for _, who := range m.Directory(tx) {
		if who.Account != account {
			others = append(others, who.Names...)
		}
	}
	for chat := range history.Chats(tx) {
		if chat.ID != string(account) {
			others = append(others, chat.Name, chat.FirstName)
		}
	}
	alike := func(other string) bool {
		return history.Fold(other) == history.Fold(name) ||
			slices.ContainsFunc(contacts.Shapes(other), func(shape string) bool { return slices.Contains(contacts.Shapes(name), shape) })
	}
	if !slices.ContainsFunc(others, alike) {
		return name
	}
	const most = 48 // which leaves room for the ID in a name
	runes := []rune(name)
	return string(runes[:min(len(runes), most)]) + " (" + account.Short() + ")"
}
