package search

import (
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// maxReplaced is how many words are worth a page each. A node is rebuilt for more.
const maxReplaced = 128

// Replace must be called when a document's words change, or it is deleted. It takes the old ones out of
// the index, and costs their number.
func Replace(tx *profile.Tx, doc uint64, old, now []string) {
	removed, added := without(old, now), without(now, old)
	if len(removed)+len(added) > maxReplaced || outdated(tx) { // in which the words are spelled otherwise
		Drop(tx, doc)
		return
	}
	for i, word := range slices.Concat(removed, added) {
		child := (doc - 1) % leafSize
		for level := range uint64(topLevel + 1) {
			n := above(doc, level)
			if !n.mark(tx, word, 1<<child, i >= len(removed)) {
				break
			}
			child = n.index % fanOut
		}
	}
}

func without(words, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool {
		_, found := slices.BinarySearch(others, word)
		return found
	})
}

// mark notes whether a child has a word, and reports whether the node has thereby gained or lost it.
func (n node) mark(tx *profile.Tx, word string, child uint64, has bool) bool {
	contents, built := pages.Get(tx, n.key().Then(0))
	if !built { // and so is none above it
		return false
	}
	var first string
	number := uint64(1)
	for start, at := range entries(contents) {
		if first == "" || string(start) <= word {
			first, number = string(start), at
		}
	}
	page, _ := pages.Get(tx, n.key().Then(number))
	var was, is uint64
	page = withEntry(page, word, func(mask uint64) uint64 {
		was, is = mask, mask&^child
		if has {
			is |= child
		}
		return is
	})
	var start []byte
	if len(page) == 0 {
		pages.Delete(tx, n.key().Then(number))
	} else {
		pages.Put(tx, n.key().Then(number), page)
		start, _, _ = cutEntry(page)
	}
	if string(start) != first {
		contents = withEntry(contents, first, func(uint64) uint64 { return 0 })
		if start != nil {
			contents = withEntry(contents, string(start), func(uint64) uint64 { return number })
		}
		pages.Put(tx, n.key().Then(0), contents)
	}
	return (was == 0) != (is == 0)
}

// withEntry returns a page in which a word's value is changed. A value of 0 stands for no entry.
func withEntry(page []byte, word string, change func(uint64) uint64) []byte {
	var old uint64
	from, rest := page, page
	for len(from) > 0 {
		other, value, next := cutEntry(from)
		if string(other) == word {
			old, rest = value, next
		}
		if string(other) >= word {
			break
		}
		from, rest = next, next
	}
	out := slices.Clone(page[:len(page)-len(from)])
	if value := change(old); value != 0 {
		out = appendEntry(out, word, value)
	}
	return append(out, rest...)
}
