package session

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/pace"
	"github.com/godwit-im/godwit/protocol"
)

// A relay that stops answering without closing is noticed within silenceLimit.
const (
	pingInterval = 10 * time.Second
	silenceLimit = 22 * time.Second
)

var errClosed = errors.New("the relay closed the connection")

// socket is JSON-RPC over one WebSocket.
type socket struct {
	ws     *websocket.Conn
	writer *pace.Writer
	// arrived counts the bytes of messages that have come.
	arrived atomic.Int64

	mu      sync.Mutex
	lastID  int64
	waiting map[string]chan protocol.Response
}

// startSocket serves ws until c ends, and ends c if ws fails.
func startSocket(c *Conn, ws *websocket.Conn) *socket {
	s := &socket{ws: ws, waiting: map[string]chan protocol.Response{}}
	s.writer = pace.NewWriter(ws, s.heard)
	endpoint := c.Endpoint()
	go func() { c.close(unreachable(endpoint, s.read(c))) }()
	go s.ping(c.ctx)
	return s
}

func (s *socket) ping(ctx context.Context) {
	defer s.ws.NetConn().Close()
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			go s.writer.Ping() //nolint:errcheck // silence ends the read
		case <-ctx.Done():
			goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
			_ = s.ws.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(100*time.Millisecond))
			return
		}
	}
}

func (s *socket) heard() { _ = s.ws.SetReadDeadline(time.Now().Add(silenceLimit)) } // the read fails too

// next reads a message, each part of which is a sign of life.
func (s *socket) next() (kind int, frame []byte, err error) {
	s.heard()
	kind, message, err := s.ws.NextReader()
	if err != nil {
		return kind, nil, err
	}
	buffer := bytes.NewBuffer(make([]byte, 0, 2<<10))
	_, err = buffer.ReadFrom(counted{message, func(n int) {
		s.arrived.Add(int64(n))
		s.heard()
	}})
	return kind, buffer.Bytes(), err
}

func (s *socket) read(c *Conn) error {
	s.ws.SetReadLimit(protocol.MaxFrameSize)
	for {
		kind, frame, err := s.next()
		if _, closed := errors.AsType[*websocket.CloseError](err); closed {
			return errClosed
		} else if err != nil {
			return err
		}
		res, err := protocol.ParseResponse(frame)
		if err != nil || kind != websocket.TextMessage {
			return fault.New(fault.BadRelay, "the relay sent something that is not JSON-RPC")
		}
		if res.ID == nil {
			c.notified(res.Notification)
			continue
		}
		s.mu.Lock()
		answer := s.waiting[string(res.ID)]
		delete(s.waiting, string(res.ID))
		s.mu.Unlock()
		if answer != nil {
			answer <- res
		}
	}
}

// pending is one call on a socket.
type pending struct {
	socket *socket
	id     protocol.Doc
	answer chan protocol.Response
	// unsent has why the request was not written whole.
	unsent chan error
}

func (s *socket) newCall() *pending {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	p := &pending{s, protocol.RequestID(s.lastID), make(chan protocol.Response, 1), make(chan error, 1)}
	s.waiting[string(p.id)] = p.answer
	return p
}

// send writes the request. If that fails, wait says so.
func (p *pending) send(method string, params protocol.Doc) {
	frame := protocol.Request{ID: p.id, Method: method, Params: params}.Frame()
	if len(frame) > protocol.MaxFrameSize {
		p.unsent <- protocol.Errorf(protocol.RequestTooLarge, "the request is over 1 MiB")
	} else if err := p.socket.writer.Write(frame); err != nil {
		p.unsent <- err
	}
}

func (p *pending) wait(ctx context.Context) (protocol.Doc, error) {
	defer func() {
		p.socket.mu.Lock()
		defer p.socket.mu.Unlock()
		delete(p.socket.waiting, string(p.id))
	}()
	var res protocol.Response
	select {
	case res = <-p.answer:
	case err := <-p.unsent:
		return nil, err
	case <-ctx.Done():
		select { // the answer may have come just before the connection closed
		case res = <-p.answer:
		default:
			return nil, ctx.Err()
		}
	}
	if res.Err != nil {
		return nil, res.Err
	}
	return res.Result, nil
}
