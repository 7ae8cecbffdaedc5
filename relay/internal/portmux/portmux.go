// Package portmux lets clients and other relays share a port. It tells them apart by the first byte.
package portmux

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
)

const (
	// tlsHandshake starts every client's connection. A relay's starts with 0x13.
	tlsHandshake = 0x16
	// firstByteTimeout is how long a visitor may say nothing.
	firstByteTimeout = 30 * time.Second
)

// Mux is the [net.Listener] of the clients that come through any of its ports.
type Mux struct {
	relay   func(net.Conn)
	clients chan net.Conn
	closed  chan struct{}
	tasks   sync.WaitGroup

	mu       sync.Mutex
	stopped  bool
	visitors addrguard.Class
	ports    []net.Listener
	// open holds the connections, and whether each has been passed on.
	open map[*visitor]bool
}

// New returns a mux without ports, which passes other relays' connections to relay.
func New(relay func(net.Conn)) *Mux {
	return &Mux{relay: relay, clients: make(chan net.Conn), closed: make(chan struct{}), visitors: addrguard.Loopback, open: map[*visitor]bool{}}
}

// Admit sets the widest class of address that may come in, and hangs up on the rest. Tor's
// visitors come in for as long as their port is open.
func (m *Mux) Admit(widest addrguard.Class) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.visitors = widest
	for v := range m.open {
		if !m.admits(v) {
			v.Conn.Close()
		}
	}
}

func (m *Mux) admits(c net.Conn) bool {
	from, _ := netip.ParseAddrPort(c.RemoteAddr().String()) // or else it is unusable
	class := addrguard.Classify(from.Addr())
	return !m.stopped && (from == onionVisitor || m.visitors == addrguard.Public || class != addrguard.Unusable && class <= m.visitors)
}

// Serve takes a port's connections until it, or the mux, is closed.
func (m *Mux) Serve(port net.Listener) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped {
		port.Close()
		return
	}
	m.ports = append(m.ports, port)
	m.tasks.Go(func() {
		for {
			switch raw, err := port.Accept(); {
			case err == nil:
				m.enter(raw)
			case errors.Is(err, net.ErrClosed):
				return
			default: // out of file descriptors, most likely
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
}

func (m *Mux) enter(raw net.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.admits(raw) {
		raw.Close()
		return
	}
	v := &visitor{Conn: raw, mux: m, first: make([]byte, 1)}
	m.open[v] = false
	m.tasks.Go(func() { m.dispatch(v) })
}

func (m *Mux) dispatch(v *visitor) {
	_ = v.SetReadDeadline(time.Now().Add(firstByteTimeout)) // the read fails too
	_, err := io.ReadFull(v.Conn, v.first)
	if err != nil || v.SetReadDeadline(time.Time{}) != nil {
		v.Close()
		return
	}
	m.mu.Lock()
	m.open[v] = true
	m.mu.Unlock()
	if v.first[0] != tlsHandshake {
		m.relay(v)
		return
	}
	select {
	case m.clients <- v:
	case <-m.closed:
		v.Close()
	}
}

// Accept returns the next client.
func (m *Mux) Accept() (net.Conn, error) {
	select {
	case c := <-m.clients:
		return c, nil
	case <-m.closed:
		return nil, net.ErrClosed
	}
}

// Addr says nothing, as there may be several ports.
func (m *Mux) Addr() net.Addr { return &net.TCPAddr{} }

// Close closes the ports. Connections that were passed on stay open.
func (m *Mux) Close() error {
	defer m.tasks.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped {
		return nil
	}
	m.stopped = true
	close(m.closed)
	for _, port := range m.ports {
		port.Close()
	}
	for v, passed := range m.open {
		if !passed {
			v.Conn.Close()
		}
	}
	return nil
}

// visitor is a connection whose first byte has been looked at.
type visitor struct {
	net.Conn
	mux   *Mux
	first []byte
}

func (v *visitor) Read(p []byte) (int, error) {
	if n := copy(p, v.first); n > 0 {
		v.first = nil
		return n, nil
	}
	return v.Conn.Read(p)
}

func (v *visitor) Close() error {
	v.mux.mu.Lock()
	delete(v.mux.open, v)
	v.mux.mu.Unlock()
	return v.Conn.Close()
}

// NetConn returns the connection underneath, as that of TLS does.
func (v *visitor) NetConn() net.Conn { return v.Conn }
