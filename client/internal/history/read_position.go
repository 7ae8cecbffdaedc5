package history

import (
	"bytes"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// maxRecent keeps a [Reading] within the size of a value that devices share.
const maxRecent = 16

// Reading is what one device has read of a chat, as the account's other devices are told. They may
// show the latest messages in another order, or have some that this one has yet to get, so those are
// named one by one.
type Reading struct {
	// Through is the ID of a message that has been read with all before it.
	Through string `json:"through,omitzero"`
	// Recent holds the IDs of the messages that were read last. Through is amid them, so that it
	// stands for the same messages where its neighbours are in another order.
	Recent []string `json:"recent"`
}

// With returns r with what [MarkRead] would mark, and whether there is any. Unlike a notice or a
// queued message, that is what the account's other devices get too.
func (r Reading) With(tx *profile.Tx, through Message) (Reading, bool) {
	chat, _ := GetChat(tx, through.Chat)
	var newest []string
	for place := range unread.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number), Beyond: through.Place.Then(0), Reverse: true}) {
		m, _ := messages.Get(tx, place)
		newest = append(newest, m.ID)
		if len(newest) > maxRecent {
			break
		}
	}
	slices.Reverse(newest)
	r.Recent = slices.Concat(r.Recent, newest)
	if n := len(r.Recent); n > maxRecent {
		furthest, _ := places.Get(tx, tx.Blind(r.Through))
		for _, id := range r.Recent[:n-maxRecent/2] {
			if place, _ := places.Get(tx, tx.Blind(id)); bytes.Compare(place, furthest) > 0 {
				r.Through, furthest = id, place
			}
		}
		r.Recent = r.Recent[n-maxRecent:]
	}
	return r, len(newest) > 0
}

// Apply marks here what another device has read, and reports whether all of it has arrived.
func (r Reading) Apply(tx *profile.Tx) (done bool) {
	done = true
	find := func(id string) (Message, bool) {
		m, stored := Get(tx, id)
		done = done && (stored && !m.Waiting || Erased(tx, id) != nil)
		return m, stored && !m.Waiting
	}
	if r.Through != "" {
		if m, ok := find(r.Through); ok {
			MarkRead(tx, m)
		}
	}
	for _, id := range r.Recent {
		m, ok := find(id)
		if !ok || !m.Unread {
			continue
		}
		chat, _ := GetChat(tx, m.Chat)
		chat.recount(tx, m.Place, false, false)
		chat.save(tx)
		Log(tx, Change{Type: ChatChanged, Chat: chat.ID})
	}
	return done
}
