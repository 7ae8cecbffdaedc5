// Package fakenet is a pretend internet for tests: names and public addresses that lead to
// listeners on loopback. Nothing else is ever dialled, and no name is really looked up.
package fakenet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/godwit-im/godwit/internal/addrguard"
)

// Net is safe for concurrent use. The zero value is an internet without hosts.
type Net struct {
	mu     sync.Mutex
	names  map[string][]netip.Addr
	dialed []netip.AddrPort
}

// Guard returns a guard that resolves and dials on this network.
func (n *Net) Guard() addrguard.Guard { return addrguard.Guard{Resolver: n, Dial: n.Dial} }

// AddPublic gives a name a public address in a /24 of its own.
func (n *Net) AddPublic(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := len(n.names)
	n.set(name, netip.AddrFrom4([4]byte{11, byte(i >> 8), byte(i), 1}))
}

// Add gives a name its addresses, replacing any it had.
func (n *Net) Add(name string, ips ...netip.Addr) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.set(name, ips...)
}

func (n *Net) set(name string, ips ...netip.Addr) {
	if n.names == nil {
		n.names = map[string][]netip.Addr{}
	}
	n.names[name] = ips
}

// LookupNetIP resolves the names that were added.
func (n *Net) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if ips, ok := n.names[host]; ok {
		return ips, nil
	}
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

// Dial connects to the same port on 127.0.0.1, if the address is loopback or was added.
func (n *Net) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	n.dialed = append(n.dialed, to)
	known := to.Addr().IsLoopback()
	for _, ips := range n.names {
		known = known || slices.Contains(ips, to.Addr())
	}
	n.mu.Unlock()
	if !known {
		return nil, fmt.Errorf("dial %s: no route to host", to)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", to.Port()))
	if err != nil {
		return nil, err
	}
	return remoteConn{conn, to}, nil
}

// Dialed returns every address that Dial was given.
func (n *Net) Dialed() []netip.AddrPort {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialed)
}

type remoteConn struct {
	net.Conn
	remote netip.AddrPort
}

func (c remoteConn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }
