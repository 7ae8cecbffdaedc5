package relaystore

import (
	"bytes"
	"iter"

	"github.com/tidwall/btree"
)

// recent holds the changes that are in the journal and not yet in their buckets. A nil value is a
// deletion. Readers share one that is never changed again; the writer works on a copy.
type recent struct {
	buckets [bucketCount]*btree.Map[string, []byte]
	// bytes and commits measure the journal.
	bytes, commits int
}

func newRecent() *recent {
	r := new(recent)
	for b := range r.buckets {
		r.buckets[b] = btree.NewMap[string, []byte](8) // small nodes, as each commit copies those that it touches
	}
	return r
}

// copy takes constant time. Only the writer may call it.
func (r *recent) copy() *recent {
	c := *r
	for b, changes := range r.buckets {
		c.buckets[b] = changes.Copy()
	}
	return &c
}

// walker steps through keys in one direction. Its key is nil at the end.
type walker struct {
	key, value []byte
	next       func() (key, value []byte)
}

func (w *walker) step() { w.key, w.value = w.next() }

func (t *boltTx) walkStored(b bucket, start []byte, reverse bool) walker {
	c := t.bucket(b).Cursor()
	w := walker{next: c.Next}
	if w.key, w.value = c.Seek(start); reverse {
		if w.next = c.Prev; w.key == nil {
			w.key, w.value = c.Last()
		} else {
			w.step()
		}
	}
	return w
}

func (t *boltTx) walkRecent(b bucket, start []byte, reverse bool) walker {
	c := t.recent.buckets[b].Iter()
	at := func(found bool) (key, value []byte) {
		if !found {
			return nil, nil
		}
		return []byte(c.Key()), c.Value()
	}
	w := walker{next: func() (key, value []byte) { return at(c.Next()) }}
	if w.key, w.value = at(c.Seek(string(start))); reverse {
		if w.next = func() (key, value []byte) { return at(c.Prev()) }; w.key == nil {
			w.key, w.value = at(c.Last())
		} else {
			w.step()
		}
	}
	return w
}

// walk yields the pairs whose keys have the prefix: from start on, or in reverse from just before
// it. The loop must not write.
func (t *boltTx) walk(b bucket, prefix, start []byte, reverse bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(k, v []byte) bool) {
		stored, recent := t.walkStored(b, start, reverse), t.walkRecent(b, start, reverse)
		for stored.key != nil || recent.key != nil {
			first := &recent
			switch order := bytes.Compare(stored.key, recent.key); {
			case stored.key == nil:
			case order == 0:
				stored.step()
			case recent.key == nil || (order < 0) != reverse:
				first = &stored
			}
			if !bytes.HasPrefix(first.key, prefix) || first.value != nil && !yield(first.key, first.value) {
				return
			}
			first.step()
		}
	}
}

func (t *boltTx) ascend(b bucket, prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return t.walk(b, prefix, start, false)
}
