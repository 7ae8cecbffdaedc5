package kv

import "hash/maphash"

// A table whose changes are carried is being filled, and whoever fills it looks each new key up first.
// That misses the processor's caches more often as the table grows. So for as long as such a table is
// carried, the writer keeps a Bloom filter of its keys, if it was small enough to be read at the start.
const (
	// filterWords take 1 MiB, and answer about 97% of the lookups for absent keys among a million.
	filterWords = 1 << 17
	// maxFilterStart is how many keys are read for that.
	maxFilterStart = 1 << 16
)

// filter has every key of a table, and some more. A nil one has all keys.
type filter struct {
	seed  maphash.Seed
	words [filterWords]uint64
}

// newFilter returns nil if the table is too large.
func newFilter(t *Table) *filter {
	f, count := &filter{seed: maphash.MakeSeed()}, 0
	for key := range t.Walk(nil, nil, false) {
		count++
		if count > maxFilterStart {
			return nil
		}
		f.add(string(key))
	}
	return f
}

// place returns four bits of one word, so that a key costs one read of memory.
func (f *filter) place(key string) (word *uint64, bits uint64) {
	h := maphash.String(f.seed, key)
	return &f.words[h>>32%filterWords], 1<<(h%64) | 1<<(h>>6%64) | 1<<(h>>12%64) | 1<<(h>>18%64)
}

func (f *filter) add(key string) {
	if f != nil {
		word, bits := f.place(key)
		*word |= bits
	}
}

func (f *filter) lacks(key string) bool {
	if f == nil {
		return false
	}
	word, bits := f.place(key)
	return *word&bits != bits
}

// filterTables has the writer keep filters for the tables of a layer, and for no others.
func (db *DB) filterTables(carried *layer) {
	filters := map[string]*filter{}
	for name := range carried.tables {
		f, tried := db.filters[name]
		if !tried {
			_ = db.View(func(tx *Tx) error { // what cannot be read gets no filter
				f = newFilter(tx.Table(name))
				return nil
			})
		}
		filters[name] = f
	}
	db.filters = filters
}
