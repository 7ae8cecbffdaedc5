package search

import "github.com/godwit-im/godwit/storage/profile"

// version names the way in which documents are cut into words. An index of any other is built anew.
const version = 2

// builtAs is the version of the stored pages. Version 1 did not record it.
const builtAs = profile.Cell[int]("search_version")

// outdated reports whether the stored pages are of another version, so that no word can be looked up in them.
func outdated(tx *profile.Tx) bool {
	stored, _ := builtAs.Get(tx)
	return stored != version && unbuilt.Counter(tx) > 0
}

// clearOutdated deletes as many pages as are worth one commit, and after the last starts the index afresh.
// It goes backwards, so that [Drop] finds a node by its page 0 while any of it is left.
func clearOutdated(tx *profile.Tx) {
	const budget = 2000
	r := profile.Range{Reverse: true}
	for range budget {
		r.Beyond = pages.FirstKey(tx, r)
		if r.Beyond == nil {
			Reset(tx)
			return
		}
		pages.Delete(tx, r.Beyond)
	}
}

// Owns reports whether a table is part of the index.
func Owns(table string) bool {
	return table == string(pages) || table == string(unbuilt) || table == string(builtAs)
}

// Reset drops the whole index, for [Build] to make it again.
func Reset(tx *profile.Tx) {
	builtAs.Put(tx, version)
	pages.Clear(tx, nil)
	unbuilt.Clear(tx, nil)
	for level := range uint64(topLevel + 1) {
		for index := range unbuilt.Counter(tx) / span(level) {
			unbuilt.Put(tx, node{level, index}.key(), true)
		}
	}
}
