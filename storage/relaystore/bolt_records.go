package relaystore

import (
	"bytes"
	"context"
	"errors"
)

func (t *boltTx) Get(table, name string) (Record, error) {
	v := t.get(recordBucket, named(table).text(name))
	if v == nil || t.passed(number(v)) {
		return Record{}, ErrNotFound
	}
	return decodeRecord(name, v), nil
}

func decodeRecord(name string, v []byte) Record {
	return Record{Key: name, Value: bytes.Clone(v[8:]), Expires: fromMillis(number(v))}
}

func (t *boltTx) Scan(table string, keys Keys) ([]Record, error) {
	base, start := named(table), keys.Prefix
	if keys.After != "" {
		start = max(start, keys.After+"\x00")
	}
	var records []Record
	for k, v := range t.ascend(recordBucket, base.text(keys.Prefix), base.text(start)) {
		if t.passed(number(v)) {
			continue
		}
		records = append(records, decodeRecord(string(k[len(base):]), v))
		if len(records) == keys.Limit {
			break
		}
	}
	return records, nil
}

func (t *boltTx) Put(table string, r Record) error {
	if err := checkKeys(table, r.Key); err != nil {
		return err
	}
	return t.setRecord(named(table).text(r.Key), append(key(nil).number(millis(r.Expires)), r.Value...))
}

// setRecord replaces or deletes a record, and keeps the expiry index in step.
func (t *boltTx) setRecord(k key, value []byte) error {
	var was, will int64
	if old := t.get(recordBucket, k); old != nil {
		was = number(old)
	}
	if value != nil {
		will = number(value)
	}
	if was != will && was != 0 {
		if err := t.set(recordExpiryBucket, append(key(nil).number(was), k...), nil); err != nil {
			return err
		}
	}
	if was != will && will != 0 {
		if err := t.set(recordExpiryBucket, append(key(nil).number(will), k...), present); err != nil {
			return err
		}
	}
	return t.set(recordBucket, k, value)
}

func (t *boltTx) Create(table string, r Record) error {
	if _, err := t.Get(table, r.Key); !errors.Is(err, ErrNotFound) {
		return ErrExists
	}
	return t.Put(table, r)
}

func (t *boltTx) Delete(table, name string) error {
	return t.setRecord(named(table).text(name), nil)
}

func (t *boltTx) Take(table, name string) (Record, error) {
	r, err := t.Get(table, name)
	if err != nil {
		return r, err
	}
	return r, t.Delete(table, name)
}

func (s *boltStore) Purge(ctx context.Context, limit int) (int, error) {
	var expired []key
	err := s.update(ctx, func(t *boltTx) error {
		for k := range t.ascend(recordExpiryBucket, nil, nil) {
			if len(expired) >= limit || !t.passed(number(k)) {
				break
			}
			expired = append(expired, bytes.Clone(k[8:]))
		}
		for _, k := range expired {
			if err := t.setRecord(k, nil); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(expired), nil
}
