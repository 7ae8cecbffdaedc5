package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	// beginUpdate reads committed data under locks. A snapshot would be taken before
	// the wait for them, and so miss what their last holder wrote.
	beginUpdate = "BEGIN ISOLATION LEVEL READ COMMITTED"
)

// transaction is one of the database's, in which one view or any number of updates run, each as a [tx].
// Statements wait in a pipeline for the next read or for the commit.
type transaction struct {
	store    *Store
	ctx      context.Context
	conn     *pgx.Conn
	pipeline pgx.Batch

	// known is what has been read, under what the updates that succeeded have written.
	known  values
	wanted wanted
	unsent changes
	wrote  bool
	// changed says that more than leases was written.
	changed bool

	wakeups      []relaystore.Wakeup
	announcement *announcement
	// failure is the first fault of the database. Every later call returns it.
	failure error
	// retry says that nothing was stored, and that another try may succeed.
	retry bool
	// refused says that nothing was stored, as the server rejected a statement.
	refused bool
}

// transact commits what fn leaves in a new transaction, unless fn fails.
func (s *Store) transact(ctx context.Context, begin string, fn func(*transaction) error) (*transaction, error) {
	c := &transaction{store: s, ctx: ctx}
	if err := s.enter(); err != nil {
		return c, err
	}
	defer s.calls.Done()
	acquiring, cancel := context.WithTimeout(ctx, roundTripTimeout)
	conn, err := s.pool.Acquire(acquiring)
	cancel()
	if ctx.Err() != nil && err != nil {
		return c, ctx.Err()
	} else if err != nil {
		return c, unavailable(err)
	}
	defer conn.Release()
	c.conn = conn.Conn()
	defer c.rollback()
	c.pipeline.Queue(begin)
	err = fn(c)
	if c.failure == nil && err == nil {
		err = c.commit()
	}
	if c.failure != nil { // whatever fn made of it
		err = c.failure
	}
	return c, err
}

// lock takes the scopes in one order, so that no two transactions wait for each other.
func (c *transaction) lock(scopes []string) {
	if len(scopes) == 0 {
		return
	}
	keys := make([]int64, len(scopes))
	for i, scope := range scopes {
		keys[i] = lockKey(scope) ^ int64(c.store.place)
	}
	slices.Sort(keys)
	c.pipeline.Queue("SELECT count(pg_advisory_xact_lock(key)) FROM unnest((SELECT $1::bigint[])) key", slices.Compact(keys))
}

func lockKey(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// send makes one round trip. It is not cut short by the caller's context, which would cost the connection.
func (c *transaction) send() error {
	if c.failure == nil {
		c.failure = c.ctx.Err()
	}
	c.wanted.fetch(&c.pipeline, &c.known)
	if c.failure != nil || c.pipeline.Len() == 0 {
		return c.failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), roundTripTimeout)
	defer cancel()
	pipeline := c.pipeline
	c.pipeline = pgx.Batch{}
	switch err := c.conn.SendBatch(ctx, &pipeline).Close(); {
	case err == nil:
	case c.conn.IsClosed():
		c.failure, c.retry = unavailable(err), ctx.Err() == nil
		c.store.pool.Reset() // the others have most likely broken too
	default:
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		c.failure, c.refused = fmt.Errorf("the database refused: %w", err), refused
		c.retry = refused && lostRace(refusal)
	}
	return c.failure
}

// lostRace reports whether the server ended a transaction in favour of another: in a deadlock, or
// because both appended to a log without sharing a scope.
func lostRace(e *pgconn.PgError) bool {
	return e.Code == "40P01" || e.Code == "40001" || e.Code == "23505"
}

func (c *transaction) commit() error {
	if !c.wrote && len(c.wakeups) == 0 {
		return nil // rollback ends it just as well
	}
	// Sending it all with the commit would leave a connection that was already
	// dead looking like a commit of unknown outcome.
	if !c.begun() && c.send() != nil {
		return c.failure
	}
	if hook := c.store.opts.BeforeCommit; hook != nil && c.changed {
		if err := hook(); err != nil {
			return err
		}
	}
	c.unsent.flush(&c.pipeline)
	c.announce()
	c.pipeline.Queue("COMMIT")
	if c.send() != nil {
		c.retry = c.retry && !c.conn.IsClosed()
		c.store.wakeups.forget(c.announcement)
	}
	return c.failure
}

func (c *transaction) begun() bool { return c.conn.PgConn().TxStatus() != 'I' }

func (c *transaction) rollback() {
	if !c.conn.IsClosed() && c.begun() {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		_, _ = c.conn.Exec(ctx, "ROLLBACK") // or else the pool closes the connection
	}
}
