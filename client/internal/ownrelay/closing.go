package ownrelay

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/fault"
)

func errStopped() error {
	return fault.New(fault.Unreachable, "that was on your embedded relay, which has stopped for good")
}

// Load says what the relay still has to do. It starts the relay to ask, unless that has no store.
func (o *Relay) Load() (embedding.Load, error) {
	if _, err := os.Stat(filepath.Join(o.dir, embedding.StoreFile)); errors.Is(err, fs.ErrNotExist) {
		return embedding.Load{}, nil
	}
	k, err := o.ensureRunning(false)
	if err != nil {
		return embedding.Load{}, err
	}
	return k.Relay.Load()
}

// RemoveStore removes the relay's folder, unless the relay has been started again.
func (o *Relay) RemoveStore() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.running.Load() != nil {
		return nil
	}
	// The store goes first: without its journal it would be refused, not replaced.
	return errors.Join(os.RemoveAll(filepath.Join(o.dir, embedding.StoreFile)), os.RemoveAll(o.dir))
}
