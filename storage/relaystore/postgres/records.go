package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/godwit-im/godwit/storage/relaystore"
)

func (t *tx) Get(table, key string) (relaystore.Record, error) {
	return t.record(`SELECT expires, value FROM godwit_records
		WHERE name = $1 AND key = $2 AND (expires = 0 OR expires > $3)`, table, key)
}

func (t *tx) Take(table, key string) (relaystore.Record, error) {
	t.wrote = true
	return t.record(`DELETE FROM godwit_records
		WHERE name = $1 AND key = $2 AND (expires = 0 OR expires > $3) RETURNING expires, value`, table, key)
}

func (t *tx) record(sql, table, key string) (relaystore.Record, error) {
	r := relaystore.Record{Key: key}
	if err := t.one(sql, args(table, key, t.now), instant{&r.Expires}, &r.Value); err != nil {
		return relaystore.Record{}, err
	}
	return r, nil
}

func (t *tx) Scan(table string, keys relaystore.Keys) (records []relaystore.Record, err error) {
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

const upsertRecord = `INSERT INTO godwit_records AS old VALUES ($1, $2, $3, $4)
	ON CONFLICT (name, key) DO UPDATE SET expires = $3, value = $4`

func (t *tx) Put(table string, r relaystore.Record) error {
	if err := checkKeys(table, r.Key); err != nil {
		return err
	}
	return t.write(upsertRecord, args(table, r.Key, r.Expires, r.Value)...)
}

func (t *tx) Create(table string, r relaystore.Record) error {
	if err := checkKeys(table, r.Key); err != nil {
		return err
	}
	t.wrote = true
	err := t.one(upsertRecord+" WHERE old.expires BETWEEN 1 AND $5 RETURNING true", args(table, r.Key, r.Expires, r.Value, t.now), new(bool))
	if errors.Is(err, relaystore.ErrNotFound) {
		return relaystore.ErrExists
	}
	return err
}

func (t *tx) Delete(table, key string) error {
	return t.write("DELETE FROM godwit_records WHERE name = $1 AND key = $2", args(table, key)...)
}

// Purge implements [relaystore.Store]. It passes over a record that is being written.
func (s *Store) Purge(ctx context.Context, limit int) (purged int, err error) {
	err = s.update(ctx, nil, func(t *tx) error {
		t.wrote = true
		return t.one(`WITH gone AS (DELETE FROM godwit_records WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM godwit_records WHERE expires <> 0 AND expires <= $1 ORDER BY expires LIMIT $2 FOR UPDATE SKIP LOCKED
			)) RETURNING true) SELECT count(*) FROM gone`, args(t.now, max(limit, 0)), &purged)
	})
	if err != nil {
		return 0, err
	}
	return purged, nil
}
