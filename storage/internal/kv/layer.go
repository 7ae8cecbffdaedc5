package kv

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/btree"
)

// records holds a table's changes by key. A nil value is a deletion.
type records struct {
	*btree.Map[string, []byte]
	// bytes is about what they take, with each deletion at its weight.
	bytes int
}

// newRecords makes small nodes, as each commit copies those that it touches.
func newRecords() *records { return &records{Map: btree.NewMap[string, []byte](8)} }

// copy takes constant time. Only the writer may call it.
func (r *records) copy() *records { return &records{r.Copy(), r.bytes} }

func burden(key string, value []byte) int {
	if value == nil {
		return hidingWeight
	}
	return len(key) + len(value)
}

func (r *records) set(key string, value []byte) (old []byte, replaced bool) {
	r.bytes += burden(key, value)
	old, replaced = r.Set(key, value)
	if replaced {
		r.bytes -= burden(key, old)
	}
	return old, replaced
}

func (r *records) remove(key string) (old []byte, removed bool) {
	old, removed = r.Delete(key)
	if removed {
		r.bytes -= burden(key, old)
	}
	return old, removed
}

// counterKey is where among them the table's counter is. No record has an empty key.
const counterKey = ""

func decodeCounter(value []byte) uint64 { return binary.BigEndian.Uint64(value) }

// layer is the changes of a run of commits. Readers share one that is never changed again; the writer
// works on a copy.
type layer struct {
	tables map[string]*records
	// weight says how much it needs folding. It is at least the bytes that it has in the journal,
	// and leaves out what was carried into it, if anything was.
	weight  int
	carries bool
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
	return c.size()
}

// size is at least what a change takes in a record.
func (c change) size() int { return len(c.table) + len(c.key) + len(c.value) + 10 }

func (l *layer) table(name string) *records {
	if l == nil {
		return nil
	}
	return l.tables[name]
}

// copy returns a layer that shares l's tables, until [layer.own] is called for one.
func (l *layer) copy() *layer {
	c := &layer{make(map[string]*records, len(l.tables)+8), l.weight, l.carries}
	maps.Copy(c.tables, l.tables)
	return c
}

// own returns a table's changes for writing. It takes constant time.
func (l *layer) own(name string) *records {
	if shared := l.tables[name]; shared != nil {
		l.tables[name] = shared.copy()
	} else {
		l.tables[name] = newRecords()
	}
	return l.tables[name]
}

func (l *layer) names() []string { return slices.Sorted(maps.Keys(l.tables)) }

func (l *layer) empty() bool {
	for range l.all() {
		return false
	}
	return true
}

// only returns a layer with some of l's tables.
func (l *layer) only(names ...string) *layer {
	part := &layer{tables: make(map[string]*records, len(names))}
	for _, name := range names {
		part.tables[name] = l.tables[name]
	}
	return part
}

// all yields the changes in the order of the file. l may be nil.
func (l *layer) all() iter.Seq[change] {
	return func(yield func(change) bool) {
		if l == nil {
			return
		}
		for _, name := range l.names() {
			for at := l.tables[name].Iter(); at.Next(); {
				if !yield(change{name, at.Key(), at.Value()}) {
					return
				}
			}
		}
	}
}
