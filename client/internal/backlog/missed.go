package backlog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/bundle"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// A member who follows a move is no newcomer. It is owed all that was said from the last sequence
// that it had read up to its approval, whatever the group's settings. Each device looks after itself.

const (
	// perMember gives the approver more time in a large group, where many come back at once.
	perMember = 100 * time.Millisecond
	// shortResort is how long a device that lacks some of it leaves a request to others.
	shortResort = time.Minute
	// smallBundle is the most that goes in the offer by choice, which spares each taker a download and a word.
	smallBundle = 32 << 10
)

const mayBeMissing = "Messages may be missing here: no member has passed on all that was said while this device was away."

// returnAt returns the approval of a member who has followed a move, and asks for everything from first on.
func returnAt(tx *profile.Tx, g *groups.Group, account protocol.AccountID, first int64) arrival {
	member := g.Chain.Members[account]
	point, _ := groups.PointAt(tx, g.ID, member.Since)
	return arrival{Sequence: member.Since, At: point.At, First: max(first, member.Began, 1)}
}

// onReturn notes what is owed or wanted for one of an approval's members, and reports whether that one follows a move.
func (b *Backlog) onReturn(tx *profile.Tx, s *state, op groups.Operation, e group.Enrolment) bool {
	g := op.Group
	readThrough, follows := e.ReadThrough()
	if e.Account == b.Account && g.Following != nil {
		readThrough, follows = g.Following.ReadThrough, true
	}
	if !follows || !g.Chain.Members[e.Account].Returned {
		return false
	}
	a := returnAt(tx, g, e.Account, readThrough+1)
	if e.Account != b.Account {
		if g.MayHaveMissed(tx, a.First, a.Sequence) {
			s.Duties[e.Account] = duty{arrival: a, Due: b.Now()}
		}
		return true
	}
	if w := s.Want; w != nil && w.returns() { // the group has moved again before that came
		a.First = min(a.First, w.First)
		b.endMissed(tx, s, true)
	}
	b.endWant(tx, s, "")
	if g.Following != nil && g.MayHaveMissed(tx, a.First, a.Sequence) {
		patience := approverTime + time.Duration(len(g.Chain.Members)+len(g.Chain.Awaited))*perMember
		s.Want = &want{arrival: a, Approver: op.Sender.Account, AskAt: a.At.Add(patience)}
	}
	return true
}

// lacksFrom reports whether this device is known to miss some of what was said from a sequence on.
func (b *Backlog) lacksFrom(tx *profile.Tx, s state, first int64) bool {
	return first < s.CompleteFrom || s.Want != nil && first < s.Want.Sequence || b.arriving(tx)
}

// packMissed makes one bundle for as many of the accounts as may see all of it.
func (b *Backlog) packMissed(tx *profile.Tx, g groups.Group, s state, accounts []protocol.AccountID) (next gift, err error) {
	slices.SortStableFunc(accounts, func(a, b protocol.AccountID) int { return cmp.Compare(s.Duties[a].First, s.Duties[b].First) })
	stretch := bundle.Stretch{First: s.Duties[accounts[0]].First}
	for i, account := range accounts {
		if i == 0 || g.Chain.Members[account].Began <= stretch.First && len(next.to) < maxSharing {
			next.to, stretch.End = append(next.to, account), max(stretch.End, s.Duties[account].Sequence)
		}
	}
	next.Packed, err = bundle.Pack(tx, g, bundle.Selection{Stretch: stretch, Missed: true})
	if err == nil {
		joinedSince := g.Chain.Members[b.Account].Start() > stretch.First
		next.first, next.lacks = stretch.First, joinedSince || next.Unread || b.lacksFrom(tx, s, stretch.First)
	}
	return next, err
}

// noteMissedTaken ends the wait, unless the offer has left something out that another member may have.
func (b *Backlog) noteMissedTaken(tx *profile.Tx, s *state, o offer) (err error) {
	w := s.Want
	if !o.covers(w.First) {
		w.Offers = w.Offers[1:]
		if w.Asked == 0 {
			w.AskAt = b.Now()
		}
		return nil
	}
	if o.Upload != "" {
		_, err = groups.Say(tx, b.Outbox, s.Group, "word about history", typeTaken, struct{}{})
	}
	b.endMissed(tx, s, !o.Cut)
	return err
}

// endMissed ends the wait. Only if something may be missing does the chat say anything.
func (b *Backlog) endMissed(tx *profile.Tx, s *state, complete bool) {
	if complete {
		history.Delete(tx, s.missingID())
	} else {
		s.sayMissing(tx)
		s.CompleteFrom = s.Want.Sequence
	}
	s.Want = nil
}

func (s *state) missingID() string {
	return history.DeriveID(string(s.Group), "missed", fmt.Sprint(s.Want.Sequence))
}

func (s *state) sayMissing(tx *profile.Tx) {
	notice := history.Message{ID: s.missingID(), Chat: string(s.Group), Notice: history.NoticeGap, Text: mayBeMissing, SentAt: s.Want.At}
	history.PutNoticeAfter(tx, notice, s.Want.Sequence)
}
