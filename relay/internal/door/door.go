// Package door lets clients and other relays share a port. It tells them apart by the first byte.
package door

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

// Door is the [net.Listener] of the clients that come through any of its ports.
type Door struct {
	relay   func(net.Conn)
	clients chan net.Conn
	closed  chan struct{}
	tasks   sync.WaitGroup

	mu       sync.Mutex
	shut     bool
	visitors addrguard.Class
	ports    []net.Listener
	// open holds the connections, and whether each has been passed on.
	open map[*visitor]bool
}

// New returns a door without ports, which passes other relays' connections to relay.
func New(relay func(net.Conn)) *Door {
	return &Door{relay: relay, clients: make(chan net.Conn), closed: make(chan struct{}), visitors: addrguard.Loopback, open: map[*visitor]bool{}}
}

// Admit sets the widest class of address that may come in, and hangs up on the rest. Tor's
// visitors come in for as long as their port is open.
func (d *Door) Admit(widest addrguard.Class) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.visitors = widest
	for v := range d.open {
		if !d.admits(v) {
			v.Conn.Close()
		}
	}
}

func (d *Door) admits(c net.Conn) bool {
	from, _ := netip.ParseAddrPort(c.RemoteAddr().String()) // or else it is unusable
	class := addrguard.Classify(from.Addr())
	return !d.shut && (from == onionVisitor || d.visitors == addrguard.Public || class != addrguard.Unusable && class <= d.visitors)
}

// Serve takes a port's connections until it, or the door, is closed.
func (d *Door) Serve(port net.Listener) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shut {
		port.Close()
		return
	}
	d.ports = append(d.ports, port)
	d.tasks.Go(func() {
		for {
			switch raw, err := port.Accept(); {
			case err == nil:
				d.enter(raw)
			case errors.Is(err, net.ErrClosed):
				return
			default: // out of file descriptors, most likely
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
}

func (d *Door) enter(raw net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.admits(raw) {
		raw.Close()
		return
	}
	v := &visitor{Conn: raw, door: d, first: make([]byte, 1)}
	d.open[v] = false
	d.tasks.Go(func() { d.sort(v) })
}

func (d *Door) sort(v *visitor) {
	_ = v.SetReadDeadline(time.Now().Add(firstByteTimeout)) // the read fails too
	_, err := io.ReadFull(v.Conn, v.first)
	if err != nil || v.SetReadDeadline(time.Time{}) != nil {
		v.Close()
		return
	}
	d.mu.Lock()
	d.open[v] = true
	d.mu.Unlock()
	if v.first[0] != tlsHandshake {
		d.relay(v)
		return
	}
	select {
	case d.clients <- v:
	case <-d.closed:
		v.Close()
	}
}

// Accept returns the next client.
func (d *Door) Accept() (net.Conn, error) {
	select {
	case c := <-d.clients:
		return c, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

// Addr says nothing, as there may be several ports.
func (d *Door) Addr() net.Addr { return &net.TCPAddr{} }

// Close closes the ports. Connections that were passed on stay open.
func (d *Door) Close() error {
	defer d.tasks.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shut {
		return nil
	}
	d.shut = true
	close(d.closed)
	for _, port := range d.ports {
		port.Close()
	}
	for v, passed := range d.open {
		if !passed {
			v.Conn.Close()
		}
	}
	return nil
}

// visitor is a connection whose first byte has been looked at.
type visitor struct {
	net.Conn
	door  *Door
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
	v.door.mu.Lock()
	delete(v.door.open, v)
	v.door.mu.Unlock()
	return v.Conn.Close()
}

// NetConn returns the connection underneath, as that of TLS does.
func (v *visitor) NetConn() net.Conn { return v.Conn }
