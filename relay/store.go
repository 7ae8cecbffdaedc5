package relay

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/storage/relaystore/postgres"
)

// lockFile stands in for the store as the lock on the folder of a process whose
// data is in a database.
const lockFile = "process.lock"

func (r *Relay) openStore() error {
	ctx, opts := context.Background(), relaystore.Options{Now: r.cfg.Hooks.Now, BeforeCommit: r.cfg.Hooks.BeforeCommit}
	name := storeFile
	if r.cfg.Database != "" {
		name = lockFile
	}
	if r.cfg.embedded() {
		opts.Sealer = embedding.KeysOf(r.cfg.DataDir)
	}
	file, err := relaystore.Open(filepath.Join(r.cfg.DataDir, name), opts)
	if err != nil {
		return err
	}
	r.closers = append(r.closers, file)
	if r.cfg.Database == "" {
		r.env.Store = file
		return refuseIfCopied(ctx, file)
	}
	r.database, err = postgres.Open(ctx, r.cfg.Database, opts)
	if errors.Is(err, postgres.ErrURL) {
		return optionError{err}
	} else if err != nil {
		return err
	}
	r.env.Store, r.closers = r.database, append(r.closers, r.database)
	return nil
}

// storeFirstIdentity stores a new identity, with a peer port, unless another process that
// started at the same time was quicker.
func (r *Relay) storeFirstIdentity(id identity) (identity, error) {
	id.PeerPort = r.cfg.peerListen.port
	if id.PeerPort == 0 {
		listener, port, err := r.cfg.bind(r.cfg.peerListen, 0, true)
		if err != nil {
			return id, fmt.Errorf("listening for other relays: %w", err)
		}
		listener.Close()
		id.PeerPort = port
	}
	return core.Update(context.Background(), r.env.Store, []string{identityKey}, func(tx relaystore.Tx) (identity, error) {
		if first, found, err := identities.Get(tx, identityKey); found || err != nil {
			return first, err
		}
		return id, identities.Put(tx, identityKey, id)
	})
}
