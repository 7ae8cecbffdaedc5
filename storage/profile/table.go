package profile

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// Key is a record's place in its table. It is stored in the clear, so build it only from numbers
// and [Tx.Blind].
type Key []byte

// Number returns the key of a sequence of numbers. Such keys sort as their numbers do.
func Number(numbers ...uint64) Key { return Key(nil).Then(numbers...) }

// Then returns k followed by numbers.
func (k Key) Then(numbers ...uint64) Key {
	k = slices.Grow(slices.Clip(k), 8*len(numbers))
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, n)
	}
	return k
}

// Last returns the number that k ends in.
func (k Key) Last() uint64 { return binary.BigEndian.Uint64(k[len(k)-8:]) }

// counts reports whether k starts with a counter, and not with a digest.
func (k Key) counts() bool { return len(k) >= 8 && binary.BigEndian.Uint32(k) == 0 }

// Table is an ordered map of records of one type, stored as JSON. Its value is its name.
//
// A T that refers to other memory, and is read often, may have a method Clone() T. It is then
// spared being decoded again while it has not changed.
type Table[T any] string

func (t Table[T]) in(tx *Tx) *kv.Table { return tx.kv.Table(string(t)) }

func (t Table[T]) place(key Key) []byte {
	return append(append(append(make([]byte, 0, len(t)+1+len(key)), t...), 0), key...)
}

func (t Table[T]) open(tx *Tx, key Key, sealed []byte) (record T, ok bool) {
	plain, err := tx.vault.Open(t.place(key), sealed)
	if err != nil || json.Unmarshal(plain, &record, ownNames) != nil && json.Unmarshal(plain, &record, ownNames, emptyIDs) != nil {
		tx.fail(damaged(fmt.Errorf("a record in %s is unreadable", string(t))))
		return *new(T), false
	}
	return record, true
}

// ownNames spares a search for repeated names in what only this package writes.
var ownNames = jsontext.AllowDuplicateNames(true)

// emptyIDs reads back an ID that was stored unset, which its own type refuses. It is too slow for every record.
var emptyIDs = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ encoding.TextUnmarshaler) error {
	if bytes.HasPrefix(bytes.TrimLeft(d.UnreadBuffer(), ":,"), []byte(`""`)) {
		return d.SkipValue()
	}
	return errors.ErrUnsupported
}))

// Get returns the record at key, if there is one.
func (t Table[T]) Get(tx *Tx, key Key) (record T, ok bool) {
	if h := t.held(tx, key); h != nil {
		return h.copy(h.record), true
	}
	sealed := t.in(tx).Get(key)
	if sealed == nil {
		return record, false
	}
	record, ok = t.recall(tx, key, sealed)
	if ok {
		t.hold(tx, key, record)
	}
	return record, ok
}

// Has reports whether there is a record at key, without decrypting it.
func (t Table[T]) Has(tx *Tx, key Key) bool { return t.in(tx).Get(key) != nil }

// Put stores record at key.
func (t Table[T]) Put(tx *Tx, key Key, record T) {
	if t.secret() && t.Has(tx, key) {
		t.noteSpent(tx)
	}
	if h := t.held(tx, key); h != nil {
		h.replace(tx, record)
	} else {
		t.write(tx, key, record)
	}
}

func (t Table[T]) write(tx *Tx, key Key, record T) {
	plain, err := json.Marshal(&record)
	if err != nil { // which may quote the record
		tx.fail(fmt.Errorf("a record in %s cannot be written as JSON", string(t)))
		return
	}
	seal := tx.vault.Seal
	if t.secret() {
		seal = tx.vault.SealPassing
	}
	tx.fail(t.in(tx).Put(key, seal(t.place(key), plain)))
}

// Delete removes the record at key, and reports whether there was one.
func (t Table[T]) Delete(tx *Tx, key Key) bool {
	if !t.Has(tx, key) {
		return false
	}
	t.noteSpent(tx)
	tx.release(string(t), key)
	tx.fail(t.in(tx).Delete(key))
	return true
}

// Next advances the table's counter, which starts at 1 and never goes back.
func (t Table[T]) Next(tx *Tx) uint64 {
	n, err := t.in(tx).Next()
	tx.fail(err)
	return n
}

// Counter returns what [Table.Next] last returned, or 0.
func (t Table[T]) Counter(tx *Tx) uint64 { return t.in(tx).Counter() }

// Len counts the records. It visits every page of the table, but decrypts nothing.
func (t Table[T]) Len(tx *Tx) int { return t.in(tx).Len() }

// Cell is a table of one record. Its value is its name.
type Cell[T any] string

var cellKey = Key{0}

// Get returns the record, or the zero value and false.
func (c Cell[T]) Get(tx *Tx) (T, bool) { return Table[T](c).Get(tx, cellKey) }

// Put stores the record.
func (c Cell[T]) Put(tx *Tx, record T) { Table[T](c).Put(tx, cellKey, record) }

// Delete removes the record.
func (c Cell[T]) Delete(tx *Tx) { Table[T](c).Delete(tx, cellKey) }

// Edit changes the record in place, starting from the zero value if there is none.
func (c Cell[T]) Edit(tx *Tx, edit func(*T)) {
	record, _ := c.Get(tx)
	edit(&record)
	c.Put(tx, record)
}
