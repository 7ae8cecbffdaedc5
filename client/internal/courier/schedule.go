package courier

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// A pointer is repeated after firstRepeat, and then at twice the pause, up to longestRepeat or
	// half of a mailbox's retention.
	firstRepeat, longestRepeat = 24 * time.Hour, 7 * 24 * time.Hour
	// A try that has failed is repeated likewise.
	firstRetry, longestRetry = 10 * time.Second, 6 * time.Hour
	// unheeded is the number of pointers after which the user hears that a member has not come.
	unheeded = 3
)

// schedule is when an absent member is written to.
type schedule struct {
	// Groups are the successors that it is about, and Reported those whose chats have named the member.
	Groups   []group.ID
	Reported []group.ID `json:",omitempty"`
	Due      time.Time
	// Sent counts the pointers that have gone out, and Failures the tries since the last.
	Sent, Failures int `json:",omitzero"`
	// Relays names the user's home and the member's at the last try.
	Relays string `json:",omitzero"`
	// PlainAt is when a message for people to read last went out.
	PlainAt time.Time `json:",omitzero"`
}

const schedules = profile.Table[schedule]("courier_schedules") // by blinded account

// about starts over if there is a move that the member has not been told of.
func (s schedule) about(successors []group.ID, first time.Time) schedule {
	if slices.ContainsFunc(successors, func(id group.ID) bool { return !slices.Contains(s.Groups, id) }) {
		return schedule{Groups: successors, Reported: s.Reported, Due: first}
	}
	return s
}

func (s schedule) sent(now time.Time, retention time.Duration) schedule {
	s.Due = now.Add(doubled(firstRepeat, s.Sent, min(longestRepeat, retention/2)))
	s.Sent, s.Failures = s.Sent+1, 0
	return s
}

func (s schedule) failed(now time.Time) schedule {
	s.Due = now.Add(doubled(firstRetry, s.Failures, longestRetry))
	s.Failures++
	return s
}

func doubled(first time.Duration, times int, most time.Duration) time.Duration {
	return min(first<<min(times, 12), most)
}
