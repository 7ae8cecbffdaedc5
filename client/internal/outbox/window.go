package outbox

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// MaxWindow is the most entries that a carrier is given at once.
	MaxWindow = 64
	// windowBytes ends a window: no entry joins one whose requests are this long. So a slow link still sees
	// progress, and the largest request on top of it fits a frame.
	windowBytes = 128 << 10
	// sealedOverhead is about what sealing adds to a short text.
	sealedOverhead = 2 << 10
)

// window returns up to limit of a chat's first unsent entries, which may go in one call. behind reports
// whether they would overtake an earlier one that a relay without lanes has not delivered yet.
func (o *Outbox) window(tx *profile.Tx, chat string, limit int) (window []Entry, behind bool) {
	first, found := head(tx, unsent, chat)
	if !found {
		return nil, false
	}
	window = []Entry{first}
	ahead, ok := head(tx, accepted, chat)
	behind = ok && !ahead.Attempt.InOrder && ahead.Number < first.Number && first.State == Queued && ahead.Attempt.Relay.ID == o.home.HomeID()
	if behind || first.Purpose != "" {
		return window, behind
	}
	rest := profile.Range{Prefix: tx.Blind(chat), Beyond: first.laneKey(tx)}
	// If the first has come back from the relay, those that were accepted after it may come back too.
	returning, _ := accepted.First(tx, rest)
	size := 0
	for key, id := range unsent.Scan(tx, rest) {
		if len(window) == 1 {
			size, _ = weigh(tx, first)
		}
		if len(window) >= limit || size >= windowBytes || returning != nil && returning.Last() < key.Last() {
			break
		}
		e, _ := Get(tx, id)
		more, files := weigh(tx, e)
		if files || !e.goesWith(first) || expiry(e, o.now()).Kind != 0 {
			break
		}
		window, size = append(window, e), size+more
	}
	return window, false
}

// weigh returns about how long an entry's request is, and whether it may have to wait for an upload.
func weigh(tx *profile.Tx, e Entry) (size int, files bool) {
	if e.Attempt != nil {
		return len(e.Attempt.Request), false
	}
	m, _ := history.Get(tx, e.ID)
	return len(m.Text) + sealedOverhead, len(m.Attachments) > 0
}

func (e Entry) goesWith(first Entry) bool {
	return e.State == first.State && e.Kind == first.Kind && (e.State == Queued || e.Attempt.Relay.ID == first.Attempt.Relay.ID)
}

// nextLimit returns the limit that follows a call in which the relay took so many of those sent. Whatever
// is sealed in vain uses up keys, and a call that was too long for the link would be so again.
func nextLimit(limit, sent, taken int) int {
	if taken < sent {
		return max(taken, 1)
	}
	return min(2*limit, MaxWindow)
}
