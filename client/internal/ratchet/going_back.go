package ratchet

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// noteGoingBack deals with a box that shows that one of its two devices has gone back to an earlier copy.
// It reports whether it is this one, and that was not known.
func (r *Ratchet) noteGoingBack(tx *profile.Tx, p *peer, b box) (news bool) {
	p.Forked = p.Forked || b.Number > p.Received && b.Previous < p.Received
	if !b.Forked && b.Received <= p.Sent {
		return false
	}
	now := r.self.Now()
	notice := history.Message{
		ID: history.DeriveID(string(p.Account), "went back", now.Format("2006-01-02")), Chat: string(p.Account), Notice: history.NoticeGap, SentAt: now,
		Text: "Messages may be missing here: this device has gone back to an earlier copy of its profile.",
	}
	return history.Append(tx, notice, now)
}
