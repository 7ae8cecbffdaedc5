package teams

import (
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
	Team    group.ID
	Private bool `json:",omitzero"`
	// Told is a sequence of the team. Those whom earlier events brought in have been sent the listing.
	Told int64 `json:",omitzero"`
	// Untold holds those whom this device has let into a private room, until they are sent its listing.
	Untold []protocol.AccountID `json:",omitzero"`
	// Entry is the user's, as a snapshot has brought it. See [entryOf].
	Entry entry `json:",omitzero"`
}

// rooms is keyed by the blinded team and then the blinded room, so no team can overwrite another's listing.
const rooms = profile.Table[room]("team_rooms")

func roomKey(tx *profile.Tx, team, id group.ID) profile.Key {
	return slices.Concat(tx.Blind(string(team)), tx.Blind(string(id)))
}

func (r room) save(tx *profile.Tx) { rooms.Put(tx, roomKey(tx, r.Team, r.ID), r) }

func allRooms(tx *profile.Tx) []room { return scanRooms(tx, nil) }

func roomsOf(tx *profile.Tx, team group.ID) []room { return scanRooms(tx, tx.Blind(string(team))) }

func scanRooms(tx *profile.Tx, prefix profile.Key) (list []room) {
	for _, r := range rooms.Scan(tx, profile.Range{Prefix: prefix}) {
		list = append(list, r)
	}
	return list
}

// fits reports whether the group, as far as it is known, agrees that it is this team's room.
// Otherwise a team could take over any group that one of its members administers.
func (r room) fits(g *groups.Group) bool {
	return !g.Chain.Exists() || g.Chain.Settings.RoomOf == r.Team
}

// roomFor returns the room that a group is, if it is one.
func roomFor(tx *profile.Tx, g *groups.Group) (room, bool) {
	if team := g.Chain.Settings.RoomOf; team != "" {
		return rooms.Get(tx, roomKey(tx, team, g.ID))
	}
	if !g.Chain.Exists() {
		for _, r := range allRooms(tx) {
			if r.ID == g.ID {
				return r, true
			}
		}
	}
	return room{}, false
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
	r.Entry, r.Untold = entryOf(tx, r), nil
	return r, true
}

func (sn snapshots) mergeRoom(tx *profile.Tx, theirs room) {
	r := sn.teams.merge(tx, theirs.Team, theirs.listing, theirs.Private, theirs.Told)
	if theirs.Entry.Membership > r.Entry.Membership {
		r.Entry = theirs.Entry
		r.save(tx)
	}
}
