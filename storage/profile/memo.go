package profile

import (
	"bytes"
	"sync"
)

// memoSize covers those who are being written to just now, and a team's rooms.
const memoSize = 64

// memo keeps records of types that have a Clone method, with the bytes that they were decoded from.
// The store is always asked, so it is never stale.
type memo struct {
	mu      sync.Mutex
	byPlace map[string]memory
}

type memory struct {
	sealed []byte
	record any // of its table's type
}

// recall is open, by way of the memo. Secrets are not kept.
func (t Table[T]) recall(tx *Tx, key Key, sealed []byte) (record T, ok bool) {
	if _, clones := any((*T)(nil)).(cloner[T]); !clones || t.secret() {
		return t.open(tx, key, sealed)
	}
	m, place, clone := tx.memo, string(t.place(key)), copier[T]()
	m.mu.Lock()
	known := m.byPlace[place]
	m.mu.Unlock()
	record, ok = known.record.(T)
	if ok && bytes.Equal(known.sealed, sealed) {
		return clone(record), true
	}
	record, ok = t.open(tx, key, sealed)
	if ok {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.byPlace == nil || len(m.byPlace) >= memoSize {
			m.byPlace = map[string]memory{}
		}
		m.byPlace[place] = memory{bytes.Clone(sealed), clone(record)}
	}
	return record, ok
}
