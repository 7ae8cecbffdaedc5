package profile

import (
	"bytes"
	"reflect"
	"sync"
	"time"
)

// An update that takes in a page of messages reads and writes their chat, the totals and a ratchet
// hundreds of times. So it holds on to the records that it has read, and encodes each once, at its end.

// maxHeld bounds them, for an update that goes through a whole table.
const maxHeld = 4096

type holding interface {
	// store writes the record, if it has been replaced.
	store(*Tx)
}

// held is a record that exists in its table.
type held[T any] struct {
	table    Table[T]
	key      Key
	record   T
	copy     func(T) T
	replaced bool
}

func (h *held[T]) replace(tx *Tx, record T) {
	if !h.replaced {
		tx.replaced = append(tx.replaced, h)
	}
	h.record, h.replaced = h.copy(record), true
}

func (h *held[T]) store(tx *Tx) {
	if tx.holding[string(h.table)][string(h.key)] == holding(h) { // or it has been deleted since
		h.table.write(tx, h.key, h.record)
	}
}

// held returns nil unless the record is held.
func (t Table[T]) held(tx *Tx, key Key) *held[T] {
	found := tx.holding[string(t)][string(key)]
	h, ok := found.(*held[T])
	if found != nil && !ok { // as another type
		found.store(tx)
		tx.release(string(t), key)
	}
	return h
}

func (t Table[T]) hold(tx *Tx, key Key, record T) {
	if !tx.kv.Writable() || tx.heldCount == maxHeld {
		return
	}
	copy := copier[T]()
	if copy == nil {
		return
	}
	if tx.holding == nil {
		tx.holding = map[string]map[string]holding{}
	}
	if tx.holding[string(t)] == nil {
		tx.holding[string(t)] = map[string]holding{}
	}
	tx.holding[string(t)][string(key)] = &held[T]{table: t, key: bytes.Clone(key), record: copy(record), copy: copy}
	tx.heldCount++
}

func (tx *Tx) release(table string, key Key) { delete(tx.holding[table], string(key)) }

func (tx *Tx) storeHeld() {
	for _, h := range tx.replaced {
		h.store(tx)
	}
}

type cloner[T any] interface{ Clone() T }

// copier returns how to make a copy of a T that shares nothing that can change, or nil if that is not known.
func copier[T any]() func(T) T {
	if _, ok := any((*T)(nil)).(cloner[T]); ok {
		return func(record T) T { return any(&record).(cloner[T]).Clone() }
	}
	if isFlat(reflect.TypeFor[T]()) {
		return func(record T) T { return record }
	}
	return nil
}

var flatTypes sync.Map // reflect.Type → bool

// isFlat reports whether assigning a value copies it whole, and all of it is stored.
func isFlat(t reflect.Type) bool {
	if known, ok := flatTypes.Load(t); ok {
		return known.(bool)
	}
	flat := reflect.Bool <= t.Kind() && t.Kind() <= reflect.Uint64 || t.Kind() == reflect.String || t == reflect.TypeFor[time.Time]()
	if t.Kind() == reflect.Struct && !flat {
		flat = true
		for field := range t.Fields() {
			flat = flat && field.IsExported() && field.Tag.Get("json") != "-" && isFlat(field.Type)
		}
	}
	flatTypes.Store(t, flat)
	return flat
}
