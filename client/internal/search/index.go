// Package search finds numbered documents by the starts of their words.
//
// The index is a tree over the document numbers. Each node is a sorted list of the words below it,
// each with a mask of the children that have it, cut into pages that are ordinary encrypted
// records. A lookup reads about one page a word at each node that it enters, and enters only
// children that have every word.
//
// A node that is missing matches everything. So results are right whether or not the index has been
// built, and adding a document writes no word: [Build] puts nodes in place afterwards. Changing one
// takes its old words out in the same transaction. An index of an earlier version counts as missing
// until Build has replaced it.
package search

import (
	"math/bits"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// A node of level 0 has 64 documents, and each above it 16 nodes. There may be any number at the
// top, which bounds what rebuilding one costs.
const (
	leafSize = 64
	fanOut   = 16
	topLevel = 3
)

const (
	// pages is keyed by level, index and page. Page 0 lists the first word of each other page.
	pages = profile.Table[[]byte]("search_pages")
	// unbuilt holds, by level and index, the nodes that are full and missing. Its counter numbers the documents.
	unbuilt = profile.Table[bool]("search_unbuilt")
)

type node struct{ level, index uint64 }

func span(level uint64) uint64 { return leafSize << (4 * level) }

func above(doc, level uint64) node { return node{level, (doc - 1) / span(level)} }

func (n node) key() profile.Key    { return profile.Number(n.level, n.index) }
func (n node) first() uint64       { return n.index*span(n.level) + 1 }
func (n node) child(i uint64) node { return node{n.level - 1, n.index*fanOut + i} }

// all is the mask of all of the node's children.
func (n node) all() uint64 {
	if n.level == 0 {
		return 1<<leafSize - 1
	}
	return 1<<fanOut - 1
}

// Add returns the number of a new document. Numbers count from 1.
func Add(tx *profile.Tx) uint64 {
	doc := unbuilt.Next(tx)
	if doc == 1 {
		builtAs.Put(tx, version)
	}
	for level := uint64(0); level <= topLevel && doc%span(level) == 0; level++ {
		unbuilt.Put(tx, above(doc, level).key(), true)
	}
	return doc
}

// Drop is [Replace] for a document that is one of many: it leaves the nodes above it to be built anew.
func Drop(tx *profile.Tx, doc uint64) {
	for level := range uint64(topLevel + 1) {
		if key := above(doc, level).key(); pages.Has(tx, key.Then(0)) {
			pages.Clear(tx, key)
			unbuilt.Put(tx, key, true)
		}
	}
}

// Behind reports whether [Build] has work to do.
func Behind(tx *profile.Tx) bool {
	key, _ := unbuilt.First(tx, profile.Range{})
	return key != nil || outdated(tx)
}

// Build adds as many missing nodes as are worth one commit. wordsOf returns a document's words,
// and none for one that has been deleted.
func Build(tx *profile.Tx, wordsOf func(doc uint64) []string) {
	const budget = 40_000
	if outdated(tx) {
		clearOutdated(tx)
		return
	}
	work := 0
	for key := range unbuilt.Scan(tx, profile.Range{}) { // lower levels first
		n := node{key[:8].Last(), key.Last()}
		masks := n.merge(tx)
		if n.level == 0 {
			masks = n.gather(wordsOf)
		}
		work += leafSize + n.write(tx, masks)
		unbuilt.Delete(tx, key)
		if work > budget {
			return
		}
	}
}

// Find calls yield, highest first, with each document below before (0: with each) that may have a
// word for every prefix, until yield returns false. The caller checks each against its text.
func Find(tx *profile.Tx, prefixes []string, before uint64, yield func(doc uint64) bool) {
	f := finder{tx, slices.Compact(slices.Sorted(slices.Values(prefixes))), unbuilt.Counter(tx), yield}
	if outdated(tx) {
		f.prefixes = nil // so that every document is offered
	}
	if before > 0 {
		f.last = min(f.last, before-1)
	}
	for index := (f.last + span(topLevel) - 1) / span(topLevel); index > 0 && f.enter(node{topLevel, index - 1}); index-- {
	}
}

type finder struct {
	tx       *profile.Tx
	prefixes []string
	last     uint64
	yield    func(uint64) bool
}

// enter reports whether to go on.
func (f finder) enter(n node) bool {
	if n.first() > f.last {
		return true
	}
	for mask := n.match(f.tx, f.prefixes); mask != 0; {
		i := uint64(bits.Len64(mask) - 1)
		mask &^= 1 << i
		if doc := n.first() + i; n.level > 0 && !f.enter(n.child(i)) || n.level == 0 && doc <= f.last && !f.yield(doc) {
			return false
		}
	}
	return true
}
