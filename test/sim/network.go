package sim

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

// network is TCP as its users see it: bytes arrive in order or not at all. Its one lock guards
// every host and connection.
type network struct {
	tally *tally

	mu     sync.Mutex
	random *rand.Rand
	hosts  map[netip.Addr]*host
	// cuts holds until when nothing passes from one host to another.
	cuts map[[2]*host]time.Time
}

// host is one machine.
type host struct {
	*network
	ip        netip.Addr
	lastPort  uint16
	conns     map[*conn]bool
	listeners map[uint16]*listener
	off       bool
	// Until slowUntil, each packet to or from it takes up to slowBy longer.
	slowUntil time.Time
	slowBy    time.Duration
	// dropIn counts down the packets to or from it. The last is lost, and breaks its connection.
	dropIn int
}

func newNetwork(seed uint64, tally *tally) *network {
	return &network{
		tally: tally, random: rand.New(rand.NewPCG(seed, 1)),
		hosts: map[netip.Addr]*host{}, cuts: map[[2]*host]time.Time{},
	}
}

func (n *network) newHost(ip netip.Addr) *host {
	h := &host{network: n, ip: ip, lastPort: 30000, conns: map[*conn]bool{}, listeners: map[uint16]*listener{}}
	n.locked(func() { n.hosts[ip] = h })
	return h
}

func (n *network) locked(fn func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fn()
}

// arrival returns when a packet that leaves at a time arrives. One that meets a cut is sent again
// once that has healed.
func (n *network) arrival(from, to *host, at time.Time) time.Time {
	if from == to {
		return at.Add(100 * time.Microsecond)
	}
	if healed := n.cuts[[2]*host{from, to}]; healed.After(at) {
		n.tally.add("packets held by a partition")
		at = healed
	}
	for _, h := range []*host{from, to} {
		if at.Before(h.slowUntil) {
			n.tally.add("packets delayed")
			at = at.Add(time.Duration(n.random.Int64N(int64(h.slowBy))))
		}
	}
	return at.Add(time.Millisecond + time.Duration(n.random.Int64N(int64(9*time.Millisecond))))
}

// drops reports whether this packet is the one to be lost.
func (h *host) drops() bool {
	h.dropIn--
	return h.dropIn == 0
}

// switchOff ends the host's connections. After a kill the other ends are told; after a power cut
// they hear nothing more.
func (h *host) switchOff(silently bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.off = true
	for c := range h.conns {
		c.end(!silently)
	}
}

// find returns the listener that a dial from this host reaches, or nil. The caller holds the lock.
func (h *host) find(to netip.AddrPort) *listener {
	there := h.hosts[to.Addr()]
	if to.Addr().IsLoopback() {
		there = h
	}
	if there == nil {
		return nil
	}
	if l := there.listeners[to.Port()]; l != nil && (l.at == to || l.at.Addr().IsUnspecified()) {
		return l
	}
	return nil
}

func (h *host) dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	l, answered := h.find(to), time.Now().Add(time.Millisecond)
	if l != nil {
		answered = h.arrival(l.host, h, h.arrival(h, l.host, time.Now()))
	}
	h.mu.Unlock()
	if !sleep(ctx, time.Until(answered)) {
		return nil, ctx.Err()
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	l = h.find(to)
	if l == nil || l.host.off || h.off || len(l.backlog) == cap(l.backlog) {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(to), Err: syscall.ECONNREFUSED}
	}
	from := h.ip
	h.lastPort++
	if to.Addr().IsLoopback() {
		from = to.Addr()
	}
	near, far := newConn(h, netip.AddrPortFrom(from, h.lastPort)), newConn(l.host, to)
	near.peer, far.peer = far, near
	l.backlog <- far
	return near, nil
}

type listener struct {
	host    *host
	at      netip.AddrPort
	backlog chan *conn
}

func (h *host) listen(_, address string) (net.Listener, error) {
	at, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if at.Port() == 0 {
		h.lastPort++
		at = netip.AddrPortFrom(at.Addr(), h.lastPort)
	}
	l := &listener{h, at, make(chan *conn, 128)}
	h.listeners[at.Port()] = l
	return l, nil
}

func (l *listener) Accept() (net.Conn, error) {
	if c, open := <-l.backlog; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	if l.host.listeners[l.at.Port()] != l {
		return net.ErrClosed
	}
	delete(l.host.listeners, l.at.Port())
	close(l.backlog)
	for c := range l.backlog {
		c.end(true)
	}
	return nil
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.at) }

// sleep reports whether d has passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
