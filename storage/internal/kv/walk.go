package kv

import (
	"bytes"
	"iter"

	"go.etcd.io/bbolt"
)

// Walk yields the records whose keys have a prefix: from start on, or in reverse from just before it.
// The loop must not write to the table.
func (t *Table) Walk(prefix, start []byte, reverse bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		sources := [...]walker{walkChanges(t.latest, start, reverse), walkChanges(t.older, start, reverse), walkFile(t.stored(), start, reverse)}
		for {
			first := &sources[0]
			for i := 1; i < len(sources); i++ {
				switch other := &sources[i]; {
				case other.key == nil:
				case bytes.Equal(other.key, first.key): // which hides it
					other.step()
				case first.key == nil || (bytes.Compare(other.key, first.key) < 0) != reverse:
					first = other
				}
			}
			if first.key == nil || !bytes.HasPrefix(first.key, prefix) || first.value != nil && !yield(first.key, first.value) {
				return
			}
			first.step()
		}
	}
}

// walker steps through one source in one direction. Its key is nil at the end.
type walker struct {
	key, value []byte
	next       func() (key, value []byte)
}

func (w *walker) step() { w.key, w.value = w.next() }

func walkFile(shared *bbolt.Cursor, start []byte, reverse bool) (w walker) {
	if shared == nil {
		return w
	}
	c := shared.Bucket().Cursor()
	w.key, w.value = c.Seek(start)
	if !reverse {
		w.next = c.Next
		return w
	}
	w.next = c.Prev
	if w.key == nil {
		w.key, w.value = c.Last()
	} else {
		w.step()
	}
	return w
}

func walkChanges(changes *records, start []byte, reverse bool) (w walker) {
	if changes == nil || changes.Len() == 0 {
		return w
	}
	c := changes.Iter()
	move := c.Next
	if reverse {
		move = c.Prev
	}
	at := func(found bool) (key, value []byte) {
		if found && c.Key() == counterKey {
			found = move()
		}
		if !found {
			return nil, nil
		}
		return []byte(c.Key()), c.Value()
	}
	w.next = func() (key, value []byte) { return at(move()) }
	switch found := c.Seek(string(start)); {
	case !reverse:
		w.key, w.value = at(found)
	case found:
		w.step()
	default:
		w.key, w.value = at(c.Last())
	}
	return w
}
