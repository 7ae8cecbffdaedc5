package profile

import (
	"bytes"
	"iter"
	"slices"
)

// Range selects records by key. The zero value is the whole table, ascending.
type Range struct {
	// Prefix is what every key starts with.
	Prefix Key
	// Beyond is a key, with the prefix, just after which to start: above it, or below it in reverse.
	Beyond  Key
	Reverse bool
}

var pastAllKeys = bytes.Repeat([]byte{0xff}, 64)

// walk yields the keys and sealed values in r. The loop must not write to the table.
func (t Table[T]) walk(tx *Tx, r Range) iter.Seq2[[]byte, []byte] {
	start := r.Beyond
	switch {
	case start == nil && r.Reverse:
		start = slices.Concat(r.Prefix, pastAllKeys)
	case start == nil:
		start = r.Prefix
	case !r.Reverse:
		start = append(slices.Clip(start), 0)
	}
	return t.in(tx).Walk(r.Prefix, start, r.Reverse)
}

// seek finds the first record in r.
func (t Table[T]) seek(tx *Tx, r Range) (Key, []byte) {
	for key, sealed := range t.walk(tx, r) {
		return bytes.Clone(key), sealed
	}
	return nil, nil
}

// Scan yields the records in r. The loop may write to the table.
func (t Table[T]) Scan(tx *Tx, r Range) iter.Seq2[Key, T] {
	return func(yield func(Key, T) bool) {
		visit := func(key Key, sealed []byte) bool {
			if h := t.held(tx, key); h != nil {
				return yield(key, h.copy(h.record))
			}
			record, ok := t.open(tx, key, sealed)
			return ok && yield(key, record)
		}
		if tx.kv.Writable() { // a write would upset a walk
			for key, sealed := t.seek(tx, r); key != nil && visit(key, sealed); key, sealed = t.seek(tx, r) {
				r.Beyond = key
			}
			return
		}
		for key, sealed := range t.walk(tx, r) {
			if !visit(bytes.Clone(key), sealed) {
				return
			}
		}
	}
}

// First returns the first record in r. key is nil if there is none.
func (t Table[T]) First(tx *Tx, r Range) (key Key, record T) {
	for key, record = range t.Scan(tx, r) {
		break
	}
	return key, record
}

// FirstKey is [Table.First] without decrypting the record.
func (t Table[T]) FirstKey(tx *Tx, r Range) Key {
	key, _ := t.seek(tx, r)
	return key
}

// Clear deletes the records whose keys start with prefix.
func (t Table[T]) Clear(tx *Tx, prefix Key) {
	r := Range{Prefix: prefix}
	for r.Beyond = t.FirstKey(tx, r); r.Beyond != nil && tx.err == nil; r.Beyond = t.FirstKey(tx, r) {
		t.Delete(tx, r.Beyond)
	}
}
