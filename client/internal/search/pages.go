package search

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// pageSize keeps a page, once encoded and sealed, within one of the database's.
const pageSize = 2800

// A page is a sorted run of entries: a word's length in one byte, the word, and a varint.
func appendEntry(page []byte, word string, value uint64) []byte {
	return binary.AppendUvarint(append(append(page, byte(len(word))), word...), value)
}

func entries(page []byte) iter.Seq2[[]byte, uint64] {
	return func(yield func([]byte, uint64) bool) {
		for len(page) > 0 {
			end := 1 + int(page[0])
			value, width := binary.Uvarint(page[end:])
			if !yield(page[1:end], value) {
				return
			}
			page = page[end+width:]
		}
	}
}

func (n node) write(tx *profile.Tx, masks map[string]uint64) {
	var contents, page []byte
	number, words := uint64(0), slices.Sorted(maps.Keys(masks))
	for i, word := range words {
		if len(page) == 0 {
			number++
			contents = appendEntry(contents, word, number)
		}
		if page = appendEntry(page, word, masks[word]); len(page) >= pageSize || i == len(words)-1 {
			pages.Put(tx, n.key().Then(number), page)
			page = page[:0]
		}
	}
	pages.Put(tx, n.key().Then(0), contents)
}

// words returns every word of a node that has been built.
func (n node) words(tx *profile.Tx) []string {
	var words []string
	for _, page := range pages.Scan(tx, profile.Range{Prefix: n.key(), Beyond: n.key().Then(0)}) {
		for word := range entries(page) {
			words = append(words, string(word))
		}
	}
	return words
}

// match returns the mask of the children that have a word for every prefix.
func (n node) match(tx *profile.Tx, prefixes []string) uint64 {
	mask := n.all()
	if contents, built := pages.Get(tx, n.key().Then(0)); built {
		for i := 0; i < len(prefixes) && mask != 0; i++ {
			mask &= n.lookUp(tx, contents, prefixes[i], mask)
		}
	}
	return mask
}

// lookUp returns the children that have a word with this prefix. It stops once it has all that are wanted.
func (n node) lookUp(tx *profile.Tx, contents []byte, prefix string, wanted uint64) (mask uint64) {
	beyond := func(word []byte) bool { return string(word[:min(len(word), len(prefix))]) > prefix }
	first, last := uint64(1), uint64(0)
	for word, number := range entries(contents) {
		if beyond(word) {
			break
		}
		if last = number; string(word) <= prefix {
			first = number
		}
	}
	for number := first; number <= last && mask&wanted != wanted; number++ {
		page, _ := pages.Get(tx, n.key().Then(number))
		for word, children := range entries(page) {
			if beyond(word) {
				break
			}
			if string(word) >= prefix {
				mask |= children
			}
		}
	}
	return mask
}
