package relaystore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

type bucket int

// The buckets, with their keys and values. A name in angle brackets has its
// length before it; numbers and times are 8 bytes, big-endian.
const (
	metaBucket         bucket = iota
	recordBucket              // <table> key: expiry, value
	recordExpiryBucket        // expiry <table> key
	headBucket                // <kind> <id>: head
	entryBucket               // <kind> <id> seq: class, expiry, value
	classBucket               // <kind> <id> class seq
	entryExpiryBucket         // <kind> expiry <id> seq
	taskBucket                // <queue> <lane> id: due, value
	dueBucket                 // <queue> due lane, for the oldest task of each lane
	queueBucket               // <queue>: tasks ever added, tasks waiting
	bucketCount
)

var bucketNames = [bucketCount][]byte{
	[]byte("meta"), []byte("records"), []byte("record expiry"), []byte("heads"), []byte("entries"),
	[]byte("classes"), []byte("entry expiry"), []byte("tasks"), []byte("due"), []byte("queues"),
}

// present is the value of an index key.
var present = []byte{1}

// boltTx is one update's part of a shared transaction. It remembers what it
// overwrote, so that it alone can be taken back.
type boltTx struct {
	tx      *bolt.Tx
	buckets [bucketCount]*bolt.Bucket
	recent  *recent
	now     time.Time
	undo    []change
	wakeups []Wakeup
}

type change struct {
	bucket bucket
	key    string
	value  []byte
	// old is what it replaced among the recent changes, if there was one.
	old      []byte
	replaced bool
}

func (t *boltTx) bucket(b bucket) *bolt.Bucket {
	if t.buckets[b] == nil {
		t.buckets[b] = t.tx.Bucket(bucketNames[b])
	}
	return t.buckets[b]
}

func (t *boltTx) get(b bucket, key []byte) []byte {
	if value, ok := t.recent.buckets[b].Get(string(key)); ok {
		return value
	}
	return t.bucket(b).Get(key)
}

// set stores value under key, or deletes the key if value is nil. It keeps value, which is never empty.
func (t *boltTx) set(b bucket, key, value []byte) error {
	switch {
	case value == nil && t.get(b, key) == nil:
		return nil
	case len(key) > bolt.MaxKeySize || len(value) > bolt.MaxValueSize: // the journal could never be folded
		return errors.New("a key or value is too large for the store")
	}
	c := change{bucket: b, key: string(key), value: value}
	c.old, c.replaced = t.recent.buckets[b].Set(c.key, value)
	t.undo = append(t.undo, c)
	return nil
}

func (t *boltTx) revert() {
	for _, c := range slices.Backward(t.undo) {
		if c.replaced {
			t.recent.buckets[c.bucket].Set(c.key, c.old)
		} else {
			t.recent.buckets[c.bucket].Delete(c.key)
		}
	}
}

func (t *boltTx) Wake(w Wakeup) {
	t.wakeups = append(t.wakeups, Wakeup{w.Topic, bytes.Clone(w.Data)})
}

func checkKeys(keys ...string) error {
	for _, k := range keys {
		if len(k) > MaxKey {
			return fmt.Errorf("a key of %d bytes is longer than the store's %d", len(k), MaxKey)
		}
	}
	return nil
}

// key is built by value: each method leaves its receiver as it was.
type key []byte

func (k key) name(s string) key {
	// One allocation, with room for the length.
	return append(binary.AppendUvarint(append(make(key, 0, len(k)+2+len(s)), k...), uint64(len(s))), s...)
}
func (k key) text(s string) key  { return append(slices.Clip(k), s...) }
func (k key) number(n int64) key { return binary.BigEndian.AppendUint64(slices.Clip(k), uint64(n)) }
func named(s string) key         { return key(nil).name(s) }
func number(b []byte) int64      { return int64(binary.BigEndian.Uint64(b)) }
func lastNumber(b []byte) int64  { return number(b[len(b)-8:]) }

// millis encodes the zero time as 0 and every other as a positive number.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.UnixMilli(), 1)
}

func fromMillis(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMilli(n)
}

func (t *boltTx) passed(expiry int64) bool { return expiry != 0 && expiry <= t.now.UnixMilli() }
