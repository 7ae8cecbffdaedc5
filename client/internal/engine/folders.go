package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// SealFolders puts what the embedded relay and tor keep under the profile's keys, whether or not
// either is going to run. It must come before the engine is used.
func (e *Engine) SealFolders() {
	m := &e.embedded
	endLoan := embedding.LendKeys(m.dir, e.Store)
	context.AfterFunc(e.ctx, func() {
		m.mu.Lock() // not while the relay starts
		defer m.mu.Unlock()
		endLoan()
	})
	e.Store.OnRekey(e.resealRelay)
	// Neither may keep the user from reading. The next start tries again.
	if err := e.SealRelay(); err != nil {
		e.Log.Error("the embedded relay's data could not be encrypted", "error", err)
	}
	if err := e.Dialer.Way.Tor.KeepIn(torSafe{e.Store}); err != nil {
		e.Log.Error("tor's state could not be encrypted", "error", err)
	}
}

// SealRelay seals what an older version has left in the embedded relay's folder.
func (e *Engine) SealRelay() error {
	m := &e.embedded
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running.Load() != nil {
		return nil
	}
	if err := relaystore.Seal(filepath.Join(m.dir, embedding.StoreFile), e.Store); err != nil {
		return err
	}
	partials, _ := fs.Glob(os.DirFS(m.dir), embedding.PartialPrefix+"*") // the pattern is valid
	var err error
	for _, name := range partials {
		err = errors.Join(err, os.RemoveAll(filepath.Join(m.dir, name)))
	}
	return err
}

// resealRelay moves the relay's data to the profile's newest key, whether or not the relay runs.
func (e *Engine) resealRelay(ctx context.Context) error {
	m := &e.embedded
	m.mu.Lock()
	defer m.mu.Unlock()
	if k := m.running.Load(); k != nil {
		return k.Relay.Reseal(ctx)
	}
	path := filepath.Join(m.dir, embedding.StoreFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	store, err := relaystore.Open(path, relaystore.Options{Sealer: e.Store})
	if err != nil {
		return err
	}
	return errors.Join(relaystore.Reseal(ctx, store), store.Close())
}

const torState = profile.Cell[[]byte]("tor_state")

type torSafe struct{ store *profile.Store }

func (s torSafe) Load() (state []byte, err error) {
	err = s.store.View(func(tx *profile.Tx) error {
		state, _ = torState.Get(tx)
		return nil
	})
	return state, err
}

func (s torSafe) Save(state []byte) error {
	return s.store.Update(func(tx *profile.Tx) error {
		torState.Put(tx, state)
		return nil
	})
}
