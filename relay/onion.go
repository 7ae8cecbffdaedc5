package relay

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/relay/internal/portmux"
)

// onionKey follows from the identity, so that the store is still the whole relay.
func (id identity) onionKey() tor.Key {
	return sha256.Sum256(append([]byte("godwit onion service\x00"), id.PeerSeed...))
}

// onionOnly reports whether the onion service is the relay's only address.
func (s settings) onionOnly() bool {
	return s.Onion && len(s.advertised.clients) == 0 && addrguard.ClassifyHost(s.listen.host) == addrguard.Loopback
}

// openTor readies the relay's own tor, if it is to have an onion service.
func (r *Relay) openTor() error {
	switch {
	case !r.cfg.Onion:
		return nil
	case r.database != nil:
		return badOption("an onion service is for a relay of one process, without a database")
	case !tor.Installed():
		return optionError{tor.ErrMissing}
	}
	var said atomic.Value
	r.published = make(chan struct{})
	publish := sync.OnceFunc(func() { close(r.published) })
	r.tor = tor.New(tor.Config{Dir: filepath.Join(r.cfg.DataDir, "tor"), Torrc: r.cfg.Torrc, Log: r.cfg.Logger, Changed: func() {
		state := r.tor.State()
		if state.Reachable {
			publish()
		}
		switch {
		case said.Swap(state.String()) == state.String():
		case state.Err != nil:
			r.cfg.Logger.Warn(state.String())
		case state.Started:
			r.cfg.Logger.Info(state.String())
		}
	}})
	r.closers = append(r.closers, r.tor)
	guard := r.cfg.Hooks.Guard
	guard.Detour = func(host string) addrguard.DialFunc { return r.tor.Detour(host, r.cfg.onionOnly()) }
	r.guard = guard
	return nil
}

// Ready waits until the link of a running relay works. That is at once, unless it has only an onion
// address: then the relay must first have reached itself through Tor.
func (r *Relay) Ready(ctx context.Context) error {
	if !r.cfg.onionOnly() {
		return nil
	}
	select {
	case <-r.published:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// serveOnion keeps the onion service published until ctx ends.
func (r *Relay) serveOnion(ctx context.Context) {
	target, err := r.openOnionPort()
	if err == nil {
		err = r.tor.Serve(ctx, r.identity.onionKey(), target)
	}
	if err != nil && ctx.Err() == nil {
		r.env.Log.Error("the onion service cannot be published", "error", err)
	}
}

// openOnionPort returns the address to which tor leads its visitors.
func (r *Relay) openOnionPort() (string, error) {
	port, err := r.cfg.Hooks.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return "", fmt.Errorf("listening for Tor's visitors: %w", err)
	}
	r.portmux.Serve(r.env.API.Listener(portmux.Onion(port)))
	return port.Addr().String(), nil
}
