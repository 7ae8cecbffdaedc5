package history

import (
	"bytes"
	"slices"

	"github.com/godwit-im/godwit/client/internal/audit"
	"github.com/godwit-im/godwit/storage/profile"
)

func holdsLists(table string) bool {
	return slices.Contains([]string{string(mentionList), string(shared), string(links), string(answers), string(tallies), string(listed)}, table)
}

// resetLists leaves it to [CompleteLists] to make them anew.
func resetLists(tx *profile.Tx) {
	clearLists(tx, nil)
	mentionList.Clear(tx, nil)
	listed.Delete(tx)
}

// elseReset makes a rule whose faults are mended by [resetLists], as a thread's records depend on each other.
func elseReset[T any](table profile.Table[T], sound func(*profile.Tx, profile.Key, T) bool) audit.Rule {
	return audit.Each(table, func(tx *profile.Tx, key profile.Key, record T) func() {
		if sound(tx, key, record) {
			return nil
		}
		return func() { resetLists(tx) }
	})
}

// ListRules check the threads, the mentions and each chat's files and links against the messages.
// They follow [IndexRules], by which they find those.
func ListRules() []audit.Rule {
	return []audit.Rule{
		audit.Only(mentionList, func(tx *profile.Tx, key profile.Key, entry listedMention) bool {
			m, _ := Get(tx, entry.ID)
			return m.Mention && bytes.Equal(m.mentionKey(tx), key)
		}),
		audit.Only(shared, func(tx *profile.Tx, place profile.Key, id string) bool {
			m, _ := messages.Get(tx, place)
			return m.ID == id && m.shares()
		}),
		elseReset(links, func(tx *profile.Tx, key profile.Key, l link) bool {
			t := threadsAt(tx, key)
			m, _ := Get(tx, l.ID)
			return answers.Has(tx, t.key(l.Parent, l.ID)) && (l.Gone || m.ReplyTo == l.Parent && t.tallied(l.Above))
		}),
		elseReset(answers, func(tx *profile.Tx, key profile.Key, id string) bool {
			t := threadsAt(tx, key)
			l, _ := links.Get(tx, t.key(id))
			return bytes.Equal(t.key(l.Parent, id), key)
		}),
		elseReset(tallies, func(tx *profile.Tx, key profile.Key, count tally) bool {
			for l := range threadsAt(tx, key).below(count.Root) {
				count.Replies -= one(!l.Gone)
			}
			return count.Replies == 0
		}),
		audit.Each(messages, checkOnLists),
	}
}

// tallied reports whether an ancestor of a stored reply is a root with a count, or a reply itself.
func (t threads) tallied(id string) bool {
	return tallies.Has(t.tx, t.key(id)) || links.Has(t.tx, t.key(id))
}

func checkOnLists(tx *profile.Tx, place profile.Key, m Message) func() {
	t := threadsAt(tx, place)
	missing := m.Mention && !mentionList.Has(tx, m.mentionKey(tx)) || m.shares() && !shared.Has(tx, place)
	if m.ReplyTo != "" && !links.Has(tx, t.key(m.ID)) {
		root, _ := t.climb(m.ReplyTo)
		missing = missing || root != m.ID
	}
	if !missing {
		return nil
	}
	if progress, _ := listed.Get(tx); !progress.covers(place) {
		return nil
	}
	return func() { t.announce(m.Chat, enlist(tx, m, place)) }
}
