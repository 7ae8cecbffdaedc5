package postgres

import (
	"context"
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// contents gives each kind of item its rows, as name, key, sequence, class, time and value.
var contents = []struct {
	kind relaystore.ItemKind
	sql  string
}{
	{relaystore.ItemRecord, "SELECT name, key, 0, 0, expires, value FROM godwit_records ORDER BY name, key"},
	{relaystore.ItemEntry, "SELECT kind, id, seq, class, expires, value FROM godwit_entries ORDER BY kind, id, seq"},
	{relaystore.ItemHead, "SELECT kind, id, head, 0, 0::bigint, NULL::bytea FROM godwit_heads ORDER BY kind, id"},
	{relaystore.ItemTask, "SELECT queue, lane, 0, 0, due, value FROM godwit_tasks ORDER BY queue, lane, id"},
}

// bulk runs a transaction that may take hours, on a connection of its own.
func (s *Store) bulk(ctx context.Context, opts pgx.TxOptions, fn func(pgx.Tx) error) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.calls.Done()
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	// tcp_user_timeout would also end a connection whose reader pauses.
	if _, err := conn.Exec(ctx, "SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0; SET tcp_user_timeout = 0"); err != nil {
		return err
	}
	return pgx.BeginTxFunc(ctx, conn, opts, fn)
}

// Dump implements [relaystore.Portable].
func (s *Store) Dump(ctx context.Context, fn func(relaystore.Item) error) error {
	return s.bulk(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		for _, content := range contents {
			item := relaystore.Item{Kind: content.kind}
			var name []byte
			rows, _ := tx.Query(ctx, content.sql) // ForEachRow returns its error
			_, err := pgx.ForEachRow(rows, []any{&name, &item.Key, &item.Seq, &item.Class, instant{&item.Time}, &item.Value}, func() error {
				item.Name = string(name)
				return fn(item)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Load implements [relaystore.Portable].
func (s *Store) Load(ctx context.Context, items iter.Seq2[relaystore.Item, error]) error {
	return s.bulk(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "LOCK godwit_records, godwit_entries, godwit_heads, godwit_tasks IN EXCLUSIVE MODE"); err != nil {
			return err
		}
		var used bool
		err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM godwit_records) OR EXISTS (SELECT FROM godwit_heads)
			OR EXISTS (SELECT FROM godwit_tasks)`).Scan(&used)
		if err != nil {
			return err
		} else if used {
			return relaystore.ErrNotEmpty
		}
		if err := copyItems(ctx, tx, items); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			INSERT INTO godwit_heads AS old SELECT kind, id, max(seq) FROM godwit_entries GROUP BY kind, id
				ON CONFLICT (kind, id) DO UPDATE SET head = excluded.head WHERE old.head < excluded.head;
			INSERT INTO godwit_lanes SELECT DISTINCT ON (queue, lane) queue, lane, due FROM godwit_tasks ORDER BY queue, lane, id;
			ANALYZE godwit_records, godwit_entries, godwit_heads`)
		return err
	})
}

// copyItems sends runs of items of one kind with COPY.
func copyItems(ctx context.Context, tx pgx.Tx, items iter.Seq2[relaystore.Item, error]) error {
	const perCopy = 8 << 20 // bytes, roughly
	var table string
	var columns []string
	var rows [][]any
	var size int
	flush := func() (err error) {
		if len(rows) > 0 {
			_, err = tx.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromRows(rows))
		}
		rows, size = nil, 0
		return err
	}
	for item, err := range items {
		if err != nil {
			return err
		}
		into, names, row := rowOf(item)
		if row == nil {
			return fmt.Errorf("%w: it has an item of kind %.20q", relaystore.ErrFormat, item.Kind)
		}
		if into != table || size > perCopy {
			if err := flush(); err != nil {
				return err
			}
		}
		table, columns, rows, size = into, names, append(rows, row), size+len(item.Value)+256
	}
	return flush()
}

func rowOf(i relaystore.Item) (table string, columns []string, row []any) {
	switch i.Kind {
	case relaystore.ItemRecord:
		return "godwit_records", []string{"name", "key", "expires", "value"}, args(i.Name, i.Key, i.Time, i.Value)
	case relaystore.ItemEntry:
		return "godwit_entries", []string{"kind", "id", "seq", "class", "expires", "value"}, args(i.Name, i.Key, i.Seq, i.Class, i.Time, i.Value)
	case relaystore.ItemHead:
		return "godwit_heads", []string{"kind", "id", "head"}, args(i.Name, i.Key, i.Seq)
	case relaystore.ItemTask:
		return "godwit_tasks", []string{"queue", "lane", "due", "value"}, args(i.Name, i.Key, i.Time, i.Value)
	}
	return "", nil, nil
}
