// Package session connects a client to relays: it verifies who they are, signs in, makes calls over
// WebSocket or HTTPS, notices dead links and reconnects.
//
// A relay's refusal is a bare [*protocol.Error]. Every other failure is a [*fault.Error] that wraps
// none, so [protocol.CodeOf] tells "it said no" from "no answer" and from "its answer was wrong".
package session

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/pace"
	"github.com/godwit-im/godwit/protocol"
)

const (
	callTimeout = 30 * time.Second
	// PollInterval is how often a relay without WebSocket is asked for news.
	PollInterval = 2 * time.Second
)

// ErrNotSent is in the chain of a failure that came before any of the request was written.
var ErrNotSent = errors.New("the request was not sent")

// Conn is a connection to a verified relay. Once it fails it stays closed.
type Conn struct {
	Descriptor protocol.Descriptor
	// Info is as of signing in.
	Info      protocol.Info
	RoundTrip time.Duration

	dialer   *Dialer
	audience protocol.Audience
	https    *httpsTransport
	socket   *socket // nil where the relay has no WebSocket
	// triedSocket is where one was last looked for.
	triedSocket string

	ctx   context.Context
	close context.CancelCauseFunc

	mu         sync.Mutex
	token      string
	calledAt   time.Time
	renewIn    time.Duration
	handlers   map[*handler]struct{}
	ahead      []sentAhead
	withSignIn []Request
	provedAt   time.Time // when the proof of the first sign-in left
	hadNews    bool
}

type handler struct {
	method string
	fn     func(protocol.Doc)
}

// Latest returns the relay's descriptor. That of the embedded relay may be newer than the connection.
func (c *Conn) Latest() protocol.Descriptor {
	if descriptor, own := c.dialer.own(c.Descriptor.RelayID); own {
		return descriptor
	}
	return c.Descriptor
}

// Target returns how anyone reaches the relay.
func (c *Conn) Target() Target { return TargetOf(c.Latest().Hint()) }

// Endpoint returns the address that this connection goes to.
func (c *Conn) Endpoint() string { return c.https.endpoint }

// Pushes reports whether the relay sends notifications here. If not, poll every [PollInterval].
func (c *Conn) Pushes() bool { return c.socket != nil }

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err says why the connection ended, or is nil.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// SignedInAfter reports whether signing in began after t, by this computer's own clock. If so, no
// answer in the session is older than t.
func (c *Conn) SignedInAfter(t time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.provedAt.After(t)
}

// HadNews reports whether any notification has come.
func (c *Conn) HadNews() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hadNews
}

func (c *Conn) sinceCall() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.calledAt)
}

// Close ends the connection.
func (c *Conn) Close() { c.close(fault.New(fault.Unreachable, "the connection was closed")) }

// On calls fn with the parameters of each notification of one method, until remove is called.
// fn must not block.
func (c *Conn) On(method string, fn func(params protocol.Doc)) (remove func()) {
	h := &handler{method, fn}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers[h] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.handlers, h)
	}
}

func (c *Conn) notified(n protocol.Request) {
	var matched []*handler
	c.mu.Lock()
	c.hadNews = true
	c.discardReads()
	for h := range c.handlers {
		if h.method == n.Method {
			matched = append(matched, h)
		}
	}
	c.mu.Unlock()
	for _, h := range matched {
		h.fn(n.Params)
	}
}

// Raw makes a call, and returns its result unread. params may be nil.
func (c *Conn) Raw(ctx context.Context, method protocol.Method, params protocol.Doc) (result protocol.Doc, err error) {
	c.mu.Lock()
	token, ahead := c.token, c.takeAhead(Request{method, params})
	c.calledAt = time.Now()
	c.mu.Unlock()
	if c.Err() != nil && ahead == nil {
		return nil, fault.New(fault.Unreachable, "%v", c.Err()).From(ErrNotSent)
	}
	patience := callTimeout
	if c.socket == nil { // which may have to dial
		patience = c.dialer.Patience(c.Endpoint(), callTimeout)
	}
	timed, cancel := pace.WithProgress(ctx, patience, c.moved)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	if ahead != nil {
		result, err = ahead.wait(timed)
	} else {
		result, err = c.send(timed, method, token, params)
	}
	if err == nil && c.dialer.Answered != nil {
		err = c.dialer.Answered(method.Name, func(ctx context.Context) error {
			_, err := c.send(ctx, method, token, params)
			return err
		})
	}
	switch code := protocol.CodeOf(err); {
	case code == protocol.Unauthorized && token != "":
		c.close(fault.New(fault.Unreachable, "the relay ended the session"))
	case err == nil || code != "":
	case ctx.Err() != nil:
		err = ctx.Err()
	default:
		c.close(unreachable(c.Endpoint(), cmp.Or(context.Cause(timed), err)))
		err = c.Err()
	}
	return result, err
}

// moved counts the bytes of requests and answers that have crossed the connection.
func (c *Conn) moved() int64 {
	if c.socket != nil {
		return c.socket.arrived.Load() + c.socket.writer.Received()
	}
	return c.https.moved.Load()
}

func (c *Conn) send(ctx context.Context, method protocol.Method, token string, params protocol.Doc) (protocol.Doc, error) {
	if c.socket != nil {
		call := c.socket.newCall()
		call.send(method.Name, params)
		return call.wait(ctx)
	}
	return c.https.call(ctx, method, token, params)
}

// Call makes a call and decodes its result. Use [protocol.None] for no parameters or no result.
func Call[R, P any](ctx context.Context, c *Conn, method protocol.Method, params P) (R, error) {
	var result R
	doc, err := protocol.Encode(params)
	if err != nil {
		return result, fault.New(fault.BadInput, "%v", err)
	}
	doc, err = c.Raw(ctx, method, doc)
	if err != nil || string(doc) == "null" && isNone(&result) {
		return result, err
	}
	return result, InvalidAnswer(method, protocol.Decode(doc, &result))
}

func isNone[R any](result *R) bool {
	_, none := any(result).(*protocol.None)
	return none
}
