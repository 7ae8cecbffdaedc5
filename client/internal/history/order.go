package history

import (
	"bytes"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// In a direct chat, each arrival takes the next slot, and its godwit_seq is its place in the slot.
// One that was overtaken joins the slot of its successor from the same device, ahead of it.
//
// In a hosted chat, the slot is the host's sequence. A notice shares the last slot, behind it, and
// a queued message waits in [tailSlot].

// sequences maps chat number, blinded device and godwit_seq to a slot.
const sequences = profile.Table[uint64]("message_sequences")

// Append adds a message at the end of its chat, or where its godwit_seq puts it, and moves the chat
// to the top of the list. It reports false, and does nothing, if the ID is or was taken, or the chat
// is unknown.
func Append(tx *profile.Tx, m Message, now time.Time) bool {
	if Has(tx, m.ID) || gone(tx, m) {
		return false
	}
	chat, ok := arrive(tx, &m, now)
	if !ok {
		return false
	}
	var place profile.Key
	if chat.Kind == Direct {
		place = directPlace(tx, chat, m, chat.lastPlace(tx, nil)[:16].Last()+1)
	} else {
		place = chat.unnumberedPlace(tx, m)
	}
	chat.add(tx, m, free(tx, place), MessageAdded) // a slot is used again after a deletion
	return true
}

// arrive returns the chat of a new message, raised in the list, and starts the message's timer.
func arrive(tx *profile.Tx, m *Message, now time.Time) (Chat, bool) {
	chat, ok := GetChat(tx, m.Chat)
	if m.TTLRevision > 0 && chat.Kind != Group { // where it depends on the sender's role
		SetTimer(tx, m.Chat, Timer{m.TTL, m.TTLRevision}, Author{m.From, m.Name, m.Mine}, now)
		chat, ok = GetChat(tx, m.Chat)
	}
	if !ok {
		return chat, false
	}
	if m.Notice == "" && !m.Waiting {
		m.ExpiresAt = chat.Timer.expiry(*m, now)
	}
	if m.counts() && !chat.Prefs.Muted {
		chat.Prefs.Archived = false
	}
	if !m.Blocked {
		chat.raise(tx, now)
	}
	return chat, true
}

func directPlace(tx *profile.Tx, chat Chat, m Message, next uint64) profile.Key {
	place := profile.Number(chat.Number, next, uint64(m.Seq))
	if m.Seq == 0 {
		return place
	}
	device := deviceKey(tx, chat, m)
	key := device.Then(uint64(m.Seq))
	successor, slot := sequences.First(tx, profile.Range{Prefix: device, Beyond: key})
	// A number comes twice if the sender's profile was put back. Only what it has written since is in order with m.
	if used, twice := sequences.Get(tx, key); twice {
		old, _ := messages.Get(tx, profile.Number(chat.Number, used, uint64(m.Seq)))
		if successor == nil || !writtenSince(tx, profile.Number(chat.Number, slot, successor.Last()), old, m) {
			sequences.Clear(tx, device)
			successor = nil
		}
	} else if successor == nil && !followsArrival(tx, chat, m) { // later ones may have been merged in
		if earlier := inSequence(tx, chat, m, place); !bytes.Equal(earlier, place) {
			return earlier // unrecorded, so that the next looks for its place too
		}
	}
	if successor != nil {
		place = profile.Number(chat.Number, slot, uint64(m.Seq))
		if there, _ := messages.Get(tx, profile.Number(chat.Number, slot, successor.Last())); there.Device != m.Device { // it was passed on
			place = inSequence(tx, chat, m, justAfter(tx, profile.Number(chat.Number, slot, aboveSeq), 0))
		}
	}
	sequences.Put(tx, key, place[:16].Last())
	return place
}

// writtenSince reports whether the message at a place is later than old, and not earlier than m.
func writtenSince(tx *profile.Tx, place profile.Key, old, m Message) bool {
	there, _ := messages.Get(tx, place)
	return there.SentAt.After(old.SentAt) && !there.SentAt.Before(m.SentAt)
}

// Follows reports whether m is its device's first message in the chat, or the one before it is stored.
func Follows(tx *profile.Tx, m Message) bool {
	chat, _ := GetChat(tx, m.Chat)
	return m.Seq == 1 || sequences.Has(tx, deviceKey(tx, chat, m).Then(uint64(m.Seq-1)))
}

func deviceKey(tx *profile.Tx, chat Chat, m Message) profile.Key {
	return append(profile.Number(chat.Number), tx.Blind(string(m.Device))...)
}

// Insert puts a message where its host's sequence says, and moves the chat to the top of the list.
// If its ID is stored already, as the user's own message is, that entry is replaced and moved, and
// keeps its edits. It replaces a waiting entry at that sequence, and any other makes way.
func Insert(tx *profile.Tx, m Message, sequence int64, now time.Time) {
	if other, ok := AtSequence(tx, m.Chat, sequence); ok && other.Waiting {
		Delete(tx, other.ID)
	} else if ok && other.ID != m.ID {
		vacate(tx, m.Chat, sequence)
	}
	if old, stored := Get(tx, m.ID); stored {
		if chat, ok := GetChat(tx, m.Chat); ok {
			m.inherit(old)
			m.Place = hostedPlace(chat, sequence)
			chat.replace(tx, old, m)
			if old.Mine {
				settleTail(tx, m.Chat)
			}
		}
	} else if !gone(tx, m) {
		if chat, ok := arrive(tx, &m, now); ok {
			chat.add(tx, m, hostedPlace(chat, sequence), MessageAdded)
		}
	}
}

// Backfill is [Insert] for older history that was asked for. It is never unread, does not move the
// chat, is logged only as a change to the chat, and leaves a stored message alone.
func Backfill(tx *profile.Tx, m Message, sequence int64) {
	if chat, ok := GetChat(tx, m.Chat); ok && !Has(tx, m.ID) && !gone(tx, m) {
		m.Unread = false
		chat.add(tx, m, hostedPlace(chat, sequence), ChatChanged)
	}
}

// AtSequence returns the message that a hosted chat has at one of its host's sequences.
func AtSequence(tx *profile.Tx, id string, sequence int64) (Message, bool) {
	chat, _ := GetChat(tx, id)
	place := hostedPlace(chat, sequence)
	m, ok := messages.Get(tx, place)
	return m.at(tx, place), ok
}

func hostedPlace(chat Chat, sequence int64) profile.Key {
	return profile.Number(chat.Number, uint64(sequence)+1, 0)
}

// AddNotice appends a line from Godwit itself to a chat, if there is such a chat.
func AddNotice(tx *profile.Tx, chat string, kind Notice, text string, now time.Time) {
	Append(tx, Message{ID: NewID(), Chat: chat, Notice: kind, Text: text, SentAt: now}, now)
}

// AddQuietly appends a notice to a chat, unless its ID is or was taken. The chat does not move.
func AddQuietly(tx *profile.Tx, chat Chat, notice Message) {
	notice.Chat = chat.ID
	if !Has(tx, notice.ID) && !gone(tx, notice) {
		chat.add(tx, notice, chat.endPlace(tx), MessageAdded)
	}
}
