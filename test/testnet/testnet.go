// Package testnet starts real relays on loopback, for tests.
package testnet

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
)

// Option changes a relay's options. Any func(*relay.Options) is one.
type Option = func(*relay.Options)

// Registration is "link" (the default), "open" or "closed".
func Registration(mode string) Option { return func(o *relay.Options) { o.Registration = mode } }

// NoWebSocket leaves the relay with HTTPS alone.
func NoWebSocket(o *relay.Options) { o.Hooks.NoWebSocket = true }

// MaxAccounts caps the accounts that live on the relay.
func MaxAccounts(n int) Option { return func(o *relay.Options) { o.MaxAccounts = n } }

// Clock replaces the relay's clock. It must keep moving, as an offset from time.Now does.
func Clock(now func() time.Time) Option { return func(o *relay.Options) { o.Hooks.Now = now } }

// Server is a relay that a test can stop and start. It is safe for concurrent use.
type Server struct {
	t testing.TB

	mu    sync.Mutex
	opts  relay.Options
	relay *relay.Relay
	stop  func()
}

// Relay starts a relay that is stopped when the test ends. Its warnings and
// errors go to the test's log, and with GODWIT_TEST_LOG set, everything does.
func Relay(t testing.TB, opts ...Option) *Server {
	t.Helper()
	level := slog.LevelWarn
	if os.Getenv("GODWIT_TEST_LOG") != "" {
		level = slog.LevelDebug
	}
	s := &Server{t: t, opts: relay.Options{
		DataDir: t.TempDir(),
		Logger:  slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: level})),
	}}
	t.Cleanup(s.Stop)
	s.Start(opts...)
	return s
}

// Start runs a stopped relay again, on the same folder and ports, with further options.
func (s *Server) Start(opts ...Option) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.t.Fatal("the relay is already running")
	}
	for _, opt := range opts {
		opt(&s.opts)
	}
	r, err := relay.Open(s.opts)
	// Meanwhile some connection may have been given the port as its own end.
	for deadline := time.Now().Add(70 * time.Second); errors.Is(err, syscall.EADDRINUSE) && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		r, err = relay.Open(s.opts)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.Run(ctx) }()
	s.relay, s.stop = r, func() {
		cancel()
		if err := <-done; err != nil {
			s.t.Errorf("the relay stopped with: %v", err)
		}
	}
}

// Stop drains the relay, if it is running.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
}

func (s *Server) last() *relay.Relay {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.relay
}

// Link returns the link that admits accounts, also while the relay is stopped.
func (s *Server) Link() string { return s.last().Link() }

// ID returns the relay's ID.
func (s *Server) ID() protocol.RelayID { return s.last().ID() }

// Endpoint returns the relay's HTTPS base address.
func (s *Server) Endpoint() string { return s.last().Endpoint() }

// Dir returns the data folder, for [relay.Retire] and the like.
func (s *Server) Dir() string { return s.opts.DataDir }

// Status returns what "relay status" shows.
func (s *Server) Status() relay.Status {
	s.t.Helper()
	status, err := relay.ReadStatus(context.Background(), s.Dir())
	if err != nil {
		s.t.Fatal(err)
	}
	return status
}
