// Package api serves a relay's client methods over HTTPS and WebSocket. It owns
// what both transports share: the method table, sessions, request rates,
// subscriptions and notifications. It knows no method's meaning.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Config sets up a [Server].
type Config struct {
	Now func() time.Time
	Log *slog.Logger
	// WebSocket says whether that transport is offered.
	WebSocket bool
	// PingInterval is also how long a pong may take.
	PingInterval time.Duration
	// PingLate is how long a pong may take before its device may be offline.
	PingLate time.Duration
	// AnonymousRate limits each address's requests without a session, and
	// AccountRate each account's with one.
	AnonymousRate, AccountRate limiter.Rate

	// The rest is optional, and a limit of 0 is none.

	ConnectionsPerAddress int
	// AnonymousConnections bounds the WebSocket connections that have not signed
	// in, and SignInTime how long each may take to.
	AnonymousConnections int
	SignInTime           time.Duration
	// Subscriptions replaces the limit given to [Subscribe].
	Subscriptions int
	// TrustedProxies may say whose requests they pass on.
	TrustedProxies []netip.Prefix
	// BeforeItem may refuse in [Call.CountItem].
	BeforeItem func() error
	// Shared is the store, if other processes serve from it too.
	Shared relaystore.Store
}

// Server is an [http.Handler]. Methods are registered before it serves.
type Server struct {
	cfg        Config
	byName     map[string][]*method // several if a method has forms
	byRoute    map[route]*method
	forms      map[string]func(protocol.Doc) protocol.Method
	details    map[string]func(context.Context, Session, protocol.Doc) protocol.Doc
	raw        http.ServeMux
	onPresence []func(Presence)
	origins    atomic.Pointer[[]string]

	anonymous, signedIn *limiter.Limiter
	sessions            *sessions
	hub                 hub

	connCounter connCounter
	unsigned    atomic.Int64 // WebSocket connections that have not signed in
	onCall      []func(string, protocol.Code, time.Duration)

	// stopping ends with Drain, and with it the context of every call.
	stopping context.Context
	stop     context.CancelFunc
	mu       sync.Mutex
	conns    map[*conn]struct{}
	running  sync.WaitGroup
}

// New returns a server without methods.
func New(cfg Config) *Server {
	cfg.ConnectionsPerAddress = cmp.Or(cfg.ConnectionsPerAddress, math.MaxInt)
	cfg.AnonymousConnections = cmp.Or(cfg.AnonymousConnections, math.MaxInt)
	cfg.SignInTime = cmp.Or(cfg.SignInTime, math.MaxInt64)
	s := &Server{
		connCounter: connCounter{open: map[string]int{}},
		cfg:         cfg,
		byName:      map[string][]*method{},
		byRoute:     map[route]*method{},
		forms:       map[string]func(protocol.Doc) protocol.Method{},
		details:     map[string]func(context.Context, Session, protocol.Doc) protocol.Doc{},
		anonymous:   limiter.New(cfg.AnonymousRate),
		signedIn:    limiter.New(cfg.AccountRate),
		sessions:    newSessions(),
		hub:         hub{topics: map[Topic]map[*conn]bool{}},
		conns:       map[*conn]struct{}{},
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

// SetOrigins says under which origins the relay is reached. A request to any
// other host, as through a proxy, counts as one to the first.
func (s *Server) SetOrigins(origins []string) { s.origins.Store(&origins) }

// Connections counts the open WebSocket connections.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// Woken acts on a wake-up from the store. It never blocks.
func (s *Server) Woken(w relaystore.Wakeup) {
	if w.Topic == relaystore.Missed {
		s.forgetAll()
	}
	if err := s.dispatch(w); err != nil {
		s.cfg.Log.Error("unreadable wake-up", "error", err)
	}
}

// Drain refuses new requests, answers those that are running, and closes every
// WebSocket connection as going away. Clients that do not take their answers
// within grace are cut off.
func (s *Server) Drain(grace time.Duration) {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.each((*conn).interrupt)
	defer time.AfterFunc(grace, func() { s.each((*conn).cut) }).Stop()
	s.running.Wait()
}

func (s *Server) each(fn func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		fn(c)
	}
}

// OnCall adds a listener before the server serves. It is told of each answered
// method, with an empty code for success, and must never block.
func (s *Server) OnCall(fn func(method string, code protocol.Code, took time.Duration)) {
	s.onCall = append(s.onCall, fn)
}

// outcome turns a method's error into its refusal, and reports the call.
func (s *Server) outcome(method string, started time.Time, err error) (refusal *protocol.Error) {
	var code protocol.Code
	if err != nil {
		refusal = s.refusal(method, err)
		code = refusal.Code
	}
	if s.byName[method] != nil {
		for _, fn := range s.onCall {
			fn(method, code, time.Since(started))
		}
	}
	return refusal
}

// enter counts a piece of work for Drain to wait for, unless it is too late.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

var errStopping = protocol.Errorf(protocol.TemporarilyUnavailable, "the relay is stopping")

// refusal is what the client is told of err. Only a protocol error is passed on.
func (s *Server) refusal(method string, err error) *protocol.Error {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, relaystore.ErrClosed) {
		return errStopping
	}
	s.cfg.Log.Error("request failed", "method", method, "error", err)
	return protocol.Errorf(protocol.InternalError, "the relay could not complete the request")
}
