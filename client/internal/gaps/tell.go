package gaps

import (
	"bytes"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// gather is how long marks are gathered for one index.
	gather = 30 * time.Second
	// unsettled is longer than a contact goes on using a list of devices without asking again. For
	// so long after a change of devices, gaps are likely, and marks are gathered for gatherBriefly.
	unsettled     = 15 * time.Minute
	gatherBriefly = 500 * time.Millisecond
)

// announcement is how far this device has told the others of its ledger.
type announcement struct {
	Through int64
	// Since is when more was first seen to be there.
	Since      time.Time `json:",omitzero"`
	HurryUntil time.Time `json:",omitzero"`
}

const announced = profile.Cell[announcement]("ledger_announced")

// Begin notes that a device is about to get all of the history so far, and needs only later marks.
func Begin(tx *profile.Tx, device protocol.DeviceID) {
	history.KeepLedger(tx, true)
	sibling{Device: device, Floor: history.LedgerHead(tx)}.save(tx)
}

// announce sends the ledger's new marks if they are due, and else returns when they are.
func (f *Filler) announce(tx *profile.Tx, hurry bool) (next time.Duration, _ error) {
	a, _ := announced.Get(tx)
	head, now, delay := history.LedgerHead(tx), f.Now(), gather
	if a.Through == head {
		return wake.Forever, nil
	}
	if now.Before(a.HurryUntil) {
		delay = gatherBriefly
	}
	if a.Since.IsZero() {
		a.Since = now
		announced.Put(tx, a)
	}
	if waited := now.Sub(a.Since); !hurry && 0 <= waited && waited < delay {
		return delay - waited, nil
	}
	news := stretch(tx, a.Through, a.Through)
	a.Through, a.Since = head, time.Time{} // whoever wants more than one batch asks for it
	announced.Put(tx, a)
	return wake.Forever, send(tx, f, typeIndex, news)
}

// stretch returns the index above after, without the marks up to floor.
func stretch(tx *profile.Tx, after, floor int64) index {
	head := history.LedgerHead(tx)
	i := index{After: min(after, head), Through: head, Head: head, Marks: []history.Mark{}}
	for number, mark := range history.Ledger(tx, max(after, floor)) {
		i.Marks = append(i.Marks, mark)
		if len(i.Marks) == batch {
			i.Through = number
			break
		}
	}
	return i
}

// onWanted queues the messages that are here, and then the index, which ends the answer.
func (f *Filler) onWanted(tx *profile.Tx, in inbox.Incoming, w wanted) error {
	if w.Device != f.DeviceID {
		return nil
	}
	var found []history.Message
	if w.All {
		f.Repeat(tx)
		if w.Since > 0 {
			found = writtenSince(tx, time.Unix(w.Since, 0))
		}
	}
	for _, id := range w.IDs {
		if m, ok := history.Get(tx, id); ok && m.Notice == "" {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b history.Message) int { return bytes.Compare(a.Place, b.Place) })
	lines, err := snapshot.Pages(tx, found)
	for i := 0; i < len(lines) && err == nil; i++ {
		err = send(tx, f, typePage, page{lines[i]})
	}
	answer := stretch(tx, w.After, siblingOf(tx, in.Envelope.FromDevice).Floor)
	answer.For = in.Envelope.FromDevice
	return protocol.First(err, send(tx, f, typeIndex, answer))
}
