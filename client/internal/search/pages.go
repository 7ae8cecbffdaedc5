package search

import (
	"bytes"
	"encoding/binary"
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/godwit-im/godwit/storage/profile"
)

// pageSize keeps a page, once encoded and sealed, within one of the database's.
const pageSize = 2800

// A page is a sorted run of entries: a word's length in one byte, the word, and a varint.
func appendEntry(page []byte, word string, value uint64) []byte {
	return binary.AppendUvarint(append(append(page, byte(len(word))), word...), value)
}

func cutEntry(page []byte) (word []byte, value uint64, rest []byte) {
	end := 1 + int(page[0])
	value, width := binary.Uvarint(page[end:])
	return page[1:end], value, page[end+width:]
}

func entries(page []byte) iter.Seq2[[]byte, uint64] {
	return func(yield func([]byte, uint64) bool) {
		for len(page) > 0 {
			word, value, rest := cutEntry(page)
			page = rest
			if !yield(word, value) {
				return
			}
		}
	}
}

// write stores a node from its words, in order, and their masks. It returns how many children the masks name in all.
func (n node) write(tx *profile.Tx, masks iter.Seq2[string, uint64]) (count int) {
	var contents, page []byte
	var number uint64
	for word, mask := range masks {
		if len(page) == 0 {
			number++
			contents = appendEntry(contents, word, number)
		}
		count += bits.OnesCount64(mask)
		page = appendEntry(page, word, mask)
		if len(page) >= pageSize {
			pages.Put(tx, n.key().Then(number), page)
			page = page[:0]
		}
	}
	if len(page) > 0 {
		pages.Put(tx, n.key().Then(number), page)
	}
	pages.Put(tx, n.key().Then(0), contents)
	return count
}

// gather yields the words of a leaf's documents, in order.
func (n node) gather(wordsOf func(doc uint64) []string) iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		masks := map[string]uint64{}
		for i := range uint64(leafSize) {
			for _, word := range wordsOf(n.first() + i) {
				masks[word] |= 1 << i
			}
		}
		for _, word := range slices.Sorted(maps.Keys(masks)) {
			if !yield(word, masks[word]) {
				return
			}
		}
	}
}

// reader goes through the words of a node that has been built, a page at a time.
type reader struct {
	node
	number uint64
	// word is nil at the end.
	word, rest []byte
}

func (r *reader) next(tx *profile.Tx) {
	if len(r.rest) == 0 {
		if key, page := pages.First(tx, profile.Range{Prefix: r.key(), Beyond: r.key().Then(r.number)}); key != nil {
			r.number, r.rest = key.Last(), page
		}
	}
	r.word = nil
	if len(r.rest) > 0 {
		r.word, _, r.rest = cutEntry(r.rest)
	}
}

// merge yields the words of a node's children, in order. It holds one page of each.
func (n node) merge(tx *profile.Tx) iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		var children [fanOut]reader
		for i := range children {
			children[i].node = n.child(uint64(i))
			children[i].next(tx)
		}
		for {
			var least []byte
			var mask uint64
			for i, child := range children {
				switch order := bytes.Compare(child.word, least); {
				case child.word == nil:
				case least == nil || order < 0:
					least, mask = child.word, 1<<i
				case order == 0:
					mask |= 1 << i
				}
			}
			if least == nil || !yield(string(least), mask) {
				return
			}
			for ; mask != 0; mask &= mask - 1 {
				children[bits.TrailingZeros64(mask)].next(tx)
			}
		}
	}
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
		last = number
		if string(word) <= prefix {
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
