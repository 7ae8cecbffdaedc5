package relaystore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const formatVersion = 1

var versionKey = []byte("relay format")

// Options are what a back end takes besides its address.
type Options struct {
	// Now decides what has expired and what is due. The default is time.Now.
	Now func() time.Time
	// BeforeCommit runs before each commit. If it fails, so does the commit.
	BeforeCommit func() error
}

type boltStore struct {
	db   *bolt.DB
	opts Options
	// recent is replaced after each commit.
	recent atomic.Pointer[recent]
	// changes is the writer's buffer.
	changes []byte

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
// damaged, unstamped or newer is left untouched and gives [ErrFormat].
func Open(path string, opts Options) (Store, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	db, journal, err := openFile(path)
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
	s.recent.Store(journal)
	s.close = sync.OnceValue(func() error {
		close(s.closing)
		<-s.stopped
		return errors.Join(s.fold(), db.Close())
	})
	go s.write()
	return s, nil
}

func openFile(path string) (db *bolt.DB, journal *recent, err error) {
	defer func() {
		// bbolt panics on some kinds of damage.
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: it is damaged (%v)", ErrFormat, p)
		}
		if err != nil && db != nil {
			db.Close()
		}
	}()
	// Each fold frees thousands of pages. The other kind of free list would sort them at every commit.
	db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: 200 * time.Millisecond, FreelistType: bolt.FreelistArrayType})
	if _, fromOS := errors.AsType[*fs.PathError](err); fromOS {
		return nil, nil, err
	} else if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, nil, ErrLocked
	} else if err != nil {
		return nil, nil, fmt.Errorf("%w: it is damaged (%w)", ErrFormat, err)
	}
	var blank bool
	err = db.View(func(tx *bolt.Tx) (err error) {
		first, _ := tx.Cursor().First()
		if blank = first == nil; !blank {
			err = checkFormat(tx)
		}
		if err == nil {
			journal, err = readJournal(tx)
		}
		return err
	})
	if err == nil && blank {
		err = db.Update(stamp)
	}
	return db, journal, err
}

func checkFormat(tx *bolt.Tx) error {
	meta := tx.Bucket(bucketNames[metaBucket])
	if meta == nil || meta.Get(versionKey) == nil {
		return fmt.Errorf("%w: it has no format version", ErrFormat)
	}
	if v := string(meta.Get(versionKey)); v != strconv.Itoa(formatVersion) {
		return fmt.Errorf("%w: it has format %.20q, so a newer Godwit wrote it", ErrFormat, v)
	}
	return nil
}

func stamp(tx *bolt.Tx) error {
	for _, name := range bucketNames {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(bucketNames[metaBucket]).Put(versionKey, []byte(strconv.Itoa(formatVersion)))
}

func (s *boltStore) Close() error { return s.close() }

func (s *boltStore) View(ctx context.Context, fn func(Reader) error) error {
	return s.view(ctx, func(tx *boltTx) error { return fn(tx) })
}

func (s *boltStore) view(ctx context.Context, fn func(*boltTx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for {
		// The buckets must not have gained changes that are newer than these, so none may come meanwhile.
		recent, stale := s.recent.Load(), false
		err := s.db.View(func(tx *bolt.Tx) error {
			if stale = recent != s.recent.Load(); stale {
				return nil
			}
			return fn(&boltTx{tx: tx, recent: recent, now: s.opts.Now()})
		})
		if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
			return ErrClosed
		} else if !stale {
			return err
		}
	}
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
