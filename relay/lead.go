package relay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"sync"
	"time"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/tunnel"
	"github.com/godwit-im/godwit/relay/internal/worker"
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
	if r.closers = append(r.closers, file); r.cfg.Database == "" {
		r.host.Store = file
		return refuseIfCopied(ctx, file)
	}
	if r.database, err = postgres.Open(ctx, r.cfg.Database, opts); errors.Is(err, postgres.ErrURL) {
		return optionError{err}
	} else if err != nil {
		return err
	}
	r.host.Store, r.closers = r.database, append(r.closers, r.database)
	return nil
}

// agreeOn stores a new identity, with a peer port, unless another process that
// started at the same time was quicker.
func (r *Relay) agreeOn(id identity) (identity, error) {
	if id.PeerPort = r.cfg.peerListen.port; id.PeerPort == 0 {
		listener, port, err := r.cfg.bind(r.cfg.peerListen, 0, true)
		if err != nil {
			return id, fmt.Errorf("listening for other relays: %w", err)
		}
		listener.Close()
		id.PeerPort = port
	}
	return module.Update(context.Background(), r.host.Store, []string{identityKey}, func(tx relaystore.Tx) (identity, error) {
		if first, found, err := identities.Get(tx, identityKey); found || err != nil {
			return first, err
		}
		return id, identities.Put(tx, identityKey, id)
	})
}

// beginTerm gives this process a transport, and returns the function that runs
// it with the workers that only one process may run, until ctx ends.
func (r *Relay) beginTerm(ctx context.Context, listener net.Listener) (run func() error) {
	ctx, stop := context.WithCancel(ctx)
	cfg := peer.Config{Key: r.peerKey, Host: r.mesh, Listener: listener, Guard: r.guard, Now: r.host.Now, Logger: r.host.Log}
	if r.cfg.embedded() {
		cfg.PinnedOnly, cfg.PinsChanged = true, r.cfg.host.peersChanged
	}
	transport := r.cfg.Hooks.Transport(cfg)
	r.mesh.Lead(ctx, transport)
	return func() error {
		// The transport outlives the workers, whose last calls go through it.
		linked, unlink := context.WithCancel(context.WithoutCancel(ctx))
		failure := make(chan error, 1)
		go func() {
			defer stop()
			if err := transport.Run(linked); err != nil && linked.Err() == nil {
				failure <- fmt.Errorf("serving other relays: %w", err)
			}
			close(failure)
		}()
		r.work(ctx)
		unlink()
		return <-failure
	}
}

func (r *Relay) work(ctx context.Context) {
	for err := r.pins.Load(ctx); err != nil && worker.Nudge(nil).Wait(ctx, time.Second); err = r.pins.Load(ctx) {
		r.host.Log.Error("the pinned relays cannot be read", "error", err)
	}
	var wg sync.WaitGroup
	for _, run := range []func(context.Context){r.pins.Run, r.routes.Run, r.mail.Run, r.sweep} {
		wg.Go(func() { run(ctx) })
	}
	r.accounts.Run(ctx, r.host.DeviceEnded)
	wg.Wait()
}

// stand leads whenever this process is elected. Only then does it bind the peer
// port, so processes on one machine share it, and a load balancer finds the leader.
func (r *Relay) stand(ctx context.Context) {
	r.database.Lead(ctx, "federation", func(ctx context.Context) {
		at := hostPort{r.cfg.peerListen.host, r.identity.PeerPort}
		for wait := time.Duration(0); worker.Nudge(nil).Wait(ctx, wait); wait = time.Second {
			listener, err := r.cfg.Hooks.Listen("tcp", at.String())
			if err == nil {
				r.host.Log.Info("this process now deals with other relays", "listen", at.String())
				err = r.beginTerm(ctx, listener)()
			}
			if err != nil {
				r.host.Log.Warn("other relays cannot be served", "error", err)
			}
		}
	})
}

// serveTunnel hands the transport a connection that comes inside a WebSocket.
func (r *Relay) serveTunnel(w http.ResponseWriter, req *http.Request) error {
	if !r.mesh.Leading() {
		return protocol.Errorf(protocol.TemporarilyUnavailable, "another process of this relay deals with other relays")
	}
	if raw, err := tunnel.Accept(w, req, net.TCPAddrFromAddrPort(netip.AddrPortFrom(r.host.API.From(req), 0))); err == nil {
		r.mesh.Transport().Accept(raw)
	}
	return api.ErrTakenOver
}
