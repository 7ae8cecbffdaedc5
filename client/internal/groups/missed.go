package groups

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// MayHaveMissed reports whether anything may have been said from the sequence first up to end, which is
// an operation's since the last move. The chain alone decides, so all members agree.
func (g Group) MayHaveMissed(tx *profile.Tx, first, end int64) bool {
	if first <= g.Chain.ReadThrough {
		return true
	}
	key, next := keyOf(tx, g.ID), max(first, g.Chain.Base)
	for next < end && points.Has(tx, key.Then(uint64(next))) {
		next++
	}
	return next < end
}

// addMissed stores a message that was written while the user was on the way to a successor, as if the host had served it.
func addMissed(u *update, e Earlier) {
	_, taken := history.AtSequence(u.tx, u.chat, e.Sequence)
	s := sealed{Sender: group.Sender{Account: e.From}, Sequence: e.Sequence, Standing: e.Standing}
	if taken || history.Has(u.tx, e.ID) || e.LocalID != "" && !u.firstSight(s, e.LocalID) {
		return
	}
	m := introduce(u, e)
	m.Unread, m.Blocked = true, contacts.Get(u.tx, m.From).Blocked
	if said := mention.Decode(e.Addressed); m.Mine {
		m.Mentions = said
	} else {
		m.Mention = u.mentioned(m.Text, m.From, said)
	}
	if m.PassedOnBy != nil { // so that nobody's word sets the timer
		s.Role = group.RoleMember
	}
	insertTimed(u, s, m)
	m, stored := history.Get(u.tx, m.ID)
	if !stored {
		return
	}
	if sooner(e.Until, m.ExpiresAt) {
		m.ExpiresAt = e.Until
		history.Update(u.tx, m)
	}
	releaseReplies(u, e.Sequence, m.ID)
	if !m.Mine && !contacts.Get(u.tx, m.From).Blocked {
		u.m.Inbox.Arrived(u.tx)
	}
}

// sooner compares times at which the zero value means never.
func sooner(a, b time.Time) bool { return !a.IsZero() && (b.IsZero() || a.Before(b)) }
