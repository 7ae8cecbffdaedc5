package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/godwit-im/godwit/storage/relaystore"
)

func (t *tx) Get(table, key string) (relaystore.Record, error) {
	id, c := recordID{table, key}, t.shared
	r, found := t.written.records[id]
	if !found {
		r, found = c.known.records[id]
	}
	if !found {
		c.wanted.records = append(c.wanted.records, id)
		if err := t.await(); err != nil {
			return relaystore.Record{}, err
		}
		r = c.known.records[id]
	}
	if !r.present || r.expires != 0 && r.expires <= millis(t.now) {
		return relaystore.Record{}, relaystore.ErrNotFound
	}
	return relaystore.Record{Key: key, Value: bytes.Clone(r.value), Expires: fromMillis(r.expires)}, nil
}

func (t *tx) Take(table, key string) (relaystore.Record, error) {
	r := relaystore.Record{Key: key}
	err := t.change(`DELETE FROM godwit_records WHERE name = $1 AND key = $2 AND (expires = 0 OR expires > $3) RETURNING expires, value`,
		args(table, key, t.now), instant{&r.Expires}, &r.Value)
	if err != nil {
		return relaystore.Record{}, err
	}
	t.written.setRecord(recordID{table, key}, row{})
	return r, nil
}

func (t *tx) Scan(table string, keys relaystore.Keys) (records []relaystore.Record, err error) {
	if len(t.unsent.records) > 0 {
		t.expose()
	}
	from := keys.Prefix
	if keys.After != "" {
		from = max(from, keys.After+"\x00")
	}
	// No key is longer than MaxKey, so this follows all that have the prefix.
	to := keys.Prefix + strings.Repeat("\xff", max(relaystore.MaxKey-len(keys.Prefix), 0))
	var r relaystore.Record
	var key []byte
	err = t.query(`SELECT key, expires, value FROM godwit_records
		WHERE name = $1 AND key BETWEEN $2 AND $3 AND (expires = 0 OR expires > $4) ORDER BY key LIMIT $5`,
		args(table, from, to, t.now, rowLimit(keys.Limit)), []any{&key, instant{&r.Expires}, &r.Value},
		func() { r.Key = string(key); records = append(records, r) })
	return records, err
}

func newRow(r relaystore.Record) row {
	return row{present: true, expires: millis(r.Expires), value: append([]byte{}, r.Value...)}
}

func (t *tx) setRecord(id recordID, r row) error {
	t.wrote = true
	t.written.setRecord(id, r)
	t.unsent.setRecord(id, r)
	return t.shared.failure
}

func (t *tx) Put(table string, r relaystore.Record) error {
	if err := checkKeys(table, r.Key); err != nil {
		return err
	}
	return t.setRecord(recordID{table, r.Key}, newRow(r))
}

func (t *tx) Create(table string, r relaystore.Record) error {
	if err := checkKeys(table, r.Key); err != nil {
		return err
	}
	// Most often it exists, and finding that out holds up no other update.
	if _, err := t.Get(table, r.Key); !errors.Is(err, relaystore.ErrNotFound) {
		return cmp.Or(err, relaystore.ErrExists)
	}
	err := t.change(`INSERT INTO godwit_records AS old VALUES ($1, $2, $3, $4)
		ON CONFLICT (name, key) DO UPDATE SET expires = $3, value = $4 WHERE old.expires BETWEEN 1 AND $5 RETURNING true`,
		args(table, r.Key, r.Expires, r.Value, t.now), new(bool))
	if errors.Is(err, relaystore.ErrNotFound) {
		return relaystore.ErrExists
	}
	t.written.setRecord(recordID{table, r.Key}, newRow(r))
	return err
}

func (t *tx) Delete(table, key string) error { return t.setRecord(recordID{table, key}, row{}) }

// Purge implements [relaystore.Store]. It passes over a record that is being written.
func (s *Store) Purge(ctx context.Context, limit int) (purged int, err error) {
	err = s.update(ctx, nil, func(t *tx) error {
		return t.change(`WITH gone AS (DELETE FROM godwit_records WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM godwit_records WHERE expires <> 0 AND expires <= $1 ORDER BY expires LIMIT $2 FOR UPDATE SKIP LOCKED
			)) RETURNING true) SELECT count(*) FROM gone`, args(t.now, max(limit, 0)), &purged)
	})
	if err != nil {
		return 0, err
	}
	return purged, nil
}
