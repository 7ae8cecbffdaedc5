package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// maxUnsent bounds the writes that wait in memory for the next round trip.
const maxUnsent = 256

// tx sends statements in pipelines: a write waits for the next read or for the
// commit, so a transaction costs a round trip for each read and one more.
type tx struct {
	store *Store
	ctx   context.Context
	conn  *pgx.Conn
	now   time.Time
	batch pgx.Batch
	wrote bool
	// bookkeeping marks writes to leases, which are not the store's content.
	bookkeeping bool

	wakeups      []relaystore.Wakeup
	announcement *announcement
	// failure is the first fault of the database. Every later call returns it.
	failure error
	// retry says that nothing was stored, and that another try may succeed.
	retry bool
}

// lock takes the scopes in one order, so that no two transactions wait for each other.
func (t *tx) lock(scopes []string) {
	keys := make([]int64, len(scopes))
	for i, scope := range scopes {
		keys[i] = lockKey(scope) ^ int64(t.store.place)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		t.batch.Queue("SELECT pg_advisory_xact_lock($1)", key)
	}
}

func lockKey(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// write queues a statement whose result is not needed.
func (t *tx) write(sql string, args ...any) error {
	t.wrote = true
	t.batch.Queue(sql, args...)
	if t.batch.Len() >= maxUnsent {
		return t.send()
	}
	return t.failure
}

// query sends what is queued and then sql, and calls row after scanning each row into dest.
func (t *tx) query(sql string, args, dest []any, row func()) error {
	t.batch.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, dest, func() error { row(); return nil })
		return err
	})
	return t.send()
}

// one is query for at most one row, and returns ErrNotFound for none.
func (t *tx) one(sql string, args []any, dest ...any) error {
	missing := relaystore.ErrNotFound
	if err := t.query(sql, args, dest, func() { missing = nil }); err != nil {
		return err
	}
	return missing
}

// send is not cut short by the caller's context, which would cost the connection.
func (t *tx) send() error {
	if t.failure == nil {
		t.failure = t.ctx.Err()
	}
	if t.failure != nil {
		return t.failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), roundTripTimeout)
	defer cancel()
	batch := t.batch
	t.batch = pgx.Batch{}
	switch err := t.conn.SendBatch(ctx, &batch).Close(); {
	case err == nil:
	case t.conn.IsClosed():
		t.failure, t.retry = unavailable(err), ctx.Err() == nil
		t.store.pool.Reset() // the others have most likely broken too
	default:
		t.failure, t.retry = fmt.Errorf("the database refused: %w", err), deadlocked(err)
	}
	return t.failure
}

func (t *tx) commit() error {
	if !t.wrote && len(t.wakeups) == 0 {
		return nil // rollback ends it just as well
	}
	if hook := t.store.opts.BeforeCommit; hook != nil && t.wrote && !t.bookkeeping {
		if err := hook(); err != nil {
			return err
		}
	}
	// Sending it all with the commit would leave a connection that was already
	// dead looking like a commit of unknown outcome.
	if !t.begun() && t.send() != nil {
		return t.failure
	}
	t.announce()
	t.batch.Queue("COMMIT")
	if t.send() != nil {
		t.retry = t.retry && !t.conn.IsClosed()
		t.store.wakeups.forget(t.announcement)
	}
	return t.failure
}

func (t *tx) begun() bool { return t.conn.PgConn().TxStatus() != 'I' }

func (t *tx) rollback() {
	if !t.conn.IsClosed() && t.begun() {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		_, _ = t.conn.Exec(ctx, "ROLLBACK") // or else the pool closes the connection
	}
}

func checkKeys(keys ...string) error {
	for _, k := range keys {
		if len(k) > relaystore.MaxKey {
			return fmt.Errorf("a key of %d bytes is longer than the store's %d", len(k), relaystore.MaxKey)
		}
	}
	return nil
}

// args makes statement arguments of strings, as bytes, and of times, as
// milliseconds. It copies bytes, since they may be sent later.
func args(values ...any) []any {
	for i, value := range values {
		switch v := value.(type) {
		case string:
			values[i] = append([]byte{}, v...)
		case []byte:
			values[i] = append([]byte{}, v...)
		case time.Time:
			values[i] = millis(v)
		}
	}
	return values
}

// millis encodes the zero time as 0 and every other as a positive number.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.UnixMilli(), 1)
}

// instant scans what millis wrote.
type instant struct{ *time.Time }

func (i instant) Scan(src any) error {
	*i.Time = time.Time{}
	if src != nil && src != int64(0) {
		ms, ok := src.(int64)
		if !ok {
			return fmt.Errorf("%w: a time is a %T", relaystore.ErrFormat, src)
		}
		*i.Time = time.UnixMilli(ms)
	}
	return nil
}

// rowLimit turns "0 for no limit" into SQL's NULL.
func rowLimit(n int) *int {
	if n <= 0 {
		return nil
	}
	return &n
}
