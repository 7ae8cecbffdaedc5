package profile

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/crypto/vault"
)

// Tx is a transaction. The first failure of a table's method sticks to it: the method returns a
// zero value, and View or Update returns that failure and commits nothing.
type Tx struct {
	vault    *vault.Vault
	bolt     *bbolt.Tx
	err      error
	changed  bool
	onCommit []func()
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Blind returns a key of fixed length that stands for parts and does not show them.
func (tx *Tx) Blind(parts ...string) Key { return tx.vault.Blind(parts...) }

// OnCommit runs fn once the transaction has committed. fn must not block.
func (tx *Tx) OnCommit(fn func()) { tx.onCommit = append(tx.onCommit, fn) }

func (tx *Tx) run(fn func(*Tx) error) error {
	if err := fn(tx); tx.err == nil {
		return err
	}
	return tx.err
}

// View runs fn on a snapshot. fn must not start another transaction.
func (s *Store) View(fn func(*Tx) error) error {
	return guard(func() error {
		for {
			// The snapshot must be one that the vault has all keys for, so none may change meanwhile.
			v, stale := s.vault.Load(), false
			err := s.db.View(func(bolt *bbolt.Tx) error {
				if stale = v != s.vault.Load(); stale {
					return nil
				}
				return (&Tx{vault: v, bolt: bolt}).run(fn)
			})
			if !stale {
				return err
			}
		}
	})
}

// Read is [Store.View] for a function that returns a value and cannot fail by itself.
func Read[T any](s *Store, fn func(*Tx) T) (value T, err error) {
	err = s.View(func(tx *Tx) error {
		value = fn(tx)
		return nil
	})
	return value, err
}

var errUnchanged = errors.New("nothing to commit")

// Update runs fn, and commits all that it wrote, durably, unless it fails. fn must make no network
// call and start no other transaction. If it writes nothing, the disk is not touched.
func (s *Store) Update(fn func(*Tx) error) error {
	tx, committing := new(Tx), false
	err := guard(func() error {
		return s.db.Update(func(bolt *bbolt.Tx) error {
			tx.bolt, tx.vault = bolt, s.vault.Load()
			switch err := tx.run(fn); {
			case err != nil:
				return err
			case !tx.changed:
				return errUnchanged
			}
			if committing = true; s.BeforeCommit != nil {
				return s.BeforeCommit()
			}
			return nil
		})
	})
	if err == nil || errors.Is(err, errUnchanged) {
		err = nil
		for _, fn := range tx.onCommit {
			fn()
		}
	}
	if committing && s.AfterCommit != nil {
		s.AfterCommit(err)
	}
	return err
}

// guard turns bbolt's panics and faults on a damaged file into an error. Other panics go on.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if _, fault := cause.(interface{ Addr() uintptr }); !fault && !panickedInBolt() {
			panic(cause)
		}
		err = damaged(fmt.Errorf("%v", cause))
	}()
	return fn()
}

// panickedInBolt reports, from a deferred function, whether the panic under way began in bbolt.
func panickedInBolt() bool {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}
