package postgres

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// changes are writes that the database has not been sent. The zero value is none.
type changes struct {
	values
	entries []entryChange
	// statements change the queues.
	statements []statement
}

// entryChange adds an entry, or removes the one at its sequence.
type entryChange struct {
	log    relaystore.Log
	entry  relaystore.Entry
	remove bool
}

type statement struct {
	sql  string
	args []any
}

func (c *changes) add(later changes) {
	c.values.add(later.values)
	c.entries = append(c.entries, later.entries...)
	c.statements = append(c.statements, later.statements...)
}

// flush moves the changes to a pipeline, where the new rows of a table share a statement. Records
// and heads are written in key order, so that no two transactions wait for each other's rows.
func (c *changes) flush(pipeline *pgx.Batch) {
	c.flushRecords(pipeline)
	c.flushHeads(pipeline)
	c.flushEntries(pipeline)
	for _, s := range c.statements {
		pipeline.Queue(s.sql, s.args...)
	}
	*c = changes{}
}

func (c *changes) flushRecords(pipeline *pgx.Batch) {
	var tables, keys, contents [][]byte
	var expiries []int64
	inOrder := func(a, b recordID) int { return cmp.Or(cmp.Compare(a.table, b.table), cmp.Compare(a.key, b.key)) }
	for _, id := range slices.SortedFunc(maps.Keys(c.records), inOrder) {
		r := c.records[id]
		if !r.present {
			pipeline.Queue("DELETE FROM godwit_records WHERE name = $1 AND key = $2", args(id.table, id.key)...)
			continue
		}
		tables, keys = append(tables, []byte(id.table)), append(keys, []byte(id.key))
		expiries, contents = append(expiries, r.expires), append(contents, r.value)
	}
	if len(keys) > 0 {
		pipeline.Queue(`INSERT INTO godwit_records
			SELECT * FROM unnest((SELECT $1::bytea[]), (SELECT $2::bytea[]), (SELECT $3::bigint[]), (SELECT $4::bytea[]))
			ON CONFLICT (name, key) DO UPDATE SET expires = excluded.expires, value = excluded.value`, tables, keys, expiries, contents)
	}
}

func (c *changes) flushHeads(pipeline *pgx.Batch) {
	var kinds, ids [][]byte
	var heads []int64
	inOrder := func(a, b relaystore.Log) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) }
	for _, log := range slices.SortedFunc(maps.Keys(c.heads), inOrder) {
		kinds, ids, heads = append(kinds, []byte(log.Kind)), append(ids, []byte(log.ID)), append(heads, c.heads[log])
	}
	if len(heads) > 0 {
		pipeline.Queue(`INSERT INTO godwit_heads AS old
			SELECT * FROM unnest((SELECT $1::bytea[]), (SELECT $2::bytea[]), (SELECT $3::bigint[]))
			ON CONFLICT (kind, id) DO UPDATE SET head = excluded.head WHERE old.head < excluded.head`, kinds, ids, heads)
	}
}

func (c *changes) flushEntries(pipeline *pgx.Batch) {
	start := 0
	for i, change := range c.entries {
		if change.remove {
			insertEntries(pipeline, c.entries[start:i])
			pipeline.Queue("DELETE FROM godwit_entries WHERE kind = $1 AND id = $2 AND seq = $3", args(change.log.Kind, change.log.ID, change.entry.Seq)...)
			start = i + 1
		}
	}
	insertEntries(pipeline, c.entries[start:])
}

func insertEntries(pipeline *pgx.Batch, added []entryChange) {
	if len(added) == 0 {
		return
	}
	var kinds, ids, contents [][]byte
	var seqs, expiries []int64
	var classes []int16
	for _, a := range added {
		kinds, ids, seqs = append(kinds, []byte(a.log.Kind)), append(ids, []byte(a.log.ID)), append(seqs, a.entry.Seq)
		classes, expiries = append(classes, int16(a.entry.Class)), append(expiries, millis(a.entry.Expires))
		contents = append(contents, a.entry.Value)
	}
	pipeline.Queue(`INSERT INTO godwit_entries SELECT * FROM unnest((SELECT $1::bytea[]), (SELECT $2::bytea[]),
		(SELECT $3::bigint[]), (SELECT $4::smallint[]), (SELECT $5::bigint[]), (SELECT $6::bytea[]))`,
		kinds, ids, seqs, classes, expiries, contents)
}
