package history

import (
	"cmp"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// MaxPins is how many pinned messages a chat has at most. Of more, the latest count.
const MaxPins = 25

// Pin says whether a message is pinned. The highest revision wins, and in a tie the one that is on.
type Pin struct {
	On       bool `json:",omitzero"`
	Revision int64
}

// Beats reports whether p replaces other.
func (p Pin) Beats(other Pin) bool {
	return cmp.Or(cmp.Compare(p.Revision, other.Revision), one(p.On)-one(other.On)) > 0
}

// pins holds the IDs of pinned messages, by chat number, the pin's revision and blinded ID.
const pins = profile.Table[string]("message_pins")

func (m Message) pinKey(tx *profile.Tx, place profile.Key) profile.Key {
	return slices.Concat(place[:8], profile.Number(uint64(m.Pin.Revision)), tx.Blind(m.ID))
}

func indexPin(tx *profile.Tx, m Message, place profile.Key) {
	if m.Pin.On {
		pins.Put(tx, m.pinKey(tx, place), m.ID)
	}
}

func unindexPin(tx *profile.Tx, m Message) {
	if m.Pin.On {
		pins.Delete(tx, m.pinKey(tx, m.Place))
	}
}

// PinnedIDs returns the IDs of a chat's pinned messages, the latest pin first.
func PinnedIDs(tx *profile.Tx, chat Chat) (ids []string) {
	for _, id := range pins.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number), Reverse: true}) {
		ids = append(ids, id)
		if len(ids) == MaxPins {
			break
		}
	}
	return ids
}

// Pinned returns the messages of [PinnedIDs].
func Pinned(tx *profile.Tx, chat Chat) (list []Message) {
	for _, id := range PinnedIDs(tx, chat) {
		if m, ok := Get(tx, id); ok {
			list = append(list, m)
		}
	}
	return list
}

// IsPinned reports whether a message is among its chat's [Pinned].
func IsPinned(tx *profile.Tx, chat Chat, m Message) bool {
	return m.Pin.On && slices.Contains(PinnedIDs(tx, chat), m.ID)
}
