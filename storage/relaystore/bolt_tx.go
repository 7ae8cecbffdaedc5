package relaystore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/godwit-im/godwit/storage/internal/kv"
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

var bucketNames = [bucketCount]string{
	"meta", "records", "record expiry", "heads", "entries", "classes", "entry expiry", "tasks", "due", "queues",
}

// present is the value of an index key.
var present = []byte{1}

// pairs is a bucket's content, as [kv.Table] gives it.
type pairs interface {
	Get(key []byte) []byte
	Put(key, value []byte) error
	Delete(key []byte) error
	Walk(prefix, start []byte, reverse bool) iter.Seq2[[]byte, []byte]
}

// boltTx is a snapshot, or one update's part of a shared transaction.
type boltTx struct {
	tx      *kv.Tx
	sealed  *sealedTx // nil if the store is plain
	buckets [bucketCount]pairs
	now     time.Time
	wakeups []Wakeup
}

func (t *boltTx) bucket(b bucket) pairs {
	switch {
	case t.buckets[b] != nil:
	case t.sealed != nil:
		t.buckets[b] = sealedTable{t.sealed, b}
	default:
		t.buckets[b] = t.tx.Table(bucketNames[b])
	}
	return t.buckets[b]
}

func (t *boltTx) get(b bucket, key []byte) []byte { return t.bucket(b).Get(key) }

// set stores value under key, or deletes the key if value is nil. It keeps value, which is never empty.
func (t *boltTx) set(b bucket, key, value []byte) error {
	if value == nil {
		return t.bucket(b).Delete(key)
	}
	return t.bucket(b).Put(key, value)
}

// ascend yields the pairs whose keys have the prefix, from start on. The loop must not write.
func (t *boltTx) ascend(b bucket, prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return t.bucket(b).Walk(prefix, start, false)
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
