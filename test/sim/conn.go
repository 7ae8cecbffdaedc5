package sim

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn is one end of a connection. Writing never blocks.
type conn struct {
	host *host
	at   netip.AddrPort
	peer *conn
	// changed wakes the reader.
	changed *sync.Cond

	inbound  []packet
	deadline time.Time
	closed   bool
	// broken is set once a packet to this end has been lost, so that none may follow it.
	broken bool
}

// packet is data, or else the error that ends the stream.
type packet struct {
	due  time.Time
	data []byte
	err  error
}

func newConn(h *host, at netip.AddrPort) *conn {
	c := &conn{host: h, at: at, changed: sync.NewCond(&h.mu)}
	h.conns[c] = true
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	for {
		now, next := time.Now(), c.deadline
		switch {
		case c.closed:
			return 0, net.ErrClosed
		case !next.IsZero() && !now.Before(next):
			return 0, os.ErrDeadlineExceeded
		case len(c.inbound) == 0:
		case !now.Before(c.inbound[0].due):
			return c.take(p)
		case next.IsZero() || c.inbound[0].due.Before(next):
			next = c.inbound[0].due
		}
		c.wait(next)
	}
}

func (c *conn) take(p []byte) (int, error) {
	first := &c.inbound[0]
	n, err := copy(p, first.data), first.err
	first.data = first.data[n:]
	if len(first.data) == 0 && err == nil {
		c.inbound = c.inbound[1:]
	}
	return n, err
}

// wait returns after a change, or at a time unless that is zero.
func (c *conn) wait(until time.Time) {
	if !until.IsZero() {
		defer time.AfterFunc(time.Until(until), func() { c.host.locked(c.changed.Broadcast) }).Stop()
	}
	c.changed.Wait()
}

func (c *conn) Write(p []byte) (int, error) {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	switch {
	case c.closed:
		return 0, net.ErrClosed
	case c.peer.closed && !c.peer.host.off:
		c.peer.send(packet{err: syscall.ECONNRESET})
	case c.host != c.peer.host && (c.host.drops() || c.peer.host.drops()):
		c.host.tally.add("packets dropped")
		c.send(packet{err: syscall.ECONNRESET})
		c.peer.send(packet{err: syscall.ECONNRESET})
	default:
		c.send(packet{data: bytes.Clone(p)})
	}
	return len(p), nil
}

func (c *conn) send(p packet) {
	if to := c.peer; !to.closed && !to.broken {
		p.due, to.broken = c.host.arrival(c.host, to.host, time.Now()), p.err != nil
		to.inbound = append(to.inbound, p)
		to.changed.Broadcast()
	}
}

// end closes this end. What it has written is still delivered, however late.
func (c *conn) end(tell bool) {
	if tell && !c.closed {
		c.send(packet{err: io.EOF})
	}
	c.closed, c.inbound = true, nil
	delete(c.host.conns, c)
	c.changed.Broadcast()
}

func (c *conn) Close() error {
	c.host.locked(func() { c.end(true) })
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.host.locked(func() {
		c.deadline = t
		c.changed.Broadcast()
	})
	return nil
}

func (c *conn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
func (c *conn) LocalAddr() net.Addr              { return net.TCPAddrFromAddrPort(c.at) }
func (c *conn) RemoteAddr() net.Addr             { return net.TCPAddrFromAddrPort(c.peer.at) }
