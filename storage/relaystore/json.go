package relaystore

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// Table is a table whose records are values of T, stored as JSON.
type Table[T any] string

// Get returns the value under key. An absent one is the zero value and false.
func (t Table[T]) Get(r Reader, key string) (v T, found bool, err error) {
	rec, err := r.Get(string(t), key)
	if errors.Is(err, ErrNotFound) {
		return v, false, nil
	}
	if err != nil {
		return v, false, err
	}
	v, err = t.Decode(rec)
	return v, err == nil, err
}

// Put stores v under key for good.
func (t Table[T]) Put(tx Tx, key string, v T) error {
	return t.PutUntil(tx, key, v, time.Time{})
}

// PutUntil stores v under key until it expires.
func (t Table[T]) PutUntil(tx Tx, key string, v T, expires time.Time) error {
	data, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("encoding a record of %s: %w", string(t), err)
	}
	return tx.Put(string(t), Record{Key: key, Value: data, Expires: expires})
}

// Delete removes the value under key, if there is one.
func (t Table[T]) Delete(tx Tx, key string) error { return tx.Delete(string(t), key) }

// Keyed is a value with the key that it is stored under.
type Keyed[T any] struct {
	Key   string
	Value T
}

// Scan returns values in key order.
func (t Table[T]) Scan(r Reader, keys Keys) ([]Keyed[T], error) {
	records, err := r.Scan(string(t), keys)
	if err != nil {
		return nil, err
	}
	values := make([]Keyed[T], len(records))
	for i, rec := range records {
		values[i].Key = rec.Key
		values[i].Value, err = t.Decode(rec)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Decode reads one of the table's records.
func (t Table[T]) Decode(rec Record) (v T, err error) {
	if err := json.Unmarshal(rec.Value, &v); err != nil {
		return v, fmt.Errorf("decoding a record of %s: %w", string(t), err)
	}
	return v, nil
}
