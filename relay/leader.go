package relay

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/tunnel"
	"github.com/godwit-im/godwit/relay/internal/worker"
)

// beginTerm gives this process a transport, and returns the function that runs
// it with the workers that only one process may run, until ctx ends.
func (r *Relay) beginTerm(ctx context.Context, listener net.Listener) (run func() error) {
	ctx, stop := context.WithCancel(ctx)
	cfg := peer.Config{Key: r.peerKey, Host: r.services.peerHost, Listener: listener, Guard: r.guard, Now: r.env.Now, Logger: r.env.Log}
	if r.cfg.embedded() {
		cfg.PinnedOnly, cfg.PinsChanged = true, r.cfg.host.peersChanged
	}
	transport := r.cfg.Hooks.Transport(cfg)
	r.services.mesh.Lead(ctx, transport)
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
		r.runLeaderWorkers(ctx)
		unlink()
		return <-failure
	}
}

func (r *Relay) runLeaderWorkers(ctx context.Context) {
	for wait := time.Duration(0); worker.Nudge(nil).Wait(ctx, wait); wait = time.Second {
		err := r.services.pins.Load(ctx)
		if err == nil {
			break
		}
		r.env.Log.Error("the pinned relays cannot be read", "error", err)
	}
	var wg sync.WaitGroup
	for _, run := range r.services.leaderWorkers {
		wg.Go(func() { run(ctx) })
	}
	r.sweep(ctx)
	wg.Wait()
}

// leadWhenElected leads whenever this process is elected. Only then does it bind the peer
// port, so processes on one machine share it, and a load balancer finds the leader.
func (r *Relay) leadWhenElected(ctx context.Context) {
	r.database.Lead(ctx, "federation", func(ctx context.Context) {
		at := hostPort{r.cfg.peerListen.host, r.identity.PeerPort}
		for wait := time.Duration(0); worker.Nudge(nil).Wait(ctx, wait); wait = time.Second {
			listener, err := r.cfg.Hooks.Listen("tcp", at.String())
			if err == nil {
				r.env.Log.Info("this process now deals with other relays", "listen", at.String())
				err = r.beginTerm(ctx, listener)()
			}
			if err != nil {
				r.env.Log.Warn("other relays cannot be served", "error", err)
			}
		}
	})
}

// serveTunnel hands the transport a connection that comes inside a WebSocket.
func (r *Relay) serveTunnel(w http.ResponseWriter, req *http.Request) error {
	if !r.services.mesh.Leading() {
		return protocol.Errorf(protocol.TemporarilyUnavailable, "another process of this relay deals with other relays")
	}
	if raw, err := tunnel.Accept(w, req, net.TCPAddrFromAddrPort(netip.AddrPortFrom(r.env.API.From(req), 0))); err == nil {
		r.services.mesh.Transport().Accept(raw)
	}
	return api.ErrTakenOver
}
