package history

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// FirstSince returns a chat's first entry from a time on. It bisects the places, bit by bit, so its
// cost does not grow with the chat. Times are their senders' word, so each step goes by the majority
// of a few neighbours, which one wrong clock does not mislead.
func FirstSince(tx *profile.Tx, chat Chat, since time.Time) (Message, bool) {
	const neighbours = 5
	late := func(m Message) bool { return !m.SentAt.Before(since) }
	var found [2]uint64 // the last slot and place within it that mostly earlier entries follow
	var beyond profile.Key
	for part := range found {
		for bit := uint64(1) << 63; bit > 0; bit >>= 1 {
			probe := found
			probe[part] |= bit
			place := profile.Number(chat.Number, probe[0], probe[1])
			if early := slices.DeleteFunc(Page(tx, chat, place, true, neighbours), late); len(early) > neighbours/2 {
				found, beyond = probe, place
			}
		}
	}
	page := Page(tx, chat, beyond, true, neighbours+2)
	if i := slices.IndexFunc(page, late); i >= 0 {
		return page[i], true
	}
	return Message{}, false
}
