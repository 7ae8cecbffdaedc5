package relaystore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Missed is the topic of a wake-up that says that others may have been lost.
const Missed = "missed"

// ErrNotEmpty says that [Load] was given a store that holds something.
var ErrNotEmpty = errors.New("the relay's store is not empty")

// ItemKind says what part of a store an [Item] is.
type ItemKind string

// The kinds of item, in the order in which [Dump] gives them.
const (
	ItemRecord ItemKind = "record"
	ItemEntry  ItemKind = "entry"
	ItemHead   ItemKind = "head"
	ItemTask   ItemKind = "task"
)

// Item is a piece of a store's content, in a form that every back end shares.
type Item struct {
	Kind ItemKind `json:"kind"`
	// Name is the table, the log's kind or the queue, and Key the record's key,
	// the log's ID or the lane.
	Name string `json:"name"`
	Key  []byte `json:"key"`
	// Seq is an entry's sequence or a log's head.
	Seq   int64 `json:"seq,omitzero"`
	Class uint8 `json:"class,omitzero"`
	// Time is the expiry or the due time.
	Time  time.Time `json:"time,omitzero"`
	Value []byte    `json:"value,omitzero"`
}

// portable is a store that can be copied whole. Every back end is one.
type portable interface {
	Dump(ctx context.Context, fn func(Item) error) error
	Load(ctx context.Context, items iter.Seq2[Item, error]) error
}

// Dump gives fn all that one snapshot of the store holds, while the store stays
// in use. A log's entries and a lane's tasks come in their order.
func Dump(ctx context.Context, s Store, fn func(Item) error) error {
	p, ok := s.(portable)
	if !ok {
		return errors.ErrUnsupported
	}
	return p.Dump(ctx, fn)
}

// Load fills an empty store that nothing else uses with what [Dump] gave. After
// a failure PostgreSQL is still empty, while a bbolt file must be thrown away.
func Load(ctx context.Context, s Store, items iter.Seq2[Item, error]) error {
	p, ok := s.(portable)
	if !ok {
		return errors.ErrUnsupported
	}
	return p.Load(ctx, items)
}

// Items returns the store's content as [Load] takes it.
func Items(ctx context.Context, s Store) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		enough := errors.New("enough")
		err := Dump(ctx, s, func(item Item) error {
			if !yield(item, nil) {
				return enough
			}
			return nil
		})
		if err != nil && !errors.Is(err, enough) {
			yield(Item{}, err)
		}
	}
}

// cutName splits off the name that starts a key.
func cutName(k []byte) (name string, rest []byte) {
	size, width := binary.Uvarint(k)
	return string(k[width:][:size]), k[width:][size:]
}

var contentBuckets = []bucket{recordBucket, entryBucket, headBucket, taskBucket}

func (s *boltStore) Dump(ctx context.Context, fn func(Item) error) error {
	return s.view(ctx, func(t *boltTx) error {
		for _, b := range contentBuckets {
			for k, v := range t.ascend(b, nil, nil) {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := fn(boltItem(b, k, v)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func boltItem(b bucket, k, v []byte) Item {
	name, rest := cutName(k)
	if b == recordBucket {
		r := decodeRecord(string(rest), v)
		return Item{Kind: ItemRecord, Name: name, Key: []byte(r.Key), Time: r.Expires, Value: r.Value}
	}
	id, _ := cutName(rest)
	switch b {
	case entryBucket:
		e := decodeEntry(lastNumber(k), v)
		return Item{Kind: ItemEntry, Name: name, Key: []byte(id), Seq: e.Seq, Class: e.Class, Time: e.Expires, Value: e.Value}
	case headBucket:
		return Item{Kind: ItemHead, Name: name, Key: []byte(id), Seq: number(v)}
	}
	return Item{Kind: ItemTask, Name: name, Key: []byte(id), Time: fromMillis(number(v)), Value: append([]byte{}, v[8:]...)}
}

func (s *boltStore) Load(ctx context.Context, items iter.Seq2[Item, error]) error {
	const perCommit = 16 << 20 // bytes, roughly
	err := s.Dump(ctx, func(Item) error { return ErrNotEmpty })
	if err != nil {
		return err
	}
	var batch []Item
	var size int
	flush := func() error {
		defer func() { batch, size = nil, 0 }()
		return s.update(ctx, func(t *boltTx) error {
			for _, item := range batch {
				if err := t.load(item); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for item, err := range items {
		if err != nil {
			return err
		}
		batch, size = append(batch, item), size+len(item.Value)+512
		if size > perCommit {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

func (t *boltTx) load(item Item) error {
	key := string(item.Key)
	log := Log{item.Name, key}
	switch item.Kind {
	case ItemRecord:
		return t.Put(item.Name, Record{key, item.Value, item.Time})
	case ItemEntry:
		return errors.Join(t.Advance(log, item.Seq), t.putEntry(log, Entry{item.Seq, item.Class, item.Time, item.Value}))
	case ItemHead:
		return t.Advance(log, item.Seq)
	case ItemTask:
		return t.Enqueue(item.Name, Task{Lane: key, Due: item.Time, Value: item.Value})
	}
	return fmt.Errorf("%w: it has an item of kind %.20q", ErrFormat, item.Kind)
}
