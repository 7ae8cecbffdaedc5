package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// patience is the longest that updates wait for the transaction before theirs, so that a slow one holds up no other.
	patience = 100 * time.Millisecond
	// A transaction takes on no more once it has so many updates, or so many scopes: the server's
	// table of locks has room for 64 a connection on average.
	maxShared, maxSharedScopes = 64, 256
	// limitLockWait breaks up a shared transaction that waits long for what may concern only one of its updates.
	limitLockWait = "SET LOCAL lock_timeout = '1s'"
)

// errRunAlone is the outcome of an update of which nothing was stored, through no known fault of its own.
var errRunAlone = errors.New("the update needs a transaction of its own")

// update is a call of [Store.Update].
type update struct {
	ctx    context.Context
	scopes []string
	fn     func(relaystore.Tx) error

	// resume runs fn until it waits for the database, and reports whether it does.
	resume   func() (struct{}, bool)
	err      error
	panicked string
	outcome  chan error
}

// Update implements [relaystore.Store]. It never waits for company: a lone update begins at once, and those
// that come meanwhile share the next transaction, its round trips and its commit.
func (s *Store) Update(ctx context.Context, scopes []string, fn func(relaystore.Tx) error) error {
	u := &update{ctx: ctx, scopes: scopes, fn: fn, outcome: make(chan error, 1)}
	alone := func() error { return s.update(ctx, scopes, func(t *tx) error { return fn(t) }) }
	select {
	case s.waiting <- u:
	case s.writing <- struct{}{}:
		makeWay := sync.OnceFunc(func() { <-s.writing })
		defer makeWay()
		defer time.AfterFunc(patience, makeWay).Stop()
		updates := s.gather(u)
		if len(updates) == 1 {
			return alone()
		}
		s.share(updates)
		makeWay()
	case <-ctx.Done():
		return ctx.Err()
	}
	// From here on the outcome is reported truly, whatever becomes of ctx.
	err := <-u.outcome
	if u.panicked != "" {
		panic(u.panicked)
	}
	if errors.Is(err, errRunAlone) {
		return alone()
	}
	return err
}

// gather returns first and the updates that are waiting.
func (s *Store) gather(first *update) []*update {
	updates, scopes := []*update{first}, len(first.scopes)
	for len(updates) < maxShared && scopes < maxSharedScopes {
		select {
		case u := <-s.waiting:
			updates, scopes = append(updates, u), scopes+len(u.scopes)
		default:
			return updates
		}
	}
	return updates
}

// share runs updates in one transaction, and gives each its outcome.
func (s *Store) share(updates []*update) {
	failure := errRunAlone
	defer func() {
		for _, u := range updates {
			u.outcome <- cmp.Or(failure, u.err) // even a refusal may rest on a write that is now lost
		}
	}()
	c, err := s.transact(context.Background(), beginUpdate, func(c *transaction) error {
		var scopes []string
		for _, u := range updates {
			scopes = append(scopes, u.scopes...)
		}
		c.pipeline.Queue(limitLockWait)
		c.lock(scopes)
		return interleave(c, updates)
	})
	if err == nil {
		s.wakeups.await(c.announcement)
	}
	if !c.retry && !c.refused {
		failure = err
	}
}

// interleave runs each update until it needs an answer, and then asks for all of them in one round trip.
// Only one runs at any moment, and those that share a scope run one after the other.
func interleave(c *transaction, updates []*update) error {
	for _, u := range updates {
		var stop func()
		u.resume, stop = iter.Pull(func(yield func(struct{}) bool) { u.run(c, func() bool { return yield(struct{}{}) }) })
		defer stop()
	}
	holders := map[string]*update{}
	for unfinished := slices.Clone(updates); ; {
		unfinished = slices.DeleteFunc(unfinished, func(u *update) bool { return u.advance(holders) })
		if len(unfinished) == 0 {
			return nil
		}
		if err := c.send(); err != nil {
			return err
		}
	}
}

// advance resumes the update, unless another holds one of its scopes, and reports whether it has ended.
func (u *update) advance(holders map[string]*update) (ended bool) {
	for _, scope := range u.scopes {
		if holder := holders[scope]; holder != nil && holder != u {
			return false
		}
	}
	_, waits := u.resume()
	for _, scope := range u.scopes {
		if waits {
			holders[scope] = u
		} else {
			delete(holders, scope)
		}
	}
	return !waits
}

// run keeps a panic for the update's caller, so that the others in the transaction are not harmed.
func (u *update) run(c *transaction, pause func() bool) {
	t := c.newTx()
	t.pause = pause
	defer func() {
		if p := recover(); p != nil {
			u.panicked = fmt.Sprintf("%v\n%s", p, debug.Stack())
			t.discard()
		}
	}()
	u.err = u.ctx.Err()
	if u.err == nil {
		u.err = u.fn(t)
	}
	if u.err == nil {
		t.keep()
	} else {
		t.discard()
	}
}
