package members

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/storage/profile"
)

// Snapshots is the cards' part in a backup or a transfer.
type Snapshots struct{}

// Kind implements [snapshot.Module]. No chat is of this kind.
func (Snapshots) Kind() history.Kind { return "members" }

// Sections implements [snapshot.Module].
func (Snapshots) Sections() []snapshot.Section {
	export := func(_ *profile.Tx, _ profile.Key, k kept) (kept, bool) { return k, true }
	return []snapshot.Section{snapshot.TableSection(cards, export, func(tx *profile.Tx, theirs kept) {
		if ours, known := cardOf(tx, theirs.Group, theirs.Card.Account); theirs.Card.Check() == nil && (!known || !ours.At.IsZero() && theirs.At.After(ours.At)) {
			theirs.save(tx)
		}
	})}
}

// Adopt implements [snapshot.Module].
func (Snapshots) Adopt(*profile.Tx, history.Message) {}

// Merged implements [snapshot.Module].
func (Snapshots) Merged(*profile.Tx) {}
