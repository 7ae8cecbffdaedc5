package ratchet

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// renewedAt is when [RenewSessions] last ran.
const renewedAt = profile.Cell[time.Time]("ratchet_renewed")

// RenewSessions has the next message to each device start a new session. A later state of this
// profile may have used the keys that the old ones would give.
func RenewSessions(tx *profile.Tx, now time.Time) {
	renewedAt.Put(tx, now)
	for _, p := range peers.Scan(tx, profile.Range{}) {
		for i := range p.Sessions {
			p.Sessions[i].ReadOnly = true
		}
		p.save(tx)
	}
}

// mayBeReread reports whether a later state of this profile may have read a box, and answered on its session.
func mayBeReread(tx *profile.Tx, b box) bool {
	at, _ := renewedAt.Get(tx)
	return time.UnixMicro(b.Number).Before(at.Add(2 * protocol.ClockTolerance))
}

// noteGoingBack deals with a box that shows that one of its two devices has gone back to an earlier copy.
// It reports whether it is this one, and that was not known.
func (r *Ratchet) noteGoingBack(tx *profile.Tx, p *peer, b box) (news bool) {
	overtaken := slices.ContainsFunc(p.Leaps, func(s span) bool { return s.After < b.Number && b.Number < s.Through })
	if b.PreKey && b.Number > p.Received && !slices.ContainsFunc(p.Sessions, func(s stored) bool { return s.ID == b.Session }) {
		p.Leaps = append([]span{{b.Previous, b.Number}}, p.Leaps[:min(len(p.Leaps), 3)]...)
	}
	overlaps := slices.ContainsFunc(p.Missing, func(s span) bool { return b.Previous < s.After && s.After < b.Number && b.Number <= s.Through })
	if overtaken || overlaps || b.Number > p.Received && b.Previous < p.Received {
		p.Forked, p.ForkTold = true, 0
	} else if p.ForkTold > 0 && b.Received >= p.ForkTold {
		p.Forked, p.ForkTold = false, 0
	}
	if !b.Forked && b.Received <= p.Sent {
		return false
	}
	now := r.self.Now()
	notice := history.Message{
		ID: history.DeriveID(string(p.Account), "went back", now.Format(time.DateOnly)), Chat: string(p.Account), Notice: history.NoticeGap, SentAt: now,
		Text: "Messages may be missing here: this device has gone back to an earlier copy of its profile.",
	}
	return history.Append(tx, notice, now)
}

// forgotten deals with a stranger's box that speaks of this device's messages: the profile may have
// gone back to before they met. The list on the relay may have them. If not, the user is told, once a day.
func (r *Ratchet) forgotten(tx *profile.Tx, in inbox.Incoming, b box, refusal error) (commit func(), _ error) {
	now := r.self.Now()
	id := history.DeriveID(string(r.self.Account), "forgotten", now.Format(time.DateOnly))
	switch {
	case b.Received == 0 || history.Has(tx, id):
		return nil, refusal
	case !in.LookedUp:
		return nil, inbox.Lookup(r.courier.RecallContacts)
	}
	return func() {
		history.Append(tx, history.Message{
			ID: id, Chat: string(r.self.Account), Notice: history.NoticeGap, SentAt: now,
			Text: "Messages may be missing: " + in.Envelope.From.Short() + " has written as a contact, and this profile does not know them. " +
				"If you have put back an older copy of it, give your newer contacts a new invite.",
		}, now)
	}, refusal
}
