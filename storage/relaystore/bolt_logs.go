package relaystore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

func (l Log) key() key { return named(l.Kind).name(l.ID) }

func (l Log) classKey(class uint8) key { return append(slices.Clip(l.key()), class) }

func (t *boltTx) Head(log Log) (int64, error) {
	if v := t.get(headBucket, log.key()); v != nil {
		return number(v), nil
	}
	return -1, nil
}

func (t *boltTx) Advance(log Log, head int64) error {
	if err := checkKeys(log.Kind, log.ID); err != nil {
		return err
	}
	if current, err := t.Head(log); err != nil || head <= current {
		return err
	}
	return t.set(headBucket, log.key(), key(nil).number(head))
}

func (t *boltTx) Entry(log Log, seq int64) (Entry, error) {
	v := t.get(entryBucket, log.key().number(seq))
	if v == nil {
		return Entry{}, ErrNotFound
	}
	return decodeEntry(seq, v), nil
}

func decodeEntry(seq int64, v []byte) Entry {
	return Entry{Seq: seq, Class: v[0], Expires: fromMillis(number(v[1:])), Value: bytes.Clone(v[9:])}
}

func (t *boltTx) Read(log Log, span Span) ([]Entry, error) {
	from, before := max(span.From, 0), span.Before
	if before == 0 {
		before = math.MaxInt64
	}
	if from >= before {
		return nil, nil
	}
	source, prefix := entryBucket, log.key()
	if span.Class != 0 {
		source, prefix = classBucket, log.classKey(span.Class)
	}
	start := from
	if span.Reverse {
		start = before
	}
	var entries []Entry
	size := 0
	for k, v := range t.bucket(source).Walk(prefix, prefix.number(start), span.Reverse) {
		seq := lastNumber(k)
		if seq < from || seq >= before {
			break
		}
		if span.Class != 0 {
			v = t.get(entryBucket, log.key().number(seq))
			if v == nil {
				return nil, damaged(errors.New("an entry is missing"))
			}
		}
		e := decodeEntry(seq, v)
		entries, size = append(entries, e), size+len(e.Value)
		if len(entries) == span.Limit || span.MaxBytes > 0 && size >= span.MaxBytes {
			break
		}
	}
	return entries, nil
}

func (t *boltTx) Expired(kind string, limit int) ([]Position, error) {
	var found []Position
	prefix := named(kind)
	for k := range t.ascend(entryExpiryBucket, prefix, prefix) {
		k = k[len(prefix):]
		if len(found) >= limit || !t.passed(number(k)) {
			break
		}
		_, n := binary.Uvarint(k[8:])
		found = append(found, Position{Log{kind, string(k[8+n : len(k)-8])}, lastNumber(k)})
	}
	return found, nil
}

func (t *boltTx) Append(log Log, e Entry) (int64, error) {
	head, err := t.Head(log)
	if err != nil {
		return 0, err
	}
	e.Seq = head + 1
	if err := checkKeys(log.Kind, log.ID); err != nil {
		return 0, err
	}
	return e.Seq, errors.Join(t.set(headBucket, log.key(), key(nil).number(e.Seq)), t.putEntry(log, e))
}

func (t *boltTx) Replace(log Log, e Entry) error {
	if t.get(entryBucket, log.key().number(e.Seq)) == nil {
		return ErrNotFound
	}
	if err := t.Remove(log, e.Seq); err != nil {
		return err
	}
	return t.putEntry(log, e)
}

func (t *boltTx) putEntry(log Log, e Entry) error {
	expiry := millis(e.Expires)
	return errors.Join(
		t.set(entryBucket, log.key().number(e.Seq), append(key{e.Class}.number(expiry), e.Value...)),
		t.indexEntry(log, e.Seq, e.Class, expiry, present),
	)
}

func (t *boltTx) Remove(log Log, seq int64) error {
	k := log.key().number(seq)
	v := t.get(entryBucket, k)
	if v == nil {
		return nil
	}
	return errors.Join(t.indexEntry(log, seq, v[0], number(v[1:]), nil), t.set(entryBucket, k, nil))
}

// indexEntry adds an entry to its indexes, or takes it out if mark is nil.
func (t *boltTx) indexEntry(log Log, seq int64, class uint8, expiry int64, mark []byte) error {
	if class != 0 {
		if err := t.set(classBucket, log.classKey(class).number(seq), mark); err != nil {
			return err
		}
	}
	if expiry == 0 {
		return nil
	}
	return t.set(entryExpiryBucket, named(log.Kind).number(expiry).name(log.ID).number(seq), mark)
}
