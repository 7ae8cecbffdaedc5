package search

import "github.com/godwit-im/godwit/storage/profile"

// Owns reports whether a table is part of the index.
func Owns(table string) bool { return table == string(pages) || table == string(unbuilt) }

// Reset drops the whole index, for [Build] to make it again.
func Reset(tx *profile.Tx) {
	pages.Clear(tx, nil)
	unbuilt.Clear(tx, nil)
	for level := range uint64(topLevel + 1) {
		for index := range unbuilt.Counter(tx) / span(level) {
			unbuilt.Put(tx, node{level, index}.key(), true)
		}
	}
}
