package profile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"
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
type Table[T any] string

func (t Table[T]) place(key Key) []byte {
	return append(append(append(make([]byte, 0, len(t)+1+len(key)), t...), 0), key...)
}

func (t Table[T]) open(tx *Tx, key Key, sealed []byte) (record T, ok bool) {
	plain, err := tx.vault.Open(t.place(key), sealed)
	if err != nil || json.Unmarshal(plain, &record) != nil {
		tx.fail(damaged(fmt.Errorf("a record in %s is unreadable", string(t))))
		return *new(T), false
	}
	return record, true
}

func (t Table[T]) raw(tx *Tx, key Key) []byte {
	if bucket := tx.bolt.Bucket([]byte(t)); bucket != nil {
		return bucket.Get(key)
	}
	return nil
}

// Get returns the record at key, if there is one.
func (t Table[T]) Get(tx *Tx, key Key) (record T, ok bool) {
	if sealed := t.raw(tx, key); sealed != nil {
		return t.open(tx, key, sealed)
	}
	return record, false
}

// Has reports whether there is a record at key, without decrypting it.
func (t Table[T]) Has(tx *Tx, key Key) bool { return t.raw(tx, key) != nil }

func (t Table[T]) writable(tx *Tx) *bbolt.Bucket {
	bucket, err := tx.bolt.CreateBucketIfNotExists([]byte(t))
	tx.fail(err)
	tx.changed = true
	return bucket
}

// Put stores record at key.
func (t Table[T]) Put(tx *Tx, key Key, record T) {
	plain, err := json.Marshal(record)
	if err != nil { // which may quote the record
		tx.fail(fmt.Errorf("a record in %s cannot be written as JSON", string(t)))
	} else if bucket := t.writable(tx); bucket != nil {
		seal := tx.vault.Seal
		if t.secret() {
			if seal = tx.vault.SealPassing; t.Has(tx, key) {
				t.noteSpent(tx)
			}
		}
		if key.counts() { // so a page that is split gets no more records, and need keep no room for them
			bucket.FillPercent = 0.95
		}
		tx.fail(bucket.Put(key, seal(t.place(key), plain)))
	}
}

// Delete removes the record at key, and reports whether there was one.
func (t Table[T]) Delete(tx *Tx, key Key) bool {
	if !t.Has(tx, key) {
		return false
	}
	if bucket := t.writable(tx); bucket != nil {
		t.noteSpent(tx)
		tx.fail(bucket.Delete(key))
	}
	return true
}

// Next advances the table's counter, which starts at 1 and never goes back.
func (t Table[T]) Next(tx *Tx) (n uint64) {
	if bucket := t.writable(tx); bucket != nil {
		var err error
		n, err = bucket.NextSequence()
		tx.fail(err)
	}
	return n
}

// Counter returns what [Table.Next] last returned, or 0.
func (t Table[T]) Counter(tx *Tx) uint64 {
	if bucket := tx.bolt.Bucket([]byte(t)); bucket != nil {
		return bucket.Sequence()
	}
	return 0
}

// Range selects records by key. The zero value is the whole table, ascending.
type Range struct {
	// Prefix is what every key starts with.
	Prefix Key
	// Beyond is a key, with the prefix, just after which to start: above it, or below it in reverse.
	Beyond  Key
	Reverse bool
}

// Scan yields the records in r. The loop may write to the table.
func (t Table[T]) Scan(tx *Tx, r Range) iter.Seq2[Key, T] {
	return func(yield func(Key, T) bool) {
		bucket := tx.bolt.Bucket([]byte(t))
		if bucket == nil {
			return
		}
		cursor := bucket.Cursor()
		for key, sealed := r.seek(cursor); key != nil; {
			record, ok := t.open(tx, key, sealed)
			if r.Beyond = key; !ok || !yield(key, record) {
				return
			}
			switch {
			case tx.bolt.Writable(): // a write would upset the cursor
				key, sealed = r.seek(cursor)
			case r.Reverse:
				key, sealed = r.within(cursor.Prev())
			default:
				key, sealed = r.within(cursor.Next())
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

// Clear deletes the records whose keys start with prefix.
func (t Table[T]) Clear(tx *Tx, prefix Key) {
	r := Range{Prefix: prefix}
	for r.Beyond, _ = t.seek(tx, r); r.Beyond != nil && tx.err == nil; r.Beyond, _ = t.seek(tx, r) {
		t.Delete(tx, r.Beyond)
	}
}

// seek finds the first record in r.
func (t Table[T]) seek(tx *Tx, r Range) (Key, []byte) {
	bucket := tx.bolt.Bucket([]byte(t))
	if bucket == nil {
		return nil, nil
	}
	return r.seek(bucket.Cursor())
}

func (r Range) seek(cursor *bbolt.Cursor) (Key, []byte) {
	var key, sealed []byte
	switch {
	case r.Reverse:
		bound := r.Beyond
		if bound == nil {
			bound = slices.Concat(r.Prefix, bytes.Repeat([]byte{0xff}, 64))
		}
		if key, _ = cursor.Seek(bound); key == nil {
			key, sealed = cursor.Last()
		} else {
			key, sealed = cursor.Prev()
		}
	case r.Beyond != nil:
		key, sealed = cursor.Seek(append(slices.Clip(r.Beyond), 0))
	default:
		key, sealed = cursor.Seek(r.Prefix)
	}
	return r.within(key, sealed)
}

func (r Range) within(key, sealed []byte) (Key, []byte) {
	if key == nil || !bytes.HasPrefix(key, r.Prefix) {
		return nil, nil
	}
	return bytes.Clone(key), sealed
}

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
