package relaystore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// Options are what a back end takes besides its address.
type Options struct {
	// Now decides what has expired and what is due. The default is time.Now.
	Now func() time.Time
	// BeforeCommit runs before each commit. If it fails, so does the commit.
	BeforeCommit func() error
}

type boltStore struct {
	db   *kv.DB
	opts Options

	updates chan *update
	closing chan struct{}
	stopped chan struct{}
	close   func() error

	leaseMu sync.Mutex
	leases  map[laneID]time.Time

	watchMu  sync.RWMutex
	watchers map[*func(Wakeup)]struct{}
}

// Open opens the bbolt store at path, creating it if need be. A file that is
// damaged, unstamped or newer is left untouched and gives [ErrFormat]. Until the
// store has been closed, its latest commits are in a second file, path-journal.
func Open(path string, opts Options) (Store, error) {
	s, err := open(path, opts, false)
	if errors.Is(err, ErrFormat) && kv.Stillborn(path) && os.Truncate(path, 0) == nil {
		s, err = open(path, opts, false)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// headroom lets the file grow while [Dump] reads it.
const headroom = 64 << 30

func open(path string, opts Options, salvage bool) (*boltStore, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	db, err := kv.Open(path, kv.Options{
		FoldAt: 16 << 20, Pause: time.Second, Wait: 200 * time.Millisecond, Prepare: prepare, AcceptLoss: salvage, Headroom: headroom,
		Freelist: bolt.FreelistArrayType, // the other kind would sort thousands of free pages at every commit
		Locked:   ErrLocked, Closed: ErrClosed, Damaged: damaged,
	})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	s := &boltStore{
		db:       db,
		opts:     opts,
		updates:  make(chan *update),
		closing:  make(chan struct{}),
		stopped:  make(chan struct{}),
		leases:   map[laneID]time.Time{},
		watchers: map[*func(Wakeup)]struct{}{},
	}
	s.close = sync.OnceValue(func() error {
		close(s.closing)
		if <-s.stopped; salvage {
			return db.Close()
		}
		return errors.Join(db.Flush(opts.BeforeCommit), db.Close())
	})
	go s.write()
	return s, nil
}

func (s *boltStore) Close() error { return s.close() }

func (s *boltStore) View(ctx context.Context, fn func(Reader) error) error {
	return s.view(ctx, func(tx *boltTx) error { return fn(tx) })
}

func (s *boltStore) view(ctx context.Context, fn func(*boltTx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.db.View(func(tx *kv.Tx) error { return fn(&boltTx{tx: tx, now: s.opts.Now()}) })
}

func (s *boltStore) Watch(fn func(Wakeup)) (stop func()) {
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	s.watchers[&fn] = struct{}{}
	return func() {
		s.watchMu.Lock()
		defer s.watchMu.Unlock()
		delete(s.watchers, &fn)
	}
}

func (s *boltStore) announce(wakeups []Wakeup) {
	s.watchMu.RLock()
	defer s.watchMu.RUnlock()
	for _, w := range wakeups {
		for fn := range s.watchers {
			(*fn)(w)
		}
	}
}
