package groups

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol/group"
)

// noteSkip says so if the timeline goes on at a later sequence than the next, after a long absence.
func (u *update) noteSkip(sequence int64) {
	if u.Lapsed && sequence > u.Next {
		history.AddNotice(u.tx, u.chat, history.NoticeGap, "Messages may be missing here: the host keeps them for less time than this device was away.", u.now)
		u.Lapsed = false
	}
}

// stretch is the sequences from First up to, and not including, End.
type stretch struct{ First, End int64 }

// noteUnserved notes what a host skips before a new group's first reading: it serves a device only from
// its first request on. Only a host that gives its head is known to leave no other gaps.
func (u *update) noteUnserved(sequence, head int64) {
	if _, in := u.Chain.Members[u.me]; in && u.Membership == Pending && head > 0 && sequence > u.Next && !group.Leapt(sequence-u.Chain.Base) {
		u.Unserved = &stretch{u.Next, sequence}
	}
}

// giveUpUnserved says so if no other device has supplied any of that.
func (u *update) giveUpUnserved() {
	if u.Unserved == nil {
		return
	}
	skipped := *u.Unserved
	u.Unserved = nil
	for sequence := skipped.First; sequence < min(skipped.End, skipped.First+pageSize); sequence++ {
		if _, here := history.AtSequence(u.tx, u.chat, sequence); here {
			return
		}
	}
	history.AddNotice(u.tx, u.chat, history.NoticeGap, "Messages may be missing here: they were written before this device came to the group.", u.now)
}
