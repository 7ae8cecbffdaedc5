package history

import (
	"cmp"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The bounds of a timer that is on.
const (
	MinTimer = 5 * time.Second
	MaxTimer = 365 * 24 * time.Hour
)

// Timer says how long a chat's new messages are kept: Seconds, or for ever if that is 0.
type Timer struct {
	Seconds int64 `json:",omitzero"`
	// Revision is in milliseconds of its author's clock. The highest wins.
	Revision int64
}

// Author is who did something in a chat. Name is empty in a direct one.
type Author struct {
	Account protocol.AccountID `json:",omitzero"`
	Name    string
	Mine    bool
}

// expiries holds message IDs by the millisecond of their expiry and their blinded ID.
const expiries = profile.Table[string]("message_expiries")

func (m Message) expiryKey(tx *profile.Tx) profile.Key {
	return append(profile.Number(uint64(m.ExpiresAt.UnixMilli())), tx.Blind(m.ID)...)
}

// Valid reports whether the timer is off or within the bounds.
func (t Timer) Valid() bool {
	return t.Seconds == 0 || int64(MinTimer/time.Second) <= t.Seconds && t.Seconds <= int64(MaxTimer/time.Second)
}

// expiry returns when a message that arrives now disappears: by the timer that it was sent under,
// or by the chat's if its sender's client says nothing of timers.
func (t Timer) expiry(m Message, now time.Time) time.Time {
	if own := (Timer{m.TTL, m.TTLRevision}); (own.Revision > 0 || m.LocalID != "") && own.Valid() {
		t = own
	}
	if t.Seconds == 0 {
		return time.Time{}
	}
	return now.Add(time.Duration(t.Seconds) * time.Second)
}

// earlyTimers are those that another device has set in a chat which this one had dropped as empty.
const earlyTimers = profile.Table[earlyTimer]("early_timers") // by blinded chat

type earlyTimer struct {
	Timer Timer
	By    Author
}

// takeEarlyTimer is for a chat that has just been created.
func takeEarlyTimer(tx *profile.Tx, id string, now time.Time) {
	if early, ok := earlyTimers.Get(tx, tx.Blind(id)); ok {
		earlyTimers.Delete(tx, tx.Blind(id))
		SetTimer(tx, id, early.Timer, early.By, now)
	}
}

// SetTimer makes t a chat's timer if it is the latest and [Plausible], and says so in the chat.
func SetTimer(tx *profile.Tx, id string, t Timer, by Author, now time.Time) {
	chat, ok := GetChat(tx, id)
	if !ok {
		if early, _ := earlyTimers.Get(tx, tx.Blind(id)); t.Revision > early.Timer.Revision {
			earlyTimers.Put(tx, tx.Blind(id), earlyTimer{t, by})
		}
		return
	}
	if chat.Kind == Channel || !t.Valid() || !Plausible(t.Revision, now) || !t.beats(chat.AgreedTimer()) {
		return
	}
	enter(tx, Mark{Chat: id, Timer: new(markTimer(t))})
	chat.Agreed, chat.TimerSince = nil, 0
	if chat.Timer.beats(t) { // the user's change is still on its way
		chat.Agreed, t = new(t), chat.Timer
	}
	chat.showTimer(tx, t, by, now)
}

// Plausible reports whether a revision is at most a day ahead. Nobody could replace a later one.
func Plausible(revision int64, now time.Time) bool {
	return revision <= now.Add(24*time.Hour).UnixMilli()
}

func (t Timer) beats(other Timer) bool {
	return cmp.Or(cmp.Compare(t.Revision, other.Revision), cmp.Compare(t.Seconds, other.Seconds)) > 0
}

// showTimer saves the chat with a timer, and says so there if that is a change.
func (c *Chat) showTimer(tx *profile.Tx, t Timer, by Author, now time.Time) {
	old := c.Timer
	c.Timer = t
	c.save(tx)
	if t.Seconds == old.Seconds {
		return
	}
	Log(tx, Change{Type: ChatChanged, Chat: c.ID})
	who, what := cmp.Or(by.Name, by.Account.Short()), " turned off disappearing messages"
	if by.Mine {
		who = "You"
	} else if c.Kind == Direct && by.Account != "" {
		who = c.Name
	}
	if t.Seconds > 0 {
		what = " set new messages to disappear after " + Spell(t.Seconds)
	}
	AddNotice(tx, c.ID, NoticeEvent, who+what, now)
}

// Spell writes a time in the largest unit that divides it.
func Spell(seconds int64) string {
	count, name := seconds, "second"
	for _, unit := range []struct {
		seconds int64
		name    string
	}{{60, "minute"}, {3600, "hour"}, {86400, "day"}, {7 * 86400, "week"}} {
		if seconds%unit.seconds == 0 {
			count, name = seconds/unit.seconds, unit.name
		}
	}
	if count != 1 {
		name += "s"
	}
	return fmt.Sprint(count, " ", name)
}

// NextExpiry returns the message that disappears first, and when. The time is zero if there is none.
func NextExpiry(tx *profile.Tx) (id string, at time.Time) {
	if key, id := expiries.First(tx, profile.Range{}); key != nil {
		return id, time.UnixMilli(int64(key[:8].Last()))
	}
	return "", time.Time{}
}

// Expire erases the message that [NextExpiry] names. If it is not to go yet, its time starts anew.
func Expire(tx *profile.Tx, postpone bool, now time.Time) {
	key, id := expiries.First(tx, profile.Range{})
	expiries.Delete(tx, key)
	if m, ok := Get(tx, id); ok && postpone {
		m.ExpiresAt = now.Add(max(time.Duration(m.TTL)*time.Second, MinTimer))
		Update(tx, m)
	} else if ok {
		erase(tx, m.Chat, id, expired)
	}
}
