package history

import (
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// AgreedTimer returns the chat's timer, without a change of the user's that its group has yet to take.
func (c Chat) AgreedTimer() Timer {
	if c.Agreed != nil {
		return *c.Agreed
	}
	return c.Timer
}

// ProposeTimer shows the user's change of a group's timer, until [AgreeTimer] or [RevertTimer] decides.
func ProposeTimer(tx *profile.Tx, id string, t Timer, now time.Time) {
	if chat, ok := GetChat(tx, id); ok {
		chat.Agreed = new(chat.AgreedTimer())
		chat.showTimer(tx, t, Author{Mine: true}, now)
	}
}

// AgreeTimer is [SetTimer] for what an administrator has said at a sequence of a group's timeline.
func AgreeTimer(tx *profile.Tx, id string, t Timer, by Author, sequence int64, now time.Time) {
	SetTimer(tx, id, t, by, now)
	if chat, ok := GetChat(tx, id); ok && chat.TimerSince == 0 && chat.AgreedTimer() == t {
		chat.TimerSince = sequence
		chat.save(tx)
	}
}

// RevertTimer takes back a proposal, unless another timer has replaced it.
func RevertTimer(tx *profile.Tx, id string, proposed Timer) {
	if chat, _ := GetChat(tx, id); chat.Agreed != nil && chat.Timer == proposed {
		chat.Timer, chat.Agreed = *chat.Agreed, nil
		chat.save(tx)
		Log(tx, Change{Type: ChatChanged, Chat: id})
	}
}

// HoldToTimer keeps a group's message from outliving the timer that held at its sequence, whatever it says of itself.
func HoldToTimer(tx *profile.Tx, chatID, id string, sequence int64, now time.Time) {
	chat, _ := GetChat(tx, chatID)
	t := chat.AgreedTimer()
	if t.Seconds == 0 {
		return
	}
	m, stored := Get(tx, id)
	held := chat.TimerSince > 0 && sequence > chat.TimerSince || m.TTLRevision >= t.Revision
	latest := now.Add(time.Duration(t.Seconds) * time.Second)
	if stored && held && (m.ExpiresAt.IsZero() || m.ExpiresAt.After(latest)) {
		m.TTL, m.TTLRevision, m.ExpiresAt = t.Seconds, t.Revision, latest
		Update(tx, m)
	}
}
