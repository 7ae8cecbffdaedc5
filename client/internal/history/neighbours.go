package history

import (
	"math"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// inSequence returns place, or else the nearest free one that keeps m between its device's earlier and
// later messages. It is for a message that another device has passed on, or that comes after one
// that was: two devices do not interleave a chat alike, so a place there is only a hint here.
func inSequence(tx *profile.Tx, chat Chat, m Message, place profile.Key) profile.Key {
	const reach = 64
	earlier := Page(tx, chat, place, false, reach)
	later := func(o Message) bool { return o.Device == m.Device && o.Seq > m.Seq }
	if i := slices.IndexFunc(earlier, later); i >= 0 {
		before := profile.Number(chat.Number, 0, 0)
		for _, o := range Page(tx, chat, earlier[i].Place, false, 1) {
			before = o.Place
		}
		return justAfter(tx, before, m.Seq)
	}
	for _, o := range slices.Backward(Page(tx, chat, place, true, reach)) {
		if o.Device == m.Device && o.Seq > 0 && o.Seq < m.Seq {
			return justAfter(tx, o.Place, m.Seq)
		}
	}
	return place
}

// overtakenBefore reports whether a later message from m's device has arrived, and lies ahead of m's place.
func overtakenBefore(tx *profile.Tx, chat Chat, m Message) bool {
	device := deviceKey(tx, chat, m)
	successor, slot := sequences.First(tx, profile.Range{Prefix: device, Beyond: device.Then(uint64(m.Seq))})
	return m.Seq > 0 && successor != nil && slot <= m.Place[:16].Last()
}

// followsArrival reports whether the message before m from its device has arrived by itself, in order.
func followsArrival(tx *profile.Tx, chat Chat, m Message) bool {
	slot, ok := sequences.Get(tx, deviceKey(tx, chat, m).Then(uint64(m.Seq-1)))
	return ok && messages.Has(tx, profile.Number(chat.Number, slot, uint64(m.Seq-1)))
}

const (
	// aboveSeq is where in a slot the merged messages start.
	aboveSeq = 1 << 63
	// room is left between them, for those that belong between them.
	room = 1 << 16
)

// justAfter returns a place between one and the next that is taken in its slot. Among messages that
// are placed by their godwit_seq, so is this one.
func justAfter(tx *profile.Tx, place profile.Key, seq int64) profile.Key {
	start, end := max(place.Last(), aboveSeq), uint64(math.MaxUint64)
	if next := messages.FirstKey(tx, profile.Range{Prefix: place[:16], Beyond: place}); next != nil {
		end = next.Last()
	}
	if end < aboveSeq {
		return free(tx, place[:16].Then(max(uint64(seq), place.Last())))
	}
	return free(tx, place[:16].Then(start+min((end-start)/2, room)))
}

// free returns the first place from place on, in its slot, that is not taken.
func free(tx *profile.Tx, place profile.Key) profile.Key {
	for messages.Has(tx, place) {
		place = place[:16].Then(place.Last() + 1)
	}
	return place
}
