package contacts

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/audit"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Derived reports whether the records of a table can be made again by [Book.Rules].
func Derived(table string) bool { return table == string(byShape) || table == string(tagged) }

// Rules check the index of names, and that whoever may write has a chat.
func (b *Book) Rules() []audit.Rule {
	listed := func(tx *profile.Tx, p Person) (keys []profile.Key) {
		for _, shape := range p.shapeKeys(tx) {
			keys = append(keys, slices.Concat(shape, tx.Blind(string(p.Account))))
		}
		return keys
	}
	return []audit.Rule{
		audit.Only(byShape, func(tx *profile.Tx, key profile.Key, account protocol.AccountID) bool {
			return slices.ContainsFunc(listed(tx, Get(tx, account)), func(k profile.Key) bool { return slices.Equal(k, key) })
		}),
		audit.Each(people, func(tx *profile.Tx, _ profile.Key, p Person) func() {
			if !slices.ContainsFunc(listed(tx, p), func(k profile.Key) bool { return !byShape.Has(tx, k) }) {
				return nil
			}
			return func() { p.listUnder(tx, p.shapeKeys(tx)) }
		}),
		audit.Each(people, func(tx *profile.Tx, key profile.Key, p Person) func() {
			_, hasChat := history.GetChat(tx, string(p.Account))
			if (hasChat || !p.Relation.granted()) && p.hasNamesake(tx) == tagged.Has(tx, key) {
				return nil
			}
			return func() {
				b.save(tx, p)
				retag(tx, p)
			}
		}),
	}
}
