package history

import (
	"bytes"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// tailSlot is where the user's messages to a hosted chat wait for their sequences, in the order
// written. It lies beyond every sequence.
const tailSlot = 1 << 62

func (c *Chat) tail() profile.Key { return profile.Number(c.Number, tailSlot) }

// lastPlace returns the last place that is taken ahead of end, or the chat's start.
func (c *Chat) lastPlace(tx *profile.Tx, end profile.Key) profile.Key {
	if last := messages.FirstKey(tx, profile.Range{Prefix: profile.Number(c.Number), Beyond: end, Reverse: true}); last != nil {
		return last
	}
	return profile.Number(c.Number, 0, 0)
}

func behind(place profile.Key) profile.Key { return place[:16].Then(place.Last() + 1) }

// endPlace returns the place behind all of a chat's entries but those that wait in its tail.
func (c *Chat) endPlace(tx *profile.Tx) profile.Key { return behind(c.lastPlace(tx, c.tail())) }

// unnumberedPlace returns where a hosted chat gets an entry that has no sequence.
func (c *Chat) unnumberedPlace(tx *profile.Tx, m Message) profile.Key {
	if m.Notice != "" {
		return c.endPlace(tx)
	}
	if last := c.lastPlace(tx, nil); bytes.HasPrefix(last, c.tail()) {
		return behind(last)
	}
	return c.tail().Then(1)
}

// settleTail lets what will never be sent take its place, once all that was written before it has.
func settleTail(tx *profile.Tx, id string) { release(tx, id, Canceled, Failed) }

// GiveUpPlaces lets also what the host has taken leave the end of the chat, as it may never be read
// back: it has expired, or the host has gone back in time.
func GiveUpPlaces(tx *profile.Tx, id string) {
	release(tx, id, Canceled, Failed, TargetAccepted)
}

func release(tx *profile.Tx, id string, states ...SendState) {
	chat, _ := GetChat(tx, id)
	for chat.Kind == Group || chat.Kind == Channel {
		place, m := messages.First(tx, profile.Range{Prefix: chat.tail()})
		if place == nil || !slices.Contains(states, m.State) {
			return
		}
		chat.move(tx, m.at(tx, place), chat.endPlace(tx))
	}
}

func (c *Chat) move(tx *profile.Tx, m Message, to profile.Key) {
	moved := m
	moved.Place = to
	c.replace(tx, m, moved)
}

// vacate moves a hosted chat's entries from a sequence on to just ahead of that, in their order,
// because their host has gone back in time and gives those sequences to others.
func vacate(tx *profile.Tx, id string, sequence int64) {
	chat, _ := GetChat(tx, id)
	from := hostedPlace(chat, sequence)
	to := chat.lastPlace(tx, from)
	for place, m := range messages.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number), Beyond: to}) {
		if bytes.HasPrefix(place, chat.tail()) {
			return
		}
		m, to = m.at(tx, place), behind(to)
		m.WireID = ""
		chat.move(tx, m, to)
	}
}
