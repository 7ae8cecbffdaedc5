package kv

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/btree"
)

// records holds a table's changes by key. A nil value is a deletion.
type records = btree.Map[string, []byte]

// counterKey is where among them the table's counter is. No record has an empty key.
const counterKey = ""

func decodeCounter(value []byte) uint64 { return binary.BigEndian.Uint64(value) }

// layer is the changes of a run of commits. Readers share one that is never changed again; the writer
// works on a copy.
type layer struct {
	tables map[string]*records
	// weight says how much it needs folding. It is at least about the bytes that it has in the journal.
	weight int
}

type change struct {
	table, key string
	value      []byte
}

// Some changes weigh more than their bytes. A large value shares its pages with no other, and so gains
// nothing by waiting. A deletion that hides a record is stepped over by every walk that passes it.
const (
	largeValue, largeFactor = 64 << 10, 16
	hidingWeight            = 1 << 10
)

func (c change) weight() int {
	if len(c.value) >= largeValue {
		return largeFactor * len(c.value)
	}
	return len(c.table) + len(c.key) + len(c.value) + 8
}

func (l *layer) table(name string) *records {
	if l == nil {
		return nil
	}
	return l.tables[name]
}

// copy returns a layer that shares l's tables, until [layer.own] is called for one.
func (l *layer) copy() *layer {
	c := &layer{make(map[string]*records, len(l.tables)+8), l.weight}
	maps.Copy(c.tables, l.tables)
	return c
}

// own returns a table's changes for writing. It takes constant time.
func (l *layer) own(name string) *records {
	if shared := l.tables[name]; shared != nil {
		l.tables[name] = shared.Copy()
	} else {
		l.tables[name] = btree.NewMap[string, []byte](8) // small nodes, as each commit copies those that it touches
	}
	return l.tables[name]
}

// all yields the changes in the order of the file. l may be nil.
func (l *layer) all() iter.Seq[change] {
	return func(yield func(change) bool) {
		if l == nil {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(l.tables)) {
			for at := l.tables[name].Iter(); at.Next(); {
				if !yield(change{name, at.Key(), at.Value()}) {
					return
				}
			}
		}
	}
}
