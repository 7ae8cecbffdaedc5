// Package way decides how each connection of a client, and of its embedded relay, leaves the
// computer: directly, through a proxy, or through Tor.
package way

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/godwit-im/godwit/client/internal/mdns"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol"
)

// Config sets up a [Way].
type Config struct {
	Proxy Proxy
	// TorDir is tor's data folder, and Torrc a file of extra lines for it.
	TorDir, Torrc string
	// TorChanged, unless it is nil, is told how tor is doing. It must not block.
	TorChanged func(tor.State)
	// Dial, unless it is nil, stands for the whole network.
	Dial addrguard.DialFunc
	// Address, if it is valid, stands for all of the computer's addresses.
	Address netip.Addr
	Log     *slog.Logger
}

// Way is safe for concurrent use.
type Way struct {
	// Tor starts when it is first needed.
	Tor *tor.Tor
	// Changed fires when tor's state has changed.
	Changed wake.Signal

	config   Config
	viaProxy addrguard.DialFunc
	socks    bool
	torAlone atomic.Bool

	mu   sync.Mutex
	open map[*conn]struct{}
}

// New starts nothing.
func New(config Config) (*Way, error) {
	w := &Way{config: config, open: map[*conn]struct{}{}}
	proxy, err := config.Proxy.url()
	switch {
	case err != nil && config.Proxy.Address != "":
		return nil, err
	case err != nil: // the environment is not Godwit's alone, so only what would use it fails
		w.viaProxy = func(context.Context, string, string) (net.Conn, error) { return nil, err }
	case proxy != nil:
		w.viaProxy, w.socks = through(proxy, w.dial), proxy.Scheme != "http"
	}
	w.Tor = tor.New(tor.Config{Dir: config.TorDir, Torrc: config.Torrc, Proxy: proxy, Log: config.Log, Changed: func() {
		w.Changed.Fire()
		if config.TorChanged != nil {
			config.TorChanged(w.Tor.State())
		}
	}})
	return w, nil
}

// Close stops tor.
func (w *Way) Close() error { return w.Tor.Close() }

// Proxy returns the proxy in use.
func (w *Way) Proxy() Proxy { return w.config.Proxy }

// Guard returns the guard that dials this way, whatever the way is by then.
func (w *Way) Guard() addrguard.Guard { return addrguard.Guard{Dial: w.dial, Detour: w.detour} }

// Own dials the embedded relay, on loopback.
func (w *Way) Own(ctx context.Context, network, address string) (net.Conn, error) {
	return w.dial(ctx, network, address)
}

// Configured dials an address that the user has set, and so needs no check.
func (w *Way) Configured(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	if detour := w.detour(host); detour != nil {
		return detour(ctx, network, address)
	}
	return w.dial(ctx, network, address)
}

// SetTorAlone says whether nothing may leave the computer but through Tor. What does is cut off.
func (w *Way) SetTorAlone(alone bool) {
	if was := w.torAlone.Swap(alone); alone && !was {
		w.HangUp(func(netip.Addr) bool { return true })
	}
}

// TorAlone reports whether nothing may leave the computer but through Tor.
func (w *Way) TorAlone() bool { return w.torAlone.Load() }

// Hidden reports whether the local network and its router must hear nothing.
func (w *Way) Hidden() bool {
	return w.TorAlone() || w.config.Proxy.Address != "" || w.config.Dial != nil
}

// Find looks for a relay on the local network, unless the way is hidden.
func (w *Way) Find(ctx context.Context, relay protocol.RelayID) []netip.AddrPort {
	if w.Hidden() {
		return nil
	}
	return mdns.Find(ctx, string(relay))
}

// TorMissing returns nil if tor is on the PATH, and else says how to install it.
func TorMissing() error {
	if tor.Installed() {
		return nil
	}
	_, hint, _ := strings.Cut(tor.ErrMissing.Error(), "; ")
	return fault.New(fault.Unreachable, "that needs Tor, which is not installed").Try(hint)
}

// NoOnions returns nil if onion addresses can be dialled, and else [TorMissing].
func (w *Way) NoOnions() error {
	if w.proxyMayBeTor() {
		return nil
	}
	return TorMissing()
}

func (w *Way) proxyMayBeTor() bool { return w.socks && w.config.Proxy.Address != "" && !w.TorAlone() }

func (w *Way) detour(host string) addrguard.DialFunc {
	viaTor := w.Tor.Detour(host, w.TorAlone())
	switch {
	case viaTor == nil && w.config.Proxy.handles(host):
		return w.viaProxy
	case viaTor == nil:
		return nil
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if w.proxyMayBeTor() {
			if conn, err := w.viaProxy(ctx, network, address); err == nil || !tor.Installed() {
				return conn, err
			}
		}
		if err := TorMissing(); err != nil {
			return nil, err
		}
		return viaTor(ctx, network, address)
	}
}

var errPastTor = errors.New("nothing but Tor may be used now")

func (w *Way) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if w.config.Dial != nil {
		return w.config.Dial(ctx, network, address)
	}
	raw, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	from, _ := netip.ParseAddrPort(raw.LocalAddr().String())
	if from.Addr().IsLoopback() {
		return raw, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.TorAlone() { // since the dial began
		raw.Close()
		return nil, errPastTor
	}
	c := &conn{raw, w, from.Addr()}
	w.open[c] = struct{}{}
	return c, nil
}

// HangUp closes the connections that leave from some of the computer's addresses.
func (w *Way) HangUp(from func(netip.Addr) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c := range w.open {
		if from(c.from) {
			c.Conn.Close()
		}
	}
}

// conn is a connection that leaves the computer.
type conn struct {
	net.Conn
	way  *Way
	from netip.Addr
}

func (c *conn) Close() error {
	c.way.mu.Lock()
	delete(c.way.open, c)
	c.way.mu.Unlock()
	return c.Conn.Close()
}
