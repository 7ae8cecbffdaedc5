package groups

import (
	"cmp"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Point is what an operation has left in force.
type Point struct {
	Group           group.ID
	Sequence, Epoch int64
	At              time.Time
	Settings        group.Settings `json:",omitzero"`
	// Roles has those that it has changed. A membership that has ended has none.
	Roles map[protocol.AccountID]group.Role `json:",omitzero"`
	// Moved is set at a successor's creation.
	Moved bool `json:",omitzero"`
}

const points = profile.Table[Point]("group_points") // by the group's blinded ID, then the sequence

func (u *update) keepPoint(e verified) {
	touched := e.Removed
	switch action := e.Action.(type) {
	case group.Create:
		touched = []protocol.AccountID{action.Owner.Account}
	case group.Approval:
		touched = group.AccountsOf(action.Members)
	case group.RoleUpdate:
		touched = []protocol.AccountID{action.Account}
	case group.Transfer:
		touched = []protocol.AccountID{action.Account, e.Sender.Account}
	}
	p := Point{u.ID, e.Sequence, e.Epoch, u.timeOf(e.AcceptedAt), u.Chain.Settings, map[protocol.AccountID]group.Role{}, e.Sequence > 0 && e.Sequence == u.Chain.Base}
	for _, account := range touched {
		p.Roles[account] = u.Chain.Belonging(account).Role
	}
	p.put(u.tx)
}

func (p Point) put(tx *profile.Tx) { points.Put(tx, keyOf(tx, p.Group).Then(uint64(p.Sequence)), p) }

// PointAt returns the point of the operation at a sequence.
func PointAt(tx *profile.Tx, id group.ID, sequence int64) (Point, bool) {
	return points.Get(tx, keyOf(tx, id).Then(uint64(sequence)))
}

// HistoryWasOff reports whether a sequence is known to lie where history was off.
func HistoryWasOff(tx *profile.Tx, id group.ID, sequence int64) bool {
	key := keyOf(tx, id)
	found, p := points.First(tx, profile.Range{Prefix: key, Beyond: key.Then(uint64(sequence)), Reverse: true})
	return found != nil && p.Settings.History == 0
}

// HasHistory reports whether anything was written, with history on, within the span that ends at p.
func (p Point) HasHistory(tx *profile.Tx) bool {
	key, next := keyOf(tx, p.Group), p
	oldest := p.At.Add(-time.Duration(p.Settings.History) * time.Second)
	for _, earlier := range points.Scan(tx, profile.Range{Prefix: key, Beyond: key.Then(uint64(p.Sequence)), Reverse: true}) {
		if p.Settings.History == 0 || next.At.Before(oldest) {
			break
		}
		if earlier.Settings.History > 0 && earlier.Sequence+1 < next.Sequence {
			return true
		}
		if earlier.Moved { // a newcomer cannot see further back
			return earlier.Settings.History > 0 && !earlier.At.Before(oldest)
		}
		next = earlier
	}
	return false
}

// Past says what held at any sequence of a group's chain.
type Past struct {
	points []Point
	// changes lists, for each account, the indexes of the points that changed its role.
	changes map[protocol.AccountID][]int
}

// ReadPast reads all of a group's points.
func ReadPast(tx *profile.Tx, id group.ID) Past {
	past := Past{changes: map[protocol.AccountID][]int{}}
	for _, p := range points.Scan(tx, profile.Range{Prefix: keyOf(tx, id)}) {
		for account := range p.Roles {
			past.changes[account] = append(past.changes[account], len(past.points))
		}
		past.points = append(past.points, p)
	}
	return past
}

// At returns the point in force for a message at a sequence, and its sender's role. That is empty if
// the account was no member, or no message can stand there.
func (past Past) At(sequence int64, sender protocol.AccountID) (Point, group.Role) {
	next, taken := slices.BinarySearchFunc(past.points, sequence, func(p Point, s int64) int { return cmp.Compare(p.Sequence, s) })
	changes := past.changes[sender]
	earlier, _ := slices.BinarySearch(changes, next)
	if taken || earlier == 0 {
		return Point{}, ""
	}
	return past.points[next-1], past.points[changes[earlier-1]].Roles[sender]
}

func exportPoint(_ *profile.Tx, _ profile.Key, p Point) (Point, bool) { return p, true }

func mergePoint(tx *profile.Tx, p Point) {
	if record, _ := records.Get(tx, keyOf(tx, p.Group)); p.Sequence < record.Next {
		p.put(tx)
	}
}
