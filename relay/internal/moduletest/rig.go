// Package moduletest runs one module on the relay's real transports and store, with a clock and
// settings that a test controls. Sessions are handed out without a challenge.
package moduletest

import (
	"context"
	"errors"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// Must returns v, and panics if there is an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Rig is a relay with one module. Its settings take effect at the next [Rig.Restart].
type Rig struct {
	testing.TB
	// Socket makes users call over WebSocket instead of HTTPS.
	Socket    bool
	Network   protocol.Network
	ID        protocol.RelayID
	Retention time.Duration
	// Visitor is an account that may not create anything.
	Visitor protocol.AccountID
	// Clock is the time, in Unix seconds.
	Clock atomic.Int64
	// DiskFull makes every commit fail.
	DiskFull atomic.Bool
	// Env and Accounts are for the module's constructor. Sweeps, which [Rig.Pass] runs, are set with it.
	Env      core.Env
	Accounts *Accounts
	Sweeps   []core.Sweep

	start  func(*Rig)
	path   string
	server *httptest.Server
	stop   func()
}

// New starts a rig that stops with the test. start makes the module, now and at each restart.
func New(t testing.TB, socket bool, start func(*Rig)) *Rig {
	r := &Rig{TB: t, Socket: socket, Network: protocol.OpenNetwork, Retention: 30 * Day, start: start}
	r.Accounts = &Accounts{rig: r}
	r.ID, r.path, r.stop = protocol.RelayIDOf(neo.GenerateKey().Public()), filepath.Join(t.TempDir(), "relay.db"), func() {}
	r.Clock.Store(time.Now().Unix())
	r.Restart()
	t.Cleanup(func() { r.stop() })
	return r
}

// Now returns the rig's time.
func (r *Rig) Now() time.Time { return time.Unix(r.Clock.Load(), 0) }

var signIn = protocol.Method{Name: "test.session", Verb: "POST"}

type signInParams struct {
	Certificate protocol.Certificate `json:"certificate"`
	Mode        protocol.Mode        `json:"mode"`
}

// Restart starts the module anew on what is stored.
func (r *Rig) Restart() {
	r.stop()
	store := Must(relaystore.Open(r.path, relaystore.Options{Now: r.Now, BeforeCommit: func() error {
		if r.DiskFull.Load() {
			return errors.New("no space left")
		}
		return nil
	}}))
	log, fast := slog.New(slog.DiscardHandler), limiter.Rate{PerSecond: 1e6, Burst: 1e6}
	server := api.New(api.Config{Now: r.Now, Log: log, WebSocket: true, PingInterval: time.Hour, AnonymousRate: fast, AccountRate: fast})
	store.Watch(server.Woken)
	api.Handle(server, signIn, api.Public, func(_ context.Context, call *api.Call, p signInParams) (protocol.Credentials, error) {
		c := p.Certificate
		return call.SignIn(api.Session{Account: c.Account, Mode: p.Mode, Device: c.ID(r.Network), Certificate: c, ExpiresAt: r.Now().Add(300 * Day).Unix()})
	})
	r.Env = core.Env{Store: store, API: server, Network: r.Network, ID: r.ID, Now: r.Now, Log: log, Retention: r.Retention}
	r.start(r)
	r.server = httptest.NewTLSServer(server)
	server.SetOrigins([]string{r.server.URL})
	r.stop = func() { server.Drain(time.Second); r.server.Close(); _ = store.Close() }
}

// Pass moves the clock on, and sweeps.
func (r *Rig) Pass(d time.Duration) {
	r.Clock.Add(int64(d / time.Second))
	for _, sweep := range r.Sweeps {
		for Must(sweep(r.Context())) {
		}
	}
}

// Want fails the test unless err has this code; "" wants success.
func (r *Rig) Want(code protocol.Code, err error, what string) {
	r.Helper()
	if protocol.CodeOf(err) != code || code == "" && err != nil {
		r.Fatalf("%s: got %v, want %q", what, err, code)
	}
}
