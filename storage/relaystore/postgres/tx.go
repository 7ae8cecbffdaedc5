package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// tx is one view's or one update's part of a [transaction]. Its writes stay in memory until it has
// succeeded, unless it asks the database something that depends on them.
type tx struct {
	store  *Store
	shared *transaction
	now    time.Time
	// pause lets the other updates of the transaction run until the next round trip is over. It is nil
	// if there are none, and returns false if the transaction has ended.
	pause func() bool
	// exposed says that its writes follow a savepoint, so that no other update may run until it ends.
	exposed bool

	written values
	unsent  changes
	wrote   bool
	// bookkeeping marks writes to leases, which are not the store's content.
	bookkeeping bool
	wakeups     []relaystore.Wakeup
}

func (c *transaction) newTx() *tx { return &tx{store: c.store, shared: c, now: c.store.opts.Now()} }

// keep makes the writes part of the transaction.
func (t *tx) keep() {
	c := t.shared
	if t.exposed {
		c.pipeline.Queue("RELEASE one_update")
	}
	c.known.add(t.written)
	c.unsent.add(t.unsent)
	c.wakeups = append(c.wakeups, t.wakeups...)
	c.wrote = c.wrote || t.wrote
	c.changed = c.changed || t.wrote && !t.bookkeeping
}

// discard takes back the writes, and leaves those of other updates.
func (t *tx) discard() {
	if t.exposed {
		t.shared.pipeline.Queue("ROLLBACK TO one_update")
		t.shared.pipeline.Queue("RELEASE one_update")
	}
}

// expose lets the statements that follow see the writes so far, and write themselves.
func (t *tx) expose() {
	c := t.shared
	c.unsent.flush(&c.pipeline)
	if t.pause != nil && !t.exposed {
		c.wanted.fetch(&c.pipeline, &c.known) // for the others, who must not see these writes
		c.pipeline.Queue("SAVEPOINT one_update")
		t.exposed = true
	}
	t.unsent.flush(&c.pipeline)
}

var errEnded = errors.New("the transaction has ended")

// await returns once all that has been asked is answered.
func (t *tx) await() error {
	if t.pause == nil || t.exposed {
		return t.shared.send()
	}
	if !t.pause() {
		return cmp.Or(t.shared.failure, errEnded)
	}
	return t.shared.failure
}

// write keeps a statement on the queues, whose result is not needed, for later.
func (t *tx) write(sql string, args ...any) error {
	t.wrote = true
	t.unsent.statements = append(t.unsent.statements, statement{sql, args})
	return t.shared.failure
}

// query calls row after scanning each row of sql into dest. It sees the earlier updates, and what
// [tx.write] was given. To see its own records and entries, an update calls [tx.expose] first.
func (t *tx) query(sql string, args, dest []any, row func()) error {
	if len(t.unsent.statements) > 0 {
		t.expose()
	}
	c := t.shared
	c.unsent.flush(&c.pipeline)
	c.pipeline.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, dest, func() error { row(); return nil })
		return err
	})
	return t.await()
}

// one is query for at most one row, and returns ErrNotFound for none.
func (t *tx) one(sql string, args []any, dest ...any) error {
	missing := relaystore.ErrNotFound
	if err := t.query(sql, args, dest, func() { missing = nil }); err != nil {
		return err
	}
	return missing
}

// change is one for a statement that writes.
func (t *tx) change(sql string, args []any, dest ...any) error {
	t.wrote = true
	t.expose()
	return t.one(sql, args, dest...)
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

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// instant scans what millis wrote.
type instant struct{ *time.Time }

func (i instant) Scan(src any) error {
	ms, ok := src.(int64)
	if !ok && src != nil {
		return fmt.Errorf("%w: a time is a %T", relaystore.ErrFormat, src)
	}
	*i.Time = fromMillis(ms)
	return nil
}

// rowLimit turns "0 for no limit" into SQL's NULL.
func rowLimit(n int) *int {
	if n <= 0 {
		return nil
	}
	return &n
}
