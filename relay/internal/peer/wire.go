package peer

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/godwit-im/godwit/internal/pace"
)

// A relay that stops answering without closing is noticed within silenceLimit.
const (
	pingInterval = 7 * time.Second
	silenceLimit = 22 * time.Second
)

// wire is a connection under Noise, where each byte shows as it arrives. It fails when it has been
// silent, or when the other side reads too slowly, and it counts what moves.
type wire struct {
	net.Conn
	read   atomic.Int64
	budget pace.Budget // Noise writes from one goroutine at a time

	mu      sync.Mutex
	written int64
	// emptyAt is when all that was written will have left the buffers, at the slowest.
	emptyAt time.Time
}

// watch returns raw as the connection's wire.
func (c *conn) watch(raw net.Conn) net.Conn {
	c.wire = &wire{Conn: raw, budget: pace.ForWriting(callTimeout)}
	return c.wire
}

func (w *wire) Read(p []byte) (int, error) {
	_ = w.SetReadDeadline(time.Now().Add(silenceLimit)) // the read fails too
	n, err := w.Conn.Read(p)
	w.read.Add(int64(n))
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	w.written += int64(len(p))
	w.emptyAt = time.Now().Add(max(time.Until(w.emptyAt), 0) + pace.Time(len(p)))
	w.mu.Unlock()
	return w.budget.Spend(func(deadline time.Time) (int, error) {
		_ = w.Conn.SetWriteDeadline(deadline) // the write fails too
		return w.Conn.Write(p)
	})
}

// SetWriteDeadline ignores Yamux's deadline, which is the same for any amount on any link.
func (w *wire) SetWriteDeadline(time.Time) error { return nil }

// moved counts the bytes that have come, and those that must have left by now.
func (w *wire) moved() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.read.Load() + w.written - int64(max(time.Until(w.emptyAt), 0)/pace.Time(1))
}

// checkpoint returns a function to call once all that has been written so far has arrived.
func (w *wire) checkpoint() (arrived func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.written
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.emptyAt = time.Now().Add(min(time.Until(w.emptyAt), pace.Time(w.written-before)))
	}
}

// pingingConn is a connection between Yamux and Noise. Yamux has one ping out at a time, which waits
// behind all that was written before it. This adds one after every [pace.Stride] bytes, so that the
// other side is heard from as it reads along.
type pingingConn struct {
	net.Conn
	sincePing int
}

// pingFrame is a Yamux header: version 0, type Ping, flag SYN, no stream, and an ID that no ping awaits.
var pingFrame = []byte{0, 2, 0, 1, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff}

// Write is given one whole frame.
func (m *pingingConn) Write(frame []byte) (int, error) {
	n, err := m.Conn.Write(frame)
	m.sincePing += n
	if err == nil && m.sincePing >= pace.Stride {
		m.sincePing = 0
		_, err = m.Conn.Write(pingFrame)
	}
	return n, err
}

// paced leaves it to the [wire] and [conn.keepAlive] to tell a slow connection from a dead one.
func paced(secured net.Conn, config *yamux.Config) net.Conn {
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = pingInterval // all that it still bounds is the wait for a pong
	config.MaxMessageSize = pace.Stride
	return &pingingConn{Conn: secured}
}
