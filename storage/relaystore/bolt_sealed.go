package relaystore

import (
	"errors"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// Sealer encrypts a store's content. It is safe for concurrent use.
type Sealer interface {
	// Seal encrypts a value, which then opens only with the same place.
	Seal(place, value []byte) []byte
	Open(place, sealed []byte) ([]byte, error)
	// Outdated reports whether a value was sealed with a key that is to be destroyed.
	Outdated(sealed []byte) bool
}

// A sealed store has no buckets but meta and these two. Each pair gets a slot, a number that is never
// given out again. Their order is known only to the [index], which opening builds from the first table.
const (
	sealedKeys   = "sealed keys"   // slot: the bucket's number and the key
	sealedValues = "sealed values" // slot: the value
)

func slotKey(slot uint64) key { return key(nil).number(int64(slot)) }

func placeOf(table string, slot []byte) []byte {
	return named("relay.db").name(table).text(string(slot))
}

// index has the slots of one commit's pairs, by the bucket's number and the key.
type index struct {
	slots *btree.Map[string, uint64]
	// version is the counter of sealedKeys after that commit. Each commit raises it.
	version uint64
	// next is the index of the commit after it, which may be under way or have failed.
	next atomic.Pointer[index]
}

// sealing is what a sealed store keeps in memory.
type sealing struct {
	Sealer
	// committed never runs ahead of the store.
	committed atomic.Pointer[index]
}

var errUnsealable = errors.New("a record does not open with the profile's keys")

func newSealing(db *kv.DB, sealer Sealer) (*sealing, error) {
	s, all := &sealing{Sealer: sealer}, &index{slots: new(btree.Map[string, uint64])}
	s.committed.Store(all)
	return s, db.View(func(tx *kv.Tx) error {
		table := tx.Table(sealedKeys)
		for slot, sealed := range table.Walk(nil, nil, false) {
			name, err := sealer.Open(placeOf(sealedKeys, slot), sealed)
			if err != nil {
				return damaged(errUnsealable)
			}
			all.slots.Set(string(name), uint64(number(slot)))
		}
		all.version = table.Counter()
		return nil
	})
}

// floor returns an index to give to [sealing.begin] for any transaction that starts afterwards.
func (s *sealing) floor() *index {
	if s == nil {
		return nil
	}
	return s.committed.Load()
}

// begin returns the transaction's own view of the slots, or nil if the store is not sealed.
func (s *sealing) begin(tx *kv.Tx, at *index) *sealedTx {
	if s == nil {
		return nil
	}
	t := &sealedTx{sealing: s, keys: tx.Table(sealedKeys), values: tx.Table(sealedValues)}
	for version := t.keys.Counter(); at.version < version; {
		at = at.next.Load()
	}
	t.base, t.slots = at, at.slots
	return t
}

// sealedTx is one transaction of a sealed store.
type sealedTx struct {
	*sealing
	keys, values *kv.Table
	base         *index
	slots        *btree.Map[string, uint64]
	// damaged is set when a value does not open. That reads as missing, and fails the transaction.
	damaged bool
}

// outcome returns err, unless the transaction has met damage since the last call.
func (t *sealedTx) outcome(err error) error {
	if t == nil || !t.damaged {
		return err
	}
	t.damaged = false
	return damaged(errUnsealable)
}

// savepoint must come before any write. It returns a function that takes those back from the slots.
func (t *sealedTx) savepoint() (revert func()) {
	if t == nil {
		return func() {}
	}
	kept := t.slots
	t.slots = kept.Copy()
	return func() { t.slots = kept }
}

// stage leaves the index where those who see the transaction's commit find it.
func (t *sealedTx) stage() (_ *index, err error) {
	next := &index{slots: t.slots}
	next.version, err = t.keys.Next()
	t.base.next.Store(next)
	return next, err
}

// sealedTable is one bucket of a sealed store.
type sealedTable struct {
	*sealedTx
	bucket bucket
}

func (t sealedTable) name(key []byte) string { return string(rune(t.bucket)) + string(key) }

func (t sealedTable) value(slot uint64) []byte {
	at := slotKey(slot)
	value, err := t.Open(placeOf(sealedValues, at), t.values.Get(at))
	if err != nil {
		t.damaged = true
		return nil
	}
	return value
}

func (t sealedTable) Get(key []byte) []byte {
	if slot, found := t.slots.Get(t.name(key)); found {
		return t.value(slot)
	}
	return nil
}

func (t sealedTable) Put(key, value []byte) (err error) {
	name := t.name(key)
	slot, found := t.slots.Get(name)
	if !found {
		slot, err = t.keys.Next()
		if err != nil {
			return err
		}
		if err := t.keys.Put(slotKey(slot), t.Seal(placeOf(sealedKeys, slotKey(slot)), []byte(name))); err != nil {
			return err
		}
		t.slots.Set(name, slot)
	}
	return t.values.Put(slotKey(slot), t.Seal(placeOf(sealedValues, slotKey(slot)), value))
}

func (t sealedTable) Delete(key []byte) error {
	slot, found := t.slots.Delete(t.name(key))
	if !found {
		return nil
	}
	return errors.Join(t.keys.Delete(slotKey(slot)), t.values.Delete(slotKey(slot)))
}

func (t sealedTable) Walk(prefix, start []byte, reverse bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		within, from, walk := t.name(prefix), t.name(start), t.slots.Ascend
		if reverse {
			walk = t.slots.Descend
		}
		walk(from, func(name string, slot uint64) bool {
			if reverse && name == from {
				return true
			} else if !strings.HasPrefix(name, within) {
				return false
			}
			value := t.value(slot)
			return value != nil && yield([]byte(name[1:]), value)
		})
	}
}
