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
	// Sealer, if set, has a bbolt store encrypt all keys and values. One that does not yet is converted.
	Sealer Sealer
}

type boltStore struct {
	db      *kv.DB
	opts    Options
	sealing *sealing // nil if the store is plain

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
	if opts.Sealer != nil {
		if err := Seal(path, opts.Sealer); err != nil {
			return nil, err
		}
	}
	s, err := open(path, opts, false)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// headroom lets the file grow while [Dump] reads it.
const headroom = 64 << 30

// openFile reports whether the file is sealed, even if its journal is then refused. A new one is if seal is set.
func openFile(path string, seal, salvage bool) (db *kv.DB, sealed bool, err error) {
	options := kv.Options{
		FoldAt: 16 << 20, Pause: time.Second, Wait: 200 * time.Millisecond, AcceptLoss: salvage, Headroom: headroom,
		Freelist: bolt.FreelistArrayType, // the other kind would sort thousands of free pages at every commit
		Locked:   ErrLocked, Closed: ErrClosed, Damaged: damaged,
		Prepare: func(file *bolt.DB) (err error) {
			sealed, err = prepare(file, seal)
			return err
		},
	}
	if seal { // the embedded relay, which takes its memory from a client, and gets few commits but for files
		options.FoldAt = 2 << 20
	}
	db, err = kv.Open(path, options)
	if errors.Is(err, ErrFormat) && !salvage && kv.Stillborn(path) && os.Truncate(path, 0) == nil {
		db, err = kv.Open(path, options)
	}
	if err != nil {
		return nil, sealed, fmt.Errorf("opening %s: %w", path, err)
	}
	return db, sealed, nil
}

func open(path string, opts Options, salvage bool) (*boltStore, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	db, sealed, err := openFile(path, opts.Sealer != nil, salvage)
	if err != nil {
		return nil, err
	}
	var sealing *sealing
	switch {
	case !sealed:
	case opts.Sealer != nil:
		sealing, err = newSealing(db, opts.Sealer)
	case db.Loss() != nil:
		err = fmt.Errorf("%w; %w", journalLost{db.Loss()}, ErrSealed)
	default:
		err = ErrSealed
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	s := &boltStore{
		db:       db,
		opts:     opts,
		sealing:  sealing,
		updates:  make(chan *update),
		closing:  make(chan struct{}),
		stopped:  make(chan struct{}),
		leases:   map[laneID]time.Time{},
		watchers: map[*func(Wakeup)]struct{}{},
	}
	s.close = sync.OnceValue(func() error {
		close(s.closing)
		<-s.stopped
		if salvage {
			return db.Close()
		}
		if sealed { // as in its profile, what was deleted must not open with the keys
			return errors.Join(db.Scrub(opts.BeforeCommit), db.Close())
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
	floor := s.sealing.floor()
	return s.db.View(func(tx *kv.Tx) error {
		sealed := s.sealing.begin(tx, floor)
		return sealed.outcome(fn(&boltTx{tx: tx, sealed: sealed, now: s.opts.Now()}))
	})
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
