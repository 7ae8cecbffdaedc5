package api

import (
	"crypto/tls"
	"io"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/internal/pace"
)

const (
	closeTimeout = time.Second
	// revokedGrace lets a revoked session's requests be answered before it is closed.
	revokedGrace = time.Second
	// maxWaiting bounds a connection's unwritten notifications. A client that
	// falls further behind is cut off, and catches up when it connects again.
	maxWaiting = 4096
)

type noticeKey struct {
	topic       Topic
	method, key string
}

// outbox is the writing side of a connection.
type outbox struct {
	writer *pace.Writer

	mu       sync.Mutex
	order    []noticeKey
	waiting  map[noticeKey]*notification
	held     bool
	flushing bool
	closed   bool
	ping     *time.Timer
}

func (c *conn) write(frame []byte) {
	if c.writer.Write(frame) != nil {
		c.cut()
	}
}

// push queues a notification without waiting for the client.
func (c *conn) push(key noticeKey, n *notification) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.order) >= maxWaiting {
		c.cut()
		return
	}
	if c.waiting == nil {
		c.waiting = map[noticeKey]*notification{}
	}
	if c.waiting[key] == nil {
		c.order = append(c.order, key)
	}
	c.waiting[key] = n
	c.startFlush()
}

// hold keeps notifications back, or lets them go.
func (c *conn) hold(held bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = held
	c.startFlush()
}

func (c *conn) startFlush() {
	if !c.flushing && !c.held && len(c.order) > 0 {
		c.flushing = true
		go c.flush()
	}
}

func (c *conn) flush() {
	for {
		c.mu.Lock()
		order, waiting := c.order, c.waiting
		c.order, c.waiting, c.flushing = nil, nil, len(order) > 0
		c.mu.Unlock()
		if len(order) == 0 {
			return
		}
		for _, key := range order {
			c.write(c.frameOf(waiting[key]))
		}
	}
}

func (c *conn) schedulePing(after time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.ping = time.AfterFunc(after, c.tick)
	}
}

// tick ends a connection that has been silent since the last ping, or idle without
// a session, or whose request only drips in. Any other it pings again.
func (c *conn) tick() {
	ping := new(time.Now())
	heard, asked := c.pinged.Swap(ping) == nil, c.asked.Swap(false)
	due := c.requestDue.Load()
	switch {
	case !heard && len(c.slots) < maxInFlight: // with every slot taken, nothing is read
		c.cut()
	case c.session.Load() == nil && time.Since(c.opened) >= c.server.cfg.SignInTime:
		c.dismiss(websocket.ClosePolicyViolation, "it did not sign in")
	case !asked && len(c.slots) == 0 && !c.session.Load().valid(c.server.cfg.Now()):
		c.dismiss(websocket.ClosePolicyViolation, "idle without a session")
	case due != 0 && time.Since(c.opened) > time.Duration(due):
		c.dismiss(websocket.ClosePolicyViolation, "a request arrives too slowly")
	default:
		c.schedulePing(c.server.cfg.PingInterval)
		time.AfterFunc(c.server.cfg.PingLate, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if !c.closed && c.pinged.Load() == ping {
				c.report(Late)
			}
		})
		if c.writer.Ping() != nil { // last, as it waits its turn on a slow link
			c.cut()
		}
	}
}

// dismiss closes the connection from outside its reader.
func (c *conn) dismiss(code int, reason string) {
	c.sendClose(code, reason)
	_ = c.ws.NetConn().SetReadDeadline(time.Now().Add(closeTimeout))
}

func (c *conn) sendClose(code int, reason string) {
	_ = c.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(closeTimeout))
}

// close is the reader's last act.
func (c *conn) close(code int, reason string) {
	c.mu.Lock()
	c.closed = true
	c.ping.Stop()
	c.mu.Unlock()
	if code != websocket.CloseAbnormalClosure {
		c.sendClose(code, reason)
	}
	if code != websocket.CloseAbnormalClosure && code != websocket.CloseGoingAway {
		// Closing with data unread would reset the connection, and the client,
		// which may still be writing, would never see the close code.
		_ = c.ws.NetConn().SetReadDeadline(time.Now().Add(closeTimeout))
		_, _ = io.Copy(io.Discard, c.ws.NetConn())
	}
	c.cut()
}

// cut closes the socket at once. It goes under TLS, whose farewell could block.
func (c *conn) cut() {
	socket := c.ws.NetConn()
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	socket.Close()
}
