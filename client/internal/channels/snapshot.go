package channels

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

var _ snapshot.Module = (*Channels)(nil)

// Kind implements [snapshot.Module].
func (m *Channels) Kind() history.Kind { return history.Channel }

// Sections implements [snapshot.Module]. Writers' names are left out, as they are looked up again.
func (m *Channels) Sections() []snapshot.Section {
	return []snapshot.Section{
		snapshot.TableSection(followed, exportChannel, m.mergeChannel),
		rows(posts, func(tx *profile.Tx, id channel.ID, p post) {
			if p.State != nil {
				seenPosts.Put(tx, slices.Concat(keyOf(tx, id), tx.Blind(p.Message)), true)
			}
		}),
		rows(heldEdits, nil),
		rows(heldReplies, nil),
	}
}

// Adopt implements [snapshot.Module]. A post that was deleted here stays deleted.
func (m *Channels) Adopt(tx *profile.Tx, message history.Message) {
	key := keyOf(tx, channel.ID(message.Chat)).Then(uint64(sequenceOf(message)))
	if known, _ := posts.Get(tx, key); known.Deleted {
		history.Delete(tx, message.ID)
	}
}

// Merged implements [snapshot.Module].
func (m *Channels) Merged(tx *profile.Tx) {
	m.Reload(tx)
	tx.OnCommit(m.movesDue.Fire)
}

func exportChannel(_ *profile.Tx, _ profile.Key, c Channel) (Channel, bool) {
	c.Problem, c.Moving = "", nil
	return c, true
}

// mergeChannel adds a channel, or extends backwards what has been read of one, if that leaves no break.
func (m *Channels) mergeChannel(tx *profile.Tx, theirs Channel) {
	c, known := followed.Get(tx, keyOf(tx, theirs.ID()))
	switch {
	case !known:
		c = theirs
	case theirs.WireID() != c.WireID():
		u := m.begin(tx, c)
		u.moveTo(theirs.Host, theirs.Embedded, theirs.Descriptor)
		c = u.Channel
	case theirs.Oldest < c.Oldest && theirs.Synced >= c.Oldest-1:
		c.Oldest, c.Older = theirs.Oldest, theirs.Older
	default:
		return
	}
	c.save(tx, m.self.Account, m.self.Now())
}

// row is a record whose key is its channel's, followed by sequences.
type row[T any] struct {
	Channel   channel.ID
	Sequences []byte
	Value     T
}

// rows carries a table of such records. One that is here already stays; added, if not nil, hears of the others.
func rows[T any](table profile.Table[T], added func(*profile.Tx, channel.ID, T)) snapshot.Section {
	return snapshot.TableSection(table, func(tx *profile.Tx, key profile.Key, value T) (row[T], bool) {
		c, ok := followed.Get(tx, key[:vault.BlindSize])
		return row[T]{c.ID(), key[vault.BlindSize:], value}, ok
	}, func(tx *profile.Tx, r row[T]) {
		prefix := keyOf(tx, r.Channel)
		if key := slices.Concat(prefix, r.Sequences); followed.Has(tx, prefix) && !table.Has(tx, key) {
			table.Put(tx, key, r.Value)
			if added != nil {
				added(tx, r.Channel, r.Value)
			}
		}
	})
}
