package groups

import (
	"cmp"
	"slices"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// A group that moves stays one record and one chat. Only its ID on the wire, its chain and its keys
// are the successor's, whose sequences are stored with its base added.
//
//	owner:   Moving → the successor exists → the old group is closed, or a Farewell is kept ┐
//	member:  a closing with a pointer is read, or a pointer is Offered and trusted ──────────┤
//	                                             Following → approved, and read to its end ←┘
//
// While Following, the user counts as a member, and the chain is the old one until the new can be read.

// Moves is the part of a [Record] that is about moving.
type Moves struct {
	// Successor is the group's present ID on the wire, and Base its base, if it has moved since it was first stored.
	Successor group.ID `json:",omitzero"`
	Base      int64    `json:",omitzero"`
	// Successors lists all that it has had.
	Successors []group.ID `json:",omitempty"`

	Moving    *Moving    `json:",omitzero"`
	Following *Following `json:",omitzero"`
	Farewell  *farewell  `json:",omitzero"`
	// Offered is a pointer that has yet to be judged. Asked is set once that is left to the user.
	Offered *group.Pointer `json:",omitzero"`
	Asked   bool           `json:",omitzero"`
	// Pointer is the latest that this device has signed.
	Pointer *group.Pointer `json:",omitzero"`
	// Expel holds those whom the user saw go, but whoever moved the group did not: true if they were banned.
	Expel map[protocol.AccountID]bool `json:",omitempty"`
}

// chatIDs leads from a successor's blinded ID to the ID of its record.
const chatIDs = profile.Table[group.ID]("group_successors")

var errMoved = fault.New(fault.Unreachable, "the group has just moved to another host").Try("try again in a moment")

// WireID returns what the group's present host calls it.
func (r Record) WireID() group.ID { return cmp.Or(r.Successor, r.ID) }

// ChatOf returns the ID under which a group is stored, given any that it has had on the wire since.
func ChatOf(tx *profile.Tx, wire group.ID) group.ID {
	id, _ := chatIDs.Get(tx, keyOf(tx, wire))
	return cmp.Or(id, wire)
}

// presentAs is [ChatOf], and reports false if the group has moved on from wire.
func presentAs(tx *profile.Tx, wire group.ID) (group.ID, bool) {
	id := ChatOf(tx, wire)
	return id, cmp.Or(Peek(tx, id).Successor, id) == wire
}

// chainAtHost returns the state from which the present host's timeline is read on.
func (g Group) chainAtHost() group.State {
	if g.Chain.ID != g.WireID() {
		return group.State{ID: g.WireID(), Host: g.Host.ID, Sequence: -1}
	}
	return g.Chain
}

// checkSuccessor refuses the first page of a successor whose creation does not agree with the pointer.
func (g Group) checkSuccessor(b batch) batch {
	if len(b.events) > 0 && g.Successor != "" && b.events[0].state.Base != g.Base {
		return batch{flaw: "it is not the group that this one was moved to"}
	}
	return b
}

// verdictAfterMove lets in the predecessor's members, and nobody else who uses their invite.
func (g Group) verdictAfterMove(p petition) Verdict {
	_, expelled := g.Expel[p.Account]
	switch {
	case g.Chain.Awaited[p.Account].Role != "" && !expelled:
		return LetIn
	case p.invite.RawMove != nil:
		return TurnDown
	}
	return AskUser
}

// partOfMove reports whether an operation only carries the group over, which one line has said already.
func (g Group) partOfMove(before group.State, step group.Step) bool {
	switch action := step.Action.(type) {
	case group.Create:
		return g.Chain.Base > 0
	case group.Close:
		return g.Offered != nil
	case group.Approval:
		return !slices.ContainsFunc(action.Members, func(m group.Enrolment) bool { return !g.Chain.Members[m.Account].Returned })
	case group.RoleUpdate:
		return before.Awaited[action.Account].Role == action.Role
	case group.Ban:
		return action.Settings().Moved
	case group.Unban:
		return action.Settings().Removal
	}
	return false
}
