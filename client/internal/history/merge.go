package history

import (
	"bytes"
	"iter"
	"slices"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// Exported is a message on its way to another profile of the same account.
type Exported struct {
	Message Message
	// Slot and Within are its place in a hosted chat, which all profiles agree on.
	Slot   uint64 `json:",omitzero"`
	Within uint64 `json:",omitzero"`
	Unread bool   `json:",omitzero"`
}

// Export prepares a message of the chat for [Merge].
func (c Chat) Export(m Message) Exported {
	if c.Kind == Direct {
		return Exported{Message: m, Unread: m.Unread}
	}
	return Exported{m, m.Place[:16].Last(), m.Place.Last(), m.Unread}
}

// AllChats yields the chats after a key, in an order that activity does not change.
func AllChats(tx *profile.Tx, after profile.Key) iter.Seq2[profile.Key, Chat] {
	return chats.Scan(tx, profile.Range{Beyond: after})
}

// AllMessages yields the messages after a place: chat by chat, each oldest first.
func AllMessages(tx *profile.Tx, after profile.Key) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for place, m := range messages.Scan(tx, profile.Range{Beyond: after}) {
			if !yield(m.at(tx, place)) {
				return
			}
		}
	}
}

// CountMessages counts the entries of all chats.
func CountMessages(tx *profile.Tx) int { return messages.Len(tx) }

// MergeChat takes a chat's summary from another profile, or only its later settings if the chat has
// messages here. Its counts stay this profile's, and so does its look if it has one. It reports
// whether the chat is new.
func MergeChat(tx *profile.Tx, theirs Chat) bool {
	theirs.Timer, theirs.Agreed = theirs.AgreedTimer(), nil
	ours, known := GetChat(tx, theirs.ID)
	if !known {
		PutChat(tx, theirs.ID, theirs.Kind, theirs.Look, theirs.ActiveAt)
		ours, _ = GetChat(tx, theirs.ID)
	} else if len(Page(tx, ours, nil, false, 1)) > 0 {
		MergePrefs(tx, theirs.ID, theirs.Prefs)
		if theirs.Timer.Revision > ours.Timer.Revision {
			ours, _ = GetChat(tx, theirs.ID)
			ours.Timer, ours.Agreed, ours.TimerSince = theirs.Timer, nil, theirs.TimerSince
			ours.save(tx)
		}
		return false
	}
	theirs.Kind, theirs.Look, theirs.Number, theirs.Activity = ours.Kind, ours.Look, ours.Number, ours.Activity
	theirs.Unread, theirs.Mentions, theirs.Sent = 0, 0, ours.Sent
	prefs := theirs.Prefs
	theirs.Prefs = ours.Prefs
	if ours.Timer.Revision > theirs.Timer.Revision {
		theirs.Timer, theirs.Agreed, theirs.TimerSince = ours.Timer, ours.Agreed, ours.TimerSince
	}
	theirs.save(tx)
	MergePrefs(tx, theirs.ID, prefs)
	return !known
}

// SortChats puts the list in order of activity, which merging has not kept to.
func SortChats(tx *profile.Tx) {
	list := slices.Collect(Chats(tx))
	slices.Reverse(list)
	byActivity := func(a, b Chat) int { return a.ActiveAt.Compare(b.ActiveAt) }
	if slices.IsSortedFunc(list, byActivity) {
		return
	}
	slices.SortStableFunc(list, byActivity)
	for _, chat := range list {
		chat.raise(tx, chat.ActiveAt)
		chat.save(tx)
	}
	Log(tx, Change{Type: ChatChanged, Chat: list[len(list)-1].ID})
}

// Source is where merged messages come from.
type Source string

// The sources.
const (
	FromBackup Source = ""
	// FromDevice is the history of another device, which goes on telling what it reads.
	FromDevice Source = "device"
	// PassedOn is what this device has asked such a device for.
	PassedOn Source = "passed_on"
)

