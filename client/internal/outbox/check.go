package outbox

import (
	"bytes"
	"slices"

	"github.com/godwit-im/godwit/client/internal/audit"
	"github.com/godwit-im/godwit/storage/profile"
)

// Derived reports whether the records of a table can be done without, or made again by [Outbox.Rules].
func Derived(table string) bool {
	return slices.Contains([]string{string(unsent), string(accepted), string(attempts), string(finished), string(counts)}, table)
}

// Rules check that every unfinished entry is in its lane, where alone it gets sent, and the counts.
func (o *Outbox) Rules() []audit.Rule {
	inLane := func(lane profile.Table[string]) audit.Rule {
		return audit.Only(lane, func(tx *profile.Tx, key profile.Key, id string) bool {
			e, _ := Get(tx, id)
			return e.lane() == lane && bytes.Equal(e.laneKey(tx), key)
		})
	}
	return []audit.Rule{
		inLane(unsent), inLane(accepted),
		audit.Each(entries, o.checkEntry),
		audit.Sum(counts, func(tx *profile.Tx) (c Counts) {
			for _, e := range entries.Scan(tx, profile.Range{}) {
				c.add(e, 1)
			}
			return c
		}),
	}
}

func (o *Outbox) checkEntry(tx *profile.Tx, _ profile.Key, e Entry) func() {
	if e.lane() == "" || e.lane().Has(tx, e.laneKey(tx)) && (e.attemptID() == "" || attempts.Has(tx, tx.Blind(e.attemptID()))) {
		return nil
	}
	return func() {
		e.lane().Put(tx, e.laneKey(tx), e.ID)
		if e.attemptID() != "" {
			attempts.Put(tx, tx.Blind(e.attemptID()), e.ID)
		}
		tx.OnCommit(func() { o.start(e.Chat, true) })
	}
}
