package ownrelay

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
func (o *Relay) SealFolders() {
	endLoan := embedding.LendKeys(o.dir, o.Store)
	context.AfterFunc(o.ctx, func() {
		o.mu.Lock() // not while the relay starts
		defer o.mu.Unlock()
		endLoan()
	})
	o.Store.OnRekey(o.resealRelay)
	// Neither may keep the user from reading. The next start tries again.
	if err := o.SealRelay(); err != nil {
		o.Log.Error("the embedded relay's data could not be encrypted", "error", err)
	}
	if err := o.Dialer.Way.Tor.KeepIn(torSafe{o.Store}); err != nil {
		o.Log.Error("tor's state could not be encrypted", "error", err)
	}
}

// SealRelay seals what an older version has left in the embedded relay's folder.
func (o *Relay) SealRelay() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.running.Load() != nil {
		return nil
	}
	if err := relaystore.Seal(filepath.Join(o.dir, embedding.StoreFile), o.Store); err != nil {
		return err
	}
	partials, _ := fs.Glob(os.DirFS(o.dir), embedding.PartialPrefix+"*") // the pattern is valid
	var err error
	for _, name := range partials {
		err = errors.Join(err, os.RemoveAll(filepath.Join(o.dir, name)))
	}
	return err
}

// resealRelay moves the relay's data to the profile's newest key, whether or not the relay runs.
func (o *Relay) resealRelay(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if k := o.running.Load(); k != nil {
		return k.Relay.Reseal(ctx)
	}
	path := filepath.Join(o.dir, embedding.StoreFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	store, err := relaystore.Open(path, relaystore.Options{Sealer: o.Store})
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
