package teams

import (
	"cmp"
	"slices"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// room is what this profile knows of one of a team's rooms, whether or not the user is in it.
type room struct {
	listing
	// Team and Chat are IDs of stored groups. Chat is the listing's ID if the room is not stored.
	Team group.ID
	Chat group.ID `json:"-"`
	// First is the room's earliest ID, if it has moved.
	First   group.ID `json:",omitzero"`
	Private bool     `json:",omitzero"`
	// Told is a sequence of the team. Those whom earlier events brought in have been sent the listing.
	Told int64 `json:",omitzero"`
	// Untold holds those whom this device has let into a private room, until they are sent its listing.
	Untold []protocol.AccountID `json:",omitzero"`
	// Entry is the user's, as a snapshot has brought it. See [entryOf].
	Entry entry `json:",omitzero"`
	// Destination is where the user has moved the team, until the room has gone after it.
	Destination *groups.Destination `json:",omitzero"`
	// Followed is set once the user has followed the room, which may then name a successor of the team before the user knows of that.
	Followed bool `json:",omitzero"`
}

// rooms is keyed by the blinded team and then the room's blinded first ID, so no team can overwrite another's listing.
const rooms = profile.Table[room]("team_rooms")

func roomKey(tx *profile.Tx, team, id group.ID) profile.Key {
	return slices.Concat(tx.Blind(string(team)), tx.Blind(string(id)))
}

func (r room) first() group.ID { return cmp.Or(r.First, r.ID) }

func (r room) key(tx *profile.Tx) profile.Key { return roomKey(tx, r.Team, r.first()) }

func (r room) save(tx *profile.Tx) { rooms.Put(tx, r.key(tx), r) }

// located returns the room with its Chat: the latest of its selves that is stored.
func (r room) located(tx *profile.Tx) room {
	r.Chat = groups.ChatOf(tx, r.ID)
	if len(r.Former) == 0 || groups.Peek(tx, r.Chat).ID != "" {
		return r
	}
	for _, wire := range slices.Backward(r.Former) {
		if id := groups.ChatOf(tx, wire); groups.Peek(tx, id).ID != "" {
			r.Chat = id
			break
		}
	}
	return r
}

// movedFrom reports whether a stored group is a predecessor of the one that is listed.
func (r room) movedFrom(g groups.Group) bool { return slices.Contains(r.Former, g.WireID()) }

func firstOf(id group.ID, former []group.ID) group.ID {
	if len(former) > 0 {
		return former[0]
	}
	return id
}

// findRoom returns the room that a listing is of, whichever of its IDs either has.
func findRoom(tx *profile.Tx, team group.ID, l listing) (room, bool) {
	if r, ok := rooms.Get(tx, roomKey(tx, team, firstOf(l.ID, l.Former))); ok {
		return r.located(tx), true
	}
	for _, r := range rooms.Scan(tx, profile.Range{Prefix: tx.Blind(string(team))}) {
		if r.ID == l.ID || slices.Contains(r.Former, l.ID) || slices.Contains(l.Former, r.ID) {
			return r.located(tx), true
		}
	}
	return room{}, false
}

func (t *Teams) roomsOf(team group.ID) ([]room, error) {
	return profile.Read(t.Store, func(tx *profile.Tx) []room { return roomsOf(tx, team) })
}

// groupOf returns a room's stored group or the zero value, and whether it [room.fits].
func (t *Teams) groupOf(r room) (g groups.Group, fits bool, err error) {
	err = t.Store.View(func(tx *profile.Tx) error {
		g, _ = groups.Get(tx, r.Chat) // a failure of the store sticks to tx
		fits = r.fits(tx, &g)
		if fits && g.ID != "" && groups.Peek(tx, r.Team).Membership != groups.Joined { // the user may have come back to the team's successor
			found, _ := roomFor(tx, &g)
			fits = found.Team == r.Team || groups.Peek(tx, found.Team).Membership != groups.Joined
		}
		return nil
	})
	return g, fits, err
}

func allRooms(tx *profile.Tx) []room { return scanRooms(tx, nil) }

func roomsOf(tx *profile.Tx, team group.ID) []room { return scanRooms(tx, tx.Blind(string(team))) }

func scanRooms(tx *profile.Tx, prefix profile.Key) (list []room) {
	for _, r := range rooms.Scan(tx, profile.Range{Prefix: prefix}) {
		list = append(list, r.located(tx))
	}
	return list
}

// fits reports whether the group, as far as it is known, agrees that it is this team's room.
// Otherwise a team could take over any group that one of its members administers.
func (r room) fits(tx *profile.Tx, g *groups.Group) bool {
	if claim := g.Chain.Settings.RoomOf; !g.Chain.Exists() || claim != "" && groups.ChatOf(tx, claim) == r.Team {
		return true
	}
	found, _ := roomFor(tx, g)
	return found.Team == r.Team
}

// goesBy reports whether a team has, or says that it has had, this ID.
func goesBy(team groups.Group, id group.ID) bool {
	return id == team.ID || slices.Contains(team.Successors, id) || slices.Contains(team.Chain.Former, id)
}

// roomFor returns the room that a group is, if it is one.
func roomFor(tx *profile.Tx, g *groups.Group) (room, bool) {
	claim := g.Chain.Settings.RoomOf
	if claim == "" && g.Chain.Exists() {
		return room{}, false
	}
	team := groups.ChatOf(tx, claim)
	if claim != "" && groups.Peek(tx, team).Membership == groups.Joined {
		r, ok := findRoom(tx, team, listing{ID: g.Chain.ID, Former: g.Chain.Former})
		if !ok || r.Chat != g.ID {
			return room{}, false
		}
		return r, true
	}
	// The user is in no team by that ID, but may be in its successor.
	var ended room
	var claimants []room
	for _, r := range allRooms(tx) {
		if r.Chat != g.ID {
			continue
		}
		switch lister, _ := groups.Get(tx, r.Team); {
		case claim != "" && !r.Followed && !goesBy(lister, claim):
		case lister.Membership != groups.Joined:
			ended = r
		case claim == "" || r.Followed:
			return r, true
		default:
			claimants = append(claimants, r)
		}
	}
	if len(claimants) == 1 { // a team's earlier IDs are only its own claim, so no other may make it
		return claimants[0], true
	}
	return ended, ended.ID != ""
}

// Of returns the team that a group is a room of, or "", and whether the room is private.
func Of(tx *profile.Tx, g groups.Group) (team group.ID, private bool) {
	r, _ := roomFor(tx, &g)
	return r.Team, r.Private
}

// WithSnapshots adds the lists of rooms to the groups' part in a backup or a transfer.
func (t *Teams) WithSnapshots(of snapshot.Module) snapshot.Module { return snapshots{of, t} }

type snapshots struct {
	snapshot.Module
	teams *Teams
}

func (sn snapshots) Sections() []snapshot.Section {
	return append(sn.Module.Sections(), snapshot.TableSection(rooms, exportRoom, sn.mergeRoom))
}

func (sn snapshots) Merged(tx *profile.Tx) {
	sn.Module.Merged(tx)
	for _, r := range allRooms(tx) {
		sn.teams.touch(tx, r.Team)
	}
}

func exportRoom(tx *profile.Tx, _ profile.Key, r room) (room, bool) {
	r.Entry, r.Untold, r.Destination = entryOf(tx, r), nil, nil
	return r, true
}

func (sn snapshots) mergeRoom(tx *profile.Tx, theirs room) {
	r := sn.teams.merge(tx, theirs.Team, theirs.listing, theirs.Private, theirs.Told)
	if theirs.Entry.Membership > r.Entry.Membership {
		r.Entry = theirs.Entry
	}
	r.Followed = r.Followed || theirs.Followed
	r.save(tx)
}
