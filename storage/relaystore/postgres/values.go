package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/storage/relaystore"
)

type recordID struct{ table, key string }

// row is a record as it is stored, even if it has expired. The zero value is none.
type row struct {
	present bool
	expires int64
	value   []byte
}

// values holds records and the heads of logs in memory. The zero value is empty.
type values struct {
	records map[recordID]row
	heads   map[relaystore.Log]int64
}

func (v *values) setRecord(id recordID, r row) {
	if v.records == nil {
		v.records = map[recordID]row{}
	}
	v.records[id] = r
}

func (v *values) setHead(log relaystore.Log, head int64) {
	if v.heads == nil {
		v.heads = map[relaystore.Log]int64{}
	}
	v.heads[log] = head
}

func (v *values) add(newer values) {
	for id, r := range newer.records {
		v.setRecord(id, r)
	}
	for log, head := range newer.heads {
		v.setHead(log, head)
	}
}

// wanted is what the next round trip is to read.
type wanted struct {
	records []recordID
	heads   []relaystore.Log
}

// The subqueries around the arrays hide their lengths, or the server would plan each execution anew.
// Those in FROM keep it to one index lookup a key, however small the table was when it planned.
const (
	fetchRecords = `SELECT n, expires, value FROM unnest((SELECT $1::bytea[]), (SELECT $2::bytea[])) WITH ORDINALITY w (name, key, n),
		LATERAL (SELECT expires, value FROM godwit_records WHERE name = w.name AND key = w.key LIMIT 1) r`
	fetchHeads = `SELECT n, head FROM unnest((SELECT $1::bytea[]), (SELECT $2::bytea[])) WITH ORDINALITY w (kind, id, n),
		LATERAL (SELECT head FROM godwit_heads WHERE kind = w.kind AND id = w.id LIMIT 1) h`
)

// fetch queues one statement for all records and one for all heads. Whatever is known by the
// time that they are answered has been written meanwhile, and stays.
func (w *wanted) fetch(pipeline *pgx.Batch, known *values) {
	records, heads := w.records, w.heads
	*w = wanted{}
	if len(records) > 0 {
		var tables, keys [][]byte
		for _, id := range records {
			tables = append(tables, []byte(id.table))
			keys = append(keys, []byte(id.key))
		}
		pipeline.Queue(fetchRecords, tables, keys).Query(func(rows pgx.Rows) error {
			found := make([]row, len(records))
			n, r := 0, row{present: true}
			_, err := pgx.ForEachRow(rows, []any{&n, &r.expires, &r.value}, func() error { found[n-1] = r; return nil })
			for i, id := range records {
				if _, written := known.records[id]; !written && err == nil {
					known.setRecord(id, found[i])
				}
			}
			return err
		})
	}
	if len(heads) > 0 {
		var kinds, ids [][]byte
		for _, log := range heads {
			kinds = append(kinds, []byte(log.Kind))
			ids = append(ids, []byte(log.ID))
		}
		pipeline.Queue(fetchHeads, kinds, ids).Query(func(rows pgx.Rows) error {
			found := slices.Repeat([]int64{-1}, len(heads))
			var n, head int64
			_, err := pgx.ForEachRow(rows, []any{&n, &head}, func() error { found[n-1] = head; return nil })
			for i, log := range heads {
				if _, written := known.heads[log]; !written && err == nil {
					known.setHead(log, found[i])
				}
			}
			return err
		})
	}
}
