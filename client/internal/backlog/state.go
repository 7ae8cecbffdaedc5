package backlog

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// newFor is how long after its approval a member counts as a newcomer.
const newFor = 30 * 24 * time.Hour

// state is what this device has under way in one group. No other device needs it.
type state struct {
	Group   group.ID
	Want    *want                       `json:",omitzero"`
	Duties  map[protocol.AccountID]duty `json:",omitempty"`
	Uploads []uploaded                  `json:",omitempty"`
	// CompleteFrom is the end of the last stretch that was missed in a move, and never given.
	CompleteFrom int64 `json:",omitzero"`
}

// arrival is the approval that began a membership, or carried it over a move.
type arrival struct {
	Sequence int64
	At       time.Time
	// First is set for one who has followed a move: the first sequence that was missed.
	First int64 `json:",omitzero"`
}

func (a arrival) returns() bool { return a.First > 0 }

func (a arrival) end() time.Time { return a.At.Add(newFor) }

// want is the history that the user awaits.
type want struct {
	arrival
	Approver protocol.AccountID
	// Passive is set if another of the account's devices does the asking.
	Passive bool `json:",omitzero"`
	// Taken is set once another of them has the history, and so will pass it on if the offers fail.
	Taken bool `json:",omitzero"`
	// Asked counts the account's requests, and AskAt is when this device makes the next.
	Asked  int `json:",omitzero"`
	AskAt  time.Time
	Offers []offered `json:",omitempty"`
}

func (w *want) due() time.Time {
	switch {
	case len(w.Offers) > 0:
		return time.Time{}
	case w.Passive || w.Asked >= maxRequests:
		return w.end()
	}
	return w.AskAt
}

// offered is an offer to the user, with no box but the user's.
type offered struct {
	From  protocol.AccountID
	Offer offer
}

// duty is what this device owes a newcomer.
type duty struct {
	arrival
	// Due is zero while nothing is owed.
	Due time.Time `json:",omitzero"`
	// Asked is set if it is owed for a request, which any member's offer answers.
	Asked bool `json:",omitzero"`
	Given int  `json:",omitzero"`
}

// uploaded is a bundle on the host. It is removed once nobody is left in For, and at Until at the latest.
type uploaded struct {
	Lease upload.Lease
	For   []protocol.AccountID `json:",omitempty"`
	Until time.Time
}

func (u uploaded) due() time.Time {
	if len(u.For) == 0 {
		return time.Time{}
	}
	return u.Until
}

const states = profile.Table[state]("group_backlogs") // by blinded group

func stateOf(tx *profile.Tx, id group.ID) state {
	s, _ := states.Get(tx, tx.Blind(string(id)))
	s.Group = id
	if s.Duties == nil {
		s.Duties = map[protocol.AccountID]duty{}
	}
	return s
}

func (s state) json() []byte {
	data, _ := json.Marshal(s, json.Deterministic(true)) // what cannot be written fails when it is stored
	return data
}

// change runs fn on a group's state. If that has changed it, it stores it and wakes the worker.
func (b *Backlog) change(tx *profile.Tx, id group.ID, fn func(*state)) {
	s := stateOf(tx, id)
	was := s.json()
	fn(&s)
	switch key := tx.Blind(string(id)); {
	case bytes.Equal(was, s.json()):
		return
	case s.Want == nil && len(s.Duties)+len(s.Uploads) == 0 && s.CompleteFrom == 0:
		states.Delete(tx, key)
	default:
		states.Put(tx, key, s)
	}
	tx.OnCommit(b.changed.Fire)
}

// update is change in a transaction of its own.
func (b *Backlog) update(id group.ID, fn func(*profile.Tx, *state) error) error {
	return b.Store.Update(func(tx *profile.Tx) (err error) {
		b.change(tx, id, func(s *state) { err = fn(tx, s) })
		return err
	})
}

// release notes that an account needs neither a bundle from this device, nor those that it has uploaded.
func (s *state) release(account protocol.AccountID) {
	for i, u := range s.Uploads {
		s.Uploads[i].For = slices.DeleteFunc(u.For, func(other protocol.AccountID) bool { return other == account })
	}
	if !s.Duties[account].returns() { // where another of its devices may have asked
		s.settle(account)
	}
}

// settle ends what is owed to an account. The count of what it was given stays.
func (s *state) settle(account protocol.AccountID) {
	if d := s.Duties[account]; d.Given > 0 {
		s.Duties[account] = duty{arrival: d.arrival, Given: d.Given}
	} else {
		delete(s.Duties, account)
	}
}

// dropMoot drops what concerns a membership that has ended, or is no longer new.
func (b *Backlog) dropMoot(tx *profile.Tx, s *state) {
	g, _ := groups.Get(tx, s.Group) // one that was erased has no members
	moot := func(account protocol.AccountID, a arrival) bool {
		return g.Membership != groups.Joined && g.Membership != groups.Pending || g.Chain.Members[account].Since != a.Sequence || !b.Now().Before(a.end())
	}
	if w := s.Want; w != nil && w.returns() && g.Following != nil { // it is carried over, however long that takes
		w.Offers = slices.DeleteFunc(w.Offers, func(offered) bool { return g.Chain.ID != g.WireID() })
	} else if w != nil && moot(b.Account, w.arrival) {
		b.endWant(tx, s, "")
	}
	maps.DeleteFunc(s.Duties, func(account protocol.AccountID, d duty) bool { return moot(account, d.arrival) })
}

// nextDue returns when the group next needs a visit.
func (b *Backlog) nextDue(tx *profile.Tx, s state, hurry bool) time.Time {
	times := []time.Time{b.Now().Add(newFor)}
	if s.Want != nil {
		times = append(times, s.Want.due(), s.Want.end())
	}
	for _, d := range s.Duties {
		times = append(times, d.dueAt(b.lacks(tx, s, d), hurry))
	}
	for _, u := range s.Uploads {
		times = append(times, u.due())
	}
	return slices.MinFunc(times, time.Time.Compare)
}
