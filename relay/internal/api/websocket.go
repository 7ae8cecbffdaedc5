package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/internal/pace"
	"github.com/godwit-im/godwit/protocol"
)

// maxInFlight bounds a connection's unanswered requests, and so the memory that
// a client can hold by not reading. Further requests wait in the socket.
const maxInFlight = 32

var upgrader = websocket.Upgrader{
	HandshakeTimeout: 30 * time.Second,
	ReadBufferSize:   1 << 10,
	WriteBufferPool:  &sync.Pool{},
	// Nothing rests on cookies, so a web page has no more power than any client.
	CheckOrigin: func(*http.Request) bool { return true },
}

// conn is a WebSocket connection. When idle it has one goroutine, its reader.
type conn struct {
	server              *Server
	ws                  *websocket.Conn
	id, origin, address string
	opened              time.Time
	proxied             bool

	session     atomic.Pointer[session]
	binding     sync.Mutex
	subscribing sync.Mutex
	topics      map[Topic]struct{}

	slots    chan struct{}
	calls    sync.WaitGroup
	inFlight sync.Map // request ID → nothing

	// pinged is when the unanswered ping was sent. Whatever arrives clears it.
	pinged atomic.Pointer[time.Time]
	// asked says that there was a request since the last ping.
	asked atomic.Bool
	// requestDue is when more of a request that has begun must have come, counted from opened, or 0.
	requestDue atomic.Int64
	// wantsDetails is set by [Call.SendDetails].
	wantsDetails atomic.Bool
	outbox
}

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request, call *Call) {
	c := &conn{
		server: s, id: protocol.Random(12).String(), origin: call.Origin, address: call.address, opened: time.Now(),
		topics: map[Topic]struct{}{}, slots: make(chan struct{}, maxInFlight),
	}
	err := s.admitSocket(r, c)
	if err != nil {
		refuse(w, s.refusal("", err))
		return
	}
	c.ws, err = upgrader.Upgrade(w, r, nil)
	if err != nil {
		c.uncount()
		return // Upgrade has answered
	}
	c.writer = pace.NewWriter(c.ws, c.heard)
	s.mu.Lock()
	s.conns[c] = struct{}{}
	s.mu.Unlock()
	// Leaving the HTTP handler frees its buffers and its stack.
	s.running.Go(func() {
		c.serve()
		s.hub.leave(c)
		c.report(Gone)
		c.uncount()
		s.mu.Lock()
		delete(s.conns, c)
		s.mu.Unlock()
	})
}

func (c *conn) serve() {
	ctx, cancel := context.WithCancel(c.server.stopping)
	c.asked.Store(true)
	c.schedulePing(min(c.server.cfg.PingInterval, c.server.cfg.SignInTime))

	code, reason := c.read(ctx)
	cancel()
	c.calls.Wait()
	c.close(code, reason)
}

func (c *conn) heard() {
	if c.pinged.Swap(nil) != nil {
		c.report(Heard)
	}
}

// read serves requests until the connection is to be closed, and says why.
func (c *conn) read(ctx context.Context) (code int, reason string) {
	var signingIn chan struct{} // closed once the latest sign-in has been answered
	for ctx.Err() == nil {
		kind, r, err := c.ws.NextReader()
		var frame []byte
		if err == nil && kind == websocket.TextMessage {
			frame, err = c.readFrame(r)
		}
		switch {
		case ctx.Err() != nil:
			continue
		case errors.Is(err, websocket.ErrReadLimit) || len(frame) > protocol.MaxFrameSize:
			return websocket.CloseMessageTooBig, "a message is at most 1 MiB"
		case err != nil:
			return websocket.CloseAbnormalClosure, ""
		case kind != websocket.TextMessage:
			return websocket.CloseUnsupportedData, "only text messages are accepted"
		case !utf8.Valid(frame):
			return websocket.CloseInvalidFramePayloadData, "a text message must be UTF-8"
		}
		c.slots <- struct{}{}
		before := signingIn
		var answered chan struct{}
		if c.session.Load() == nil && isSignIn(frame) {
			answered = make(chan struct{})
			signingIn = answered
		}
		c.calls.Go(func() {
			if before != nil {
				<-before
			}
			c.answer(ctx, frame)
			if answered != nil {
				close(answered)
			}
			<-c.slots
		})
	}
	return websocket.CloseGoingAway, "the relay is stopping"
}

// isSignIn reports whether a request is one that those behind it wait for, as [protocol.CapPipeline] promises.
func isSignIn(frame []byte) bool {
	req, refusal := protocol.ParseRequest(frame)
	return refusal == nil && (req.Method == protocol.AuthDeviceVerify.Name || req.Method == protocol.AuthAccountVerify.Name)
}

// readFrame reads a message, up to just past the limit. Most fit the room that it starts with.
func (c *conn) readFrame(r io.Reader) ([]byte, error) {
	c.requestDue.Store(int64(time.Since(c.opened) + stall))
	defer c.requestDue.Store(0)
	frame := bytes.NewBuffer(make([]byte, 0, 4<<10))
	_, err := frame.ReadFrom(io.LimitReader(requestReader{c, r}, protocol.MaxFrameSize+1))
	return frame.Bytes(), err
}

// requestReader is a request, each part of which is a sign of life and earns time for the rest.
type requestReader struct {
	conn    *conn
	request io.Reader
}

func (a requestReader) Read(p []byte) (int, error) {
	n, err := a.request.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		a.conn.heard()
		a.conn.asked.Store(true)
		a.conn.requestDue.Add(int64(pace.Time(n)))
	}
	return n, err
}

func (c *conn) answer(ctx context.Context, frame []byte) {
	req, refusal := protocol.ParseRequest(frame)
	if refusal == nil && req.ID == nil {
		refusal = protocol.InvalidRequestFrame(nil, "a request needs an id")
	}
	if refusal == nil {
		if _, taken := c.inFlight.LoadOrStore(string(req.ID), nil); taken {
			refusal = protocol.InvalidRequestFrame(req.ID, "a request with this id is still running")
		}
	}
	if refusal != nil {
		c.write(refusal)
		return
	}
	call := &Call{server: c.server, conn: c, Params: req.Params, Origin: c.origin, address: c.address}
	started := time.Now()
	result, err := c.call(ctx, req.Method, call)
	c.inFlight.Delete(string(req.ID))
	if refusal := c.server.outcome(req.Method, started, err); refusal != nil {
		c.write(protocol.ErrorFrame(req.ID, refusal))
	} else {
		c.write(protocol.ResultFrame(req.ID, result))
	}
	if call.bound {
		c.report(Heard)
		c.hold(false) // notifications follow the answer to the sign-in
	}
}

func (c *conn) call(ctx context.Context, name string, call *Call) ([]byte, error) {
	m := c.server.lookup(name, call.Params)
	if m == nil {
		return nil, errNoMethod
	}
	if err := c.server.admit(m, call, c.session.Load()); err != nil {
		return nil, err
	}
	return m.invoke(ctx, call)
}

// interrupt makes the reader look at its context.
func (c *conn) interrupt() { _ = c.ws.NetConn().SetReadDeadline(time.Unix(1, 0)) }
