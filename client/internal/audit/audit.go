// Package audit checks derived records against those that they follow from, while the profile is in use.
package audit

import (
	"context"

	"github.com/godwit-im/godwit/storage/profile"
)

// batch is how many records one transaction looks at.
const batch = 256

// Rule looks at the next few records after a key. It calls wrong for each fault, with what mends it.
// It returns the key to go on from, or nil at the end.
type Rule func(tx *profile.Tx, after profile.Key, wrong func(mend func())) profile.Key

// Each makes a rule for every record of a table. check returns what mends the record, or nil if it is right.
func Each[T any](table profile.Table[T], check func(*profile.Tx, profile.Key, T) (mend func())) Rule {
	return func(tx *profile.Tx, after profile.Key, wrong func(func())) profile.Key {
		var seen int
		for key, record := range table.Scan(tx, profile.Range{Beyond: after}) {
			if mend := check(tx, key, record); mend != nil {
				wrong(mend)
			}
			seen++
			if seen == batch {
				return key
			}
		}
		return nil
	}
}

// Only makes a rule that a table has no records but those for which belongs holds.
func Only[T any](table profile.Table[T], belongs func(*profile.Tx, profile.Key, T) bool) Rule {
	return Each(table, func(tx *profile.Tx, key profile.Key, record T) func() {
		if belongs(tx, key, record) {
			return nil
		}
		return func() { table.Delete(tx, key) }
	})
}

// Sum makes a rule that a cell holds what count returns.
func Sum[T comparable](cell profile.Cell[T], count func(*profile.Tx) T) Rule {
	return func(tx *profile.Tx, _ profile.Key, wrong func(func())) profile.Key {
		if stored, _ := cell.Get(tx); stored != count(tx) {
			wrong(func() { cell.Put(tx, count(tx)) })
		}
		return nil
	}
}

// Run applies rules in order, and returns the number of faults. With repair, it mends them.
func Run(ctx context.Context, store *profile.Store, rules []Rule, repair bool) (faults int, err error) {
	transact := store.View
	if repair {
		transact = store.Update
	}
	wrong := func(mend func()) {
		faults++
		if repair {
			mend()
		}
	}
	for _, rule := range rules {
		for after, first := profile.Key(nil), true; (first || after != nil) && err == nil; first = false {
			err = transact(func(tx *profile.Tx) error {
				after = rule(tx, after, wrong)
				return ctx.Err()
			})
		}
	}
	return faults, err
}
