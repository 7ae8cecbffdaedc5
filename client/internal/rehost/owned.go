package rehost

import (
	"cmp"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/teams"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Owned is a group or a channel that the user can move.
type Owned struct {
	ID, Name string
	Kind     history.Kind
	// Rooms counts those that a team takes along.
	Rooms int

	host protocol.RelayID
	team group.ID
}

// owned reports false for a chat that is not the user's to move.
func (r *Rehoster) owned(tx *profile.Tx, chat history.Chat) (Owned, bool) {
	o := Owned{ID: chat.ID, Name: chat.Name, Kind: chat.Kind}
	switch chat.Kind {
	case history.Group:
		g, err := groups.Get(tx, group.ID(chat.ID))
		if g.Chain.Settings.Team {
			rooms, _ := r.teams.Rooms(tx, g.ID) // it has none that could move, if that fails
			o.Rooms = len(rooms)
		}
		o.host = g.Host.ID
		o.team, _ = teams.Of(tx, g)
		return o, err == nil && g.Abilities(r.Account).Has(ability.Move)
	case history.Channel:
		c, err := channels.Get(tx, channel.ID(chat.ID))
		o.host = c.Host.ID
		return o, err == nil && c.Abilities(r.Account).Has(ability.Move)
	}
	return o, false
}

// LeftBehind lists by name what the user owns on the relay that a move to another leaves. If the
// account lives on that other already, those are its former homes. A team stands for its rooms.
func (r *Rehoster) LeftBehind(tx *profile.Tx, to protocol.RelayID) (list []Owned) {
	state := r.State()
	leaves := func(host protocol.RelayID) bool {
		if state.Home.ID != to {
			return host == state.Home.ID
		}
		return host != to && slices.ContainsFunc(state.Former, func(f account.Former) bool { return f.ID == host })
	}
	listed := map[group.ID]bool{}
	for _, chat := range slices.Collect(history.Chats(tx)) {
		if o, ok := r.owned(tx, chat); ok && leaves(o.host) {
			list, listed[group.ID(o.ID)] = append(list, o), true
		}
	}
	list = slices.DeleteFunc(list, func(o Owned) bool { return listed[o.team] })
	slices.SortFunc(list, func(a, b Owned) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.ID, b.ID))
	})
	return list
}