// Merge adds those of a run of a chat's messages that are neither stored nor deleted, and returns
// them. after is the ID of the message before the run. A message is unread only if neither profile
// has read it, nor, for a backup, a later one. What is passed on is news, and
// brings its edits; of the rest, only a change to the chat is logged.
func Merge(tx *profile.Tx, id, after string, run []Exported, source Source) (added []Message) {
	chat, ok := GetChat(tx, id)
	if !ok {
		return nil
	}
	g := merger{tx: tx, chat: &chat, at: profile.Number(chat.Number, 0, 0)}
	g.pass(after)
	var changed bool
	var edited []Message
	for _, exported := range run {
		m := exported.Message
		m.Chat, m.Unread = id, exported.Unread
		if place, stored := g.pass(m.ID); stored {
			changed = !m.Unread && chat.recount(tx, place, false, false) || changed
			if source == PassedOn && m.version() > 0 {
				edited = append(edited, m)
			}
			continue
		}
		if gone(tx, m) {
			continue
		}
		if chat.Kind == Direct {
			m.Place = g.directPlace(m)
		} else {
			m.Place = free(g.tx, profile.Number(chat.Number, exported.Slot, exported.Within))
		}
		if chat.Kind == Direct && source == PassedOn && m.Seq > 0 {
			m.Place, g.last = inSequence(tx, chat, m, m.Place), false
			sequences.Put(tx, deviceKey(tx, chat, m).Then(uint64(m.Seq)), m.Place[:16].Last())
		} else if chat.Kind == Direct && overtakenBefore(tx, chat, m) {
			m.Place, g.last = inSequence(tx, chat, m, m.Place), false
		}
		m.Unread = m.counts() && (source != FromBackup || !g.readBeyond(m.Place))
		m = chat.put(tx, m, m.Place)
		switch source {
		case PassedOn:
			chat.passedOn(tx, m)
		case FromBackup:
			enterMessage(tx, nil, m)
		}
		added = append(added, m)
	}
	if changed || len(added) > 0 {
		chat.save(tx)
		Log(tx, Change{Type: ChatChanged, Chat: id, Merged: len(added) > 0 && source != PassedOn})
	}
	for _, m := range edited {
		ApplyEdits(tx, id, m.ID, m.edits())
	}
	settleTail(tx, id)
	return added
}

func (c *Chat) passedOn(tx *profile.Tx, m Message) {
	if m.SentAt.After(c.ActiveAt) && !m.Blocked {
		c.raise(tx, m.SentAt)
	}
	enterMessage(tx, nil, m)
	Log(tx, Change{Type: MessageAdded, Chat: c.ID, Message: m.ID})
	announceReply(tx, m, m.Place)
}

// merger finds places for one run of messages.
type merger struct {
	tx   *profile.Tx
	chat *Chat
	// at is the place that the run has reached. It only goes forward, so the run keeps its order.
	at profile.Key
	// last is set once nothing is stored beyond that, which spares looking there for each message.
	last bool
}

// pass moves on to a message, if that is stored in this chat.
func (g *merger) pass(id string) (place profile.Key, stored bool) {
	place, stored = places.Get(g.tx, g.tx.Blind(id))
	if stored && bytes.HasPrefix(place, g.at[:8]) && bytes.Compare(place, g.at) > 0 {
		g.at = place
	}
	return place, stored
}

func (g *merger) following(place profile.Key) iter.Seq2[profile.Key, Message] {
	return messages.Scan(g.tx, profile.Range{Prefix: profile.Number(g.chat.Number), Beyond: place})
}

// directPlace returns a place after the run so far, and after what was written earlier than m.
//
// It is in the slot of the message before, or in slot 0, and above every godwit_seq. There it is
// spread out by time, which leaves room for what a later merge brings.
func (g *merger) directPlace(m Message) profile.Key {
	const secondBits = 28
	written := m.SentAt.Truncate(time.Second)
	if !g.last {
		g.last = true
		for place, stored := range g.following(g.at) {
			g.last = stored.SentAt.Before(written)
			if !g.last {
				break
			}
			g.at = place
		}
	}
	second := uint64(min(max(written.Unix(), 0), 1<<34))
	g.at = g.at[:16].Then(max(g.at.Last()+room, aboveSeq|second<<secondBits))
	if !g.last && messages.Has(g.tx, g.at) {
		g.at = justAfter(g.tx, g.at, 0)
	}
	return g.at
}

// readBeyond reports whether the next message from somebody else after a place has been read.
func (g *merger) readBeyond(place profile.Key) bool {
	const lookAhead = 32
	var seen int
	for next, m := range g.following(place) {
		m.Unread = true
		if m.counts() {
			return !unread.Has(g.tx, next)
		}
		seen++
		if seen == lookAhead {
			break
		}
	}
	return false
}
