package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// migrations[i] takes the tables from version i to i+1. Only ever append to it.
// Times are Unix milliseconds, and 0 is never or at once.
var migrations = []string{`
CREATE TABLE godwit_format (version integer NOT NULL);
INSERT INTO godwit_format VALUES (0);

CREATE TABLE godwit_records (
	name bytea, key bytea, expires bigint NOT NULL, value bytea NOT NULL,
	PRIMARY KEY (name, key));
CREATE INDEX ON godwit_records (expires) WHERE expires <> 0;

CREATE TABLE godwit_heads (kind bytea, id bytea, head bigint NOT NULL, PRIMARY KEY (kind, id));
CREATE TABLE godwit_entries (
	kind bytea, id bytea, seq bigint, class smallint NOT NULL, expires bigint NOT NULL, value bytea NOT NULL,
	PRIMARY KEY (kind, id, seq));
CREATE INDEX ON godwit_entries (kind, id, class, seq) WHERE class <> 0;
CREATE INDEX ON godwit_entries (kind, expires, id, seq) WHERE expires <> 0;

CREATE TABLE godwit_tasks (
	queue bytea, lane bytea, id bigint GENERATED ALWAYS AS IDENTITY, due bigint NOT NULL, value bytea NOT NULL,
	PRIMARY KEY (queue, lane, id));
-- Each lane that has tasks, with the due time of its oldest.
CREATE TABLE godwit_lanes (queue bytea, lane bytea, due bigint, PRIMARY KEY (queue, lane));
CREATE INDEX ON godwit_lanes (queue, due, lane);

-- Neither of these needs to outlive a crash.
CREATE UNLOGGED TABLE godwit_leases (
	queue bytea, lane bytea, process bigint NOT NULL, until bigint NOT NULL,
	PRIMARY KEY (queue, lane));
CREATE UNLOGGED TABLE godwit_wakeups (id text PRIMARY KEY, made timestamptz NOT NULL DEFAULT now(), payload bytea NOT NULL)`,
}

// migrate brings the tables up to date in one transaction. Processes that start
// together take turns.
func (s *Store) migrate(ctx context.Context) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", lockKey("godwit migration")); err != nil {
			return err
		}
		version, err := readVersion(ctx, tx)
		if err != nil {
			return err
		}
		for ; version < len(migrations); version++ {
			if _, err := tx.Exec(ctx, fmt.Sprint(migrations[version], "; UPDATE godwit_format SET version = ", version+1)); err != nil {
				return err
			}
		}
		return tx.QueryRow(ctx, "SELECT 'godwit_format'::regclass::oid::int4").Scan(&s.place)
	})
	if err != nil && !errors.Is(err, relaystore.ErrFormat) {
		return fmt.Errorf("%w: its tables cannot be set up: %w", ErrUnavailable, err)
	}
	return err
}

func readVersion(ctx context.Context, tx pgx.Tx) (version int, err error) {
	var tables int
	var stamped bool
	err = tx.QueryRow(ctx, `SELECT count(*), coalesce(bool_or(tablename = 'godwit_format'), false) FROM pg_tables
		WHERE schemaname = current_schema() AND tablename LIKE 'godwit\_%'`).Scan(&tables, &stamped)
	if err != nil || tables == 0 {
		return 0, err
	}
	if stamped {
		if err := tx.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM godwit_format").Scan(&version); err != nil {
			return 0, err
		}
	}
	switch {
	case version <= 0:
		return 0, fmt.Errorf("%w: it has no format version", relaystore.ErrFormat)
	case version > len(migrations):
		return 0, fmt.Errorf("%w: it has format %d, so a newer Godwit wrote it", relaystore.ErrFormat, version)
	}
	return version, nil
}
