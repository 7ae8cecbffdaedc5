package outbox

import (
	"cmp"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// Counts says how many entries are in each stage. Quiet ones are left out.
type Counts struct{ Unsent, Accepted, Failed int }

const (
	entries = profile.Table[Entry]("outbox") // by blinded ID
	// The next three map to entry IDs. A lane's keys are the blinded chat, a rank and the entry's number.
	unsent   = profile.Table[string]("outbox_unsent")
	accepted = profile.Table[string]("outbox_accepted")
	attempts = profile.Table[string]("outbox_attempts") // by blinded attempt ID
	// finished keeps the last entries that were not chat messages, whose outcome is stored nowhere else.
	finished = profile.Table[string]("outbox_finished")
	counts   = profile.Cell[Counts]("outbox_counts")

	keepFinished = 256
)

// Get returns an entry. A chat message has none once it is delivered or canceled.
func Get(tx *profile.Tx, id string) (Entry, bool) { return entries.Get(tx, tx.Blind(id)) }

// ByAttempt returns the unfinished entry whose present attempt has this ID.
func ByAttempt(tx *profile.Tx, attempt string) (Entry, bool) {
	if id, ok := attempts.Get(tx, tx.Blind(attempt)); ok {
		return Get(tx, id)
	}
	return Entry{}, false
}

// NextNumber returns the number that the next entry will have.
func NextNumber(tx *profile.Tx) uint64 { return entries.Counter(tx) + 1 }

// GetCounts returns the counts.
func GetCounts(tx *profile.Tx) Counts {
	c, _ := counts.Get(tx)
	return c
}

// List returns the unfinished and failed entries, oldest first, with the quiet ones.
func List(tx *profile.Tx) []Entry {
	var list []Entry
	for _, e := range entries.Scan(tx, profile.Range{}) {
		if !e.State.Final() || e.State == Failed {
			list = append(list, e)
		}
	}
	slices.SortFunc(list, func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) })
	return list
}

// Unsent returns a chat's entries that no relay is known to have, in the order in which they go.
func Unsent(tx *profile.Tx, chat string) []Entry {
	var list []Entry
	for _, id := range unsent.Scan(tx, profile.Range{Prefix: tx.Blind(chat)}) {
		if e, ok := Get(tx, id); ok {
			list = append(list, e)
		}
	}
	return list
}

// Shows reports whether something that is not quiet waits in a chat.
func Shows(tx *profile.Tx, chat string) bool {
	for _, lane := range []profile.Table[string]{unsent, accepted} {
		for _, id := range lane.Scan(tx, profile.Range{Prefix: tx.Blind(chat)}) {
			if e, ok := Get(tx, id); ok && !e.Quiet {
				return true
			}
		}
	}
	return false
}

// head returns the first entry of a chat's lane in one of the two lane tables.
func head(tx *profile.Tx, table profile.Table[string], chat string) (Entry, bool) {
	if key, id := table.First(tx, profile.Range{Prefix: tx.Blind(chat)}); key != nil {
		return Get(tx, id)
	}
	return Entry{}, false
}

// heads returns the first entry of every lane.
func heads(tx *profile.Tx) []Entry { return headsOf(tx, unsent) }

// Waiting returns, for each chat, the first entry that no relay has, and the first that one has yet to deliver.
func Waiting(tx *profile.Tx) []Entry { return append(heads(tx), headsOf(tx, accepted)...) }

func headsOf(tx *profile.Tx, lanes profile.Table[string]) []Entry {
	var list []Entry
	for r := (profile.Range{}); ; {
		key, id := lanes.First(tx, r)
		if key == nil {
			return list
		}
		if e, ok := Get(tx, id); ok {
			list = append(list, e)
		}
		r.Beyond = key[:len(key)-16].Then(2)
	}
}

func (e Entry) laneKey(tx *profile.Tx) profile.Key {
	if e.Purpose != "" {
		return tx.Blind(e.Chat).Then(0, e.Number)
	}
	return tx.Blind(e.Chat).Then(1, e.Number)
}

// lane returns the lane table that holds the entry, or "".
func (e Entry) lane() profile.Table[string] {
	switch e.State {
	case Queued, Submitting, SubmissionUnknown:
		return unsent
	case RelayAccepted:
		return accepted
	}
	return ""
}

func (e Entry) attemptID() string {
	if e.Attempt == nil || e.State.Final() {
		return ""
	}
	return e.Attempt.ID
}

func (c *Counts) add(e Entry, n int) {
	switch {
	case e.Quiet:
	case e.lane() == unsent:
		c.Unsent += n
	case e.lane() == accepted:
		c.Accepted += n
	case e.State == Failed:
		c.Failed += n
	}
}

// store replaces old, which is zero for a new entry, with e, and keeps every index in step.
func store(tx *profile.Tx, old, e Entry) {
	if old.lane() != e.lane() {
		if old.lane() != "" {
			old.lane().Delete(tx, old.laneKey(tx))
		}
		if e.lane() != "" {
			e.lane().Put(tx, e.laneKey(tx), e.ID)
		}
		counts.Edit(tx, func(c *Counts) { c.add(old, -1); c.add(e, 1) })
	}
	if old.attemptID() != e.attemptID() {
		attempts.Delete(tx, tx.Blind(old.attemptID()))
		if e.attemptID() != "" {
			attempts.Put(tx, tx.Blind(e.attemptID()), e.ID)
		}
	}
	switch {
	case !e.State.Final() || e.State == Failed && !e.Quiet:
		entries.Put(tx, tx.Blind(e.ID), e)
	case e.Purpose == "" || e.Quiet:
		entries.Delete(tx, tx.Blind(e.ID))
	default:
		e.Content = nil // it may hold text, which must not outlive its message
		entries.Put(tx, tx.Blind(e.ID), e)
		n := finished.Next(tx)
		finished.Put(tx, profile.Number(n), e.ID)
		if id, ok := finished.Get(tx, profile.Number(n-keepFinished)); ok {
			entries.Delete(tx, tx.Blind(id))
			finished.Delete(tx, profile.Number(n-keepFinished))
		}
	}
}

// mirror copies an entry's state to its message, which is what everybody reads.
func mirror(tx *profile.Tx, e Entry) {
	if m, ok := history.Get(tx, e.ID); ok {
		m.State, m.Reason, m.MayHaveArrived = e.State, e.Reason, e.MayHaveArrived
		if e.Attempt != nil {
			m.ForwardSecret, m.PostQuantum = e.Attempt.ForwardSecret, e.Attempt.PostQuantum
		}
		if e.Attempt != nil && e.Kind == history.Direct {
			m.WireID = e.Attempt.ID
		}
		history.Update(tx, m)
	}
}

// Forget takes a failed entry off the outbox.
func Forget(tx *profile.Tx, e Entry) {
	if e.State == Failed && entries.Delete(tx, tx.Blind(e.ID)) {
		counts.Edit(tx, func(c *Counts) { c.add(e, -1) })
	}
}

// NoteResent sets [Entry.Resent], if there is such an entry.
func NoteResent(tx *profile.Tx, id string) {
	if e, ok := Get(tx, id); ok && !e.Quiet {
		e.Resent = true
		entries.Put(tx, tx.Blind(id), e)
	}
}
