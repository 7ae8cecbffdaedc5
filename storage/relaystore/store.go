// Package relaystore is the relay's durable state: logs, records and a due
// queue, behind one interface so that protocol logic is written once for every
// back end. [Open] gives the bbolt back end; package storetest holds the
// contract that each back end must meet.
//
// Table, kind and queue names are constants of their owners. Keys, IDs and
// lanes are any bytes, at most [MaxKey] of them, and sort bytewise. Times are
// kept to the millisecond, and the zero time means never. Every slice that the
// store returns belongs to the caller, and none that it is given is kept.
package relaystore

import (
	"context"
	"errors"
	"time"
)

// MaxKey is the longest name, key, ID or lane, in bytes.
const MaxKey = 1024

var (
	// ErrNotFound says that a record, entry or task is absent or has expired.
	ErrNotFound = errors.New("not in the relay's store")
	// ErrExists says that [Tx.Create] met a live record.
	ErrExists = errors.New("already in the relay's store")
	// ErrClosed is returned by every call after [Store.Close].
	ErrClosed = errors.New("the relay's store is closed")
	// ErrLocked says that another process has the store open.
	ErrLocked = errors.New("the relay's store is in use by another process")
	// ErrFormat says that a store is damaged, foreign, or from a newer version.
	ErrFormat = errors.New("the relay's store cannot be read by this version")
)

// Store is safe for concurrent use.
type Store interface {
	// Update runs fn with the named scopes (an account, a group, a channel)
	// locked, and returns once its writes are durable. If fn fails, nothing of it
	// remains and its error is returned. Whatever fn reads in order to decide
	// must lie in a scope that it names. fn may run more than once, must have no
	// effect outside the transaction, and must not call the Store. Other writers
	// may wait for it, so signatures are checked beforehand where possible.
	Update(ctx context.Context, scopes []string, fn func(Tx) error) error

	// View runs fn on one snapshot. fn must not call the Store.
	View(ctx context.Context, fn func(Reader) error) error

	// Lease hands out the oldest task of up to limit lanes, earliest due first,
	// where that task is due and the lane is not leased. Each lane then belongs
	// to the caller until Release, or until d has passed or the process ends.
	// next is when asking again may yield more, or zero if nothing else waits.
	Lease(ctx context.Context, queue string, limit int, d time.Duration) (tasks []Task, next time.Time, err error)

	// Release ends the lease on a lane.
	Release(ctx context.Context, queue, lane string) error

	// Purge frees the space of up to limit expired records and says how many.
	Purge(ctx context.Context, limit int) (int, error)

	// Watch calls fn with each wake-up after its commit, in commit order, until
	// stop is called. fn must not block or call the Store.
	Watch(fn func(Wakeup)) (stop func())

	// Close waits for running calls.
	Close() error
}

// Reader is a consistent view, valid until its callback returns.
type Reader interface {
	// Get returns a live record, or ErrNotFound.
	Get(table, key string) (Record, error)
	// Scan returns live records in key order.
	Scan(table string, keys Keys) ([]Record, error)

	// Head returns the highest sequence that the log ever had, or -1.
	Head(log Log) (int64, error)
	// Entry returns one entry, or ErrNotFound.
	Entry(log Log, seq int64) (Entry, error)
	// Read returns entries in sequence order. An expired entry stays readable
	// until its owner removes it, so that the owner can record the gap.
	Read(log Log, span Span) ([]Entry, error)
	// Expired names up to limit expired entries in logs of one kind, earliest
	// expiry first.
	Expired(kind string, limit int) ([]Position, error)

	// Oldest returns the first task of a lane, or ErrNotFound.
	Oldest(queue, lane string) (Task, error)
	// Front returns up to limit tasks from the start of a lane, in order. It stops
	// after the one whose value brings their total to maxBytes.
	Front(queue, lane string, limit, maxBytes int) ([]Task, error)
	// Queued counts a queue's tasks.
	Queued(queue string) (int, error)
}

// Tx is a transaction. It sees its own writes.
type Tx interface {
	Reader

	// Put stores a record, replacing any under its key.
	Put(table string, r Record) error
	// Create stores a record, or returns ErrExists.
	Create(table string, r Record) error
	// Delete removes a record, if there is one.
	Delete(table, key string) error
	// Take removes and returns a live record, or returns ErrNotFound.
	Take(table, key string) (Record, error)

	// Append adds an entry after the head, ignoring e.Seq, and returns its
	// sequence. A new log starts at 0. It reads the head, so the log must lie in a named scope.
	Append(log Log, e Entry) (int64, error)
	// Replace overwrites the entry at e.Seq, or returns ErrNotFound.
	Replace(log Log, e Entry) error
	// Remove deletes one entry, if it is there. The head stays.
	Remove(log Log, seq int64) error
	// Advance raises the head to at least head.
	Advance(log Log, head int64) error

	// Enqueue adds a task to the end of its lane, ignoring t.ID.
	Enqueue(queue string, t Task) error
	// Reschedule changes when the oldest task of a lane is due, if there is one.
	Reschedule(queue, lane string, due time.Time) error
	// Finish removes a task, if it is still there.
	Finish(queue string, t Task) error

	// Wake announces w to every watcher if the transaction commits.
	Wake(w Wakeup)
}

// Record is a document. Once it expires it is as if deleted.
type Record struct {
	Key     string
	Value   []byte
	Expires time.Time
}

// Keys selects records. The zero value selects a whole table.
type Keys struct {
	Prefix string
	After  string // only keys greater than this whole key, unless it is empty
	Limit  int    // 0: no limit
}

// Log names an append-only sequence, such as one account's timeline.
type Log struct {
	Kind string
	ID   string
}

// Entry is one item of a log.
type Entry struct {
	Seq     int64
	Class   uint8 // the owner's own; a class other than 0 can be read alone
	Expires time.Time
	Value   []byte
}

// Position names one entry.
type Position struct {
	Log Log
	Seq int64
}

// Span selects entries. The zero value selects a whole log.
type Span struct {
	From     int64 // the lowest sequence
	Before   int64 // only sequences below this, unless it is 0
	Class    uint8 // only this class, unless it is 0; others cost nothing to skip
	Reverse  bool  // highest sequence first
	Limit    int   // 0: no limit
	MaxBytes int   // stop after the entry whose value reaches this total; 0: no limit
}

// Task is a piece of work in a lane. A lane's tasks are done in the order that
// they were enqueued, whatever their due times.
type Task struct {
	Lane  string
	ID    int64
	Due   time.Time // the zero time means at once
	Value []byte
}

// Wakeup tells the processes that share a store that something changed. It is
// a hint, and may be lost.
type Wakeup struct {
	Topic string
	Data  []byte
}
