package core

import (
	"bytes"
	"errors"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// memoSize covers those who are writing just now. Idle accounts should cost no memory here.
const memoSize = 1 << 11

// Memo reads a table whose records are read far more often than they change. It always asks the
// store, and only spares decoding the same bytes again, so it is never stale.
type Memo[T any] struct {
	table   relaystore.Table[T]
	decoded *lru.Cache[string, decoded[T]]
}

type decoded[T any] struct {
	from  []byte
	value T
}

// NewMemo returns a memo that is safe for concurrent use.
func NewMemo[T any](table relaystore.Table[T]) Memo[T] {
	cache, _ := lru.New[string, decoded[T]](memoSize) // fails only without a size
	return Memo[T]{table, cache}
}

// Get returns the value under key, or the zero value. Its maps and slices are shared, and must not be changed.
func (m Memo[T]) Get(r relaystore.Reader, key string) (value T, _ error) {
	record, err := r.Get(string(m.table), key)
	if errors.Is(err, relaystore.ErrNotFound) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	if known, ok := m.decoded.Get(key); ok && bytes.Equal(known.from, record.Value) {
		return known.value, nil
	}
	value, err = m.table.Decode(record)
	if err == nil {
		m.decoded.Add(key, decoded[T]{record.Value, value})
	}
	return value, err
}
