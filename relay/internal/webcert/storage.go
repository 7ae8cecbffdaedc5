package webcert

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/caddyserver/certmagic"

	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	storedFiles = relaystore.Table[storedFile]("certificates")
	lockHolders = relaystore.Table[string]("certificate locks")

	// A lock is renewed while it is held, so that a dead process's soon runs out.
	lockLife = time.Minute
	lockPoll = time.Second
)

type storedFile struct {
	Data     []byte    `json:"data"`
	Modified time.Time `json:"modified"`
}

// storage is a [certmagic.Storage] in the relay's store, so that its processes
// share one certificate and answer each other's challenges, and a backup has it.
type storage struct {
	store relaystore.Store

	mu   sync.Mutex
	held map[string]heldLock
}

type heldLock struct {
	token string
	stop  context.CancelFunc
}

func newStorage(store relaystore.Store) *storage {
	return &storage{store: store, held: map[string]heldLock{}}
}

func (s *storage) update(ctx context.Context, fn func(relaystore.Tx) error) error {
	return s.store.Update(ctx, []string{string(storedFiles)}, fn)
}

func (s *storage) Store(ctx context.Context, key string, value []byte) error {
	return s.update(ctx, func(tx relaystore.Tx) error { return storedFiles.Put(tx, key, storedFile{value, time.Now()}) })
}

func (s *storage) file(ctx context.Context, key string) (storedFile, error) {
	return core.View(ctx, s.store, func(r relaystore.Reader) (storedFile, error) {
		f, found, err := storedFiles.Get(r, key)
		if err == nil && !found {
			err = fs.ErrNotExist
		}
		return f, err
	})
}

func (s *storage) Load(ctx context.Context, key string) ([]byte, error) {
	f, err := s.file(ctx, key)
	return f.Data, err
}

// Delete removes a file, or a folder with all in it.
func (s *storage) Delete(ctx context.Context, key string) error {
	return s.update(ctx, func(tx relaystore.Tx) error {
		inside, err := storedFiles.Scan(tx, relaystore.Keys{Prefix: key + "/"})
		for _, f := range inside {
			err = errors.Join(err, storedFiles.Delete(tx, f.Key))
		}
		return errors.Join(err, storedFiles.Delete(tx, key))
	})
}

func (s *storage) Exists(ctx context.Context, key string) bool {
	_, err := s.Stat(ctx, key)
	return err == nil
}

func (s *storage) Stat(ctx context.Context, key string) (certmagic.KeyInfo, error) {
	f, err := s.file(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = s.List(ctx, key, false)
		return certmagic.KeyInfo{Key: key}, err
	}
	return certmagic.KeyInfo{Key: key, Modified: f.Modified, Size: int64(len(f.Data)), IsTerminal: true}, err
}

func (s *storage) List(ctx context.Context, folder string, recursive bool) (keys []string, _ error) {
	prefix := strings.TrimPrefix(strings.TrimSuffix(folder, "/")+"/", "/")
	inside, err := core.View(ctx, s.store, func(r relaystore.Reader) ([]relaystore.Keyed[storedFile], error) {
		return storedFiles.Scan(r, relaystore.Keys{Prefix: prefix})
	})
	if err == nil && len(inside) == 0 {
		err = fs.ErrNotExist
	}
	for _, f := range inside {
		if name, _, _ := strings.Cut(f.Key[len(prefix):], "/"); !recursive {
			f.Key = prefix + name
		}
		keys = append(keys, f.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}

var errHeld = errors.New("another process holds the lock")

// claim takes or renews a lock, or with a life of 0 gives it up.
func (s *storage) claim(ctx context.Context, name, token string, life time.Duration) error {
	return s.update(ctx, func(tx relaystore.Tx) error {
		switch holder, found, err := lockHolders.Get(tx, name); {
		case err != nil:
			return err
		case found && holder != token:
			return errHeld
		case life == 0:
			return lockHolders.Delete(tx, name)
		}
		return lockHolders.PutUntil(tx, name, token, time.Now().Add(life))
	})
}

// Lock waits out a store that is away, as certmagic would not ask again.
func (s *storage) Lock(ctx context.Context, name string) error {
	token := rand.Text()
	for {
		err := s.claim(ctx, name, token, lockLife)
		if err == nil {
			break
		}
		if errors.Is(err, relaystore.ErrClosed) || !sleep(ctx, lockPoll) {
			return errors.Join(ctx.Err(), err)
		}
	}
	holding, stop := context.WithCancel(ctx)
	s.mu.Lock()
	s.held[name] = heldLock{token, stop}
	s.mu.Unlock()
	go func() {
		for sleep(holding, lockLife/4) {
			_ = s.claim(holding, name, token, lockLife) // there are three more chances
		}
	}()
	return nil
}

func (s *storage) Unlock(ctx context.Context, name string) error {
	s.mu.Lock()
	lock, ok := s.held[name]
	delete(s.held, name)
	s.mu.Unlock()
	if !ok {
		return nil
	}
	lock.stop()
	return s.claim(context.WithoutCancel(ctx), name, lock.token, 0)
}

// unlockAll spares the next start the wait for this one's locks to run out.
func (s *storage) unlockAll() {
	s.mu.Lock()
	names := slices.Collect(maps.Keys(s.held))
	s.mu.Unlock()
	for _, name := range names {
		_ = s.Unlock(context.Background(), name)
	}
}
