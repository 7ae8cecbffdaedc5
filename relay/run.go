package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/worker"
)

// drainGrace is how long a stopping relay waits for clients to take their answers.
const drainGrace = 3 * time.Second

// Run serves until ctx ends. Then it answers the requests under way, lets the
// sweep and the deliveries in flight finish, and closes the data folder. It
// returns nil after such a stop, and may be called only once.
func (r *Relay) Run(ctx context.Context) error { return r.start(ctx)() }

// start sets the relay going, and returns the rest of Run.
func (r *Relay) start(ctx context.Context) (wait func() error) {
	ctx, stop := context.WithCancel(ctx)
	var failures [3]error
	var unwatch []func()
	for _, woken := range r.services.watchers {
		unwatch = append(unwatch, r.env.Store.Watch(woken))
	}

	var workers sync.WaitGroup
	if r.database != nil {
		workers.Go(func() { r.leadWhenElected(ctx) })
	} else {
		lead := r.beginTerm(ctx, r.peers)
		workers.Go(func() {
			failures[0] = lead()
			stop()
		})
	}
	workers.Go(func() {
		for worker.Nudge(nil).Wait(ctx, r.cfg.limits.AddressInterval) {
			if err := r.renew(); err != nil {
				r.env.Log.Error("the descriptor cannot be renewed", "error", err)
			}
		}
	})
	workers.Go(func() { r.webcert.Run(ctx) })
	for _, work := range r.services.workers {
		workers.Go(func() { work(ctx) })
	}
	if r.control != nil {
		workers.Go(func() { r.control.Serve(ctx, r.services.admin.commands()) })
	}
	if r.tor != nil {
		workers.Go(func() { r.serveOnion(ctx) })
	}

	server := r.httpServer()
	for i, listener := range r.listeners() {
		workers.Go(func() {
			if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
				failures[1+i] = fmt.Errorf("serving clients: %w", err)
				stop()
			}
		})
	}
	return func() error {
		defer stop()
		<-ctx.Done()
		r.drain(server)
		workers.Wait()
		for _, stopWatching := range unwatch {
			stopWatching()
		}
		return errors.Join(append(failures[:], r.release())...)
	}
}

// listeners returns where clients come from.
func (r *Relay) listeners() []net.Listener {
	port := r.env.API.Listener(r.clients)
	if !r.cfg.embedded() {
		return []net.Listener{r.portmux, port}
	}
	if r.cfg.listen.host == everywhere {
		r.portmux.Admit(addrguard.LAN)
	}
	r.portmux.Serve(port)
	return []net.Listener{r.portmux}
}

// withoutPrefix serves an advertised path whether or not the proxy in front takes it off.
func (r *Relay) withoutPrefix(w http.ResponseWriter, req *http.Request) {
	for _, at := range r.cfg.advertised.clients {
		if at.path != "" && strings.HasPrefix(req.URL.Path, at.path+protocol.BasePath) {
			http.StripPrefix(at.path, r.env.API).ServeHTTP(w, req)
			return
		}
	}
	r.env.API.ServeHTTP(w, req)
}

func (r *Relay) httpServer() *http.Server {
	// WebSocket needs HTTP/1.1, and one protocol is less to defend.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler:     http.HandlerFunc(r.withoutPrefix),
		Protocols:   &protocols,
		ConnContext: api.ConnContext,
		TLSConfig: r.webcert.Wrap(&tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.signed.Load().certificate, nil },
		}),
		ReadHeaderTimeout: 15 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		// Failed handshakes are everyday noise on a public port.
		ErrorLog: slog.NewLogLogger(r.env.Log.Handler(), slog.LevelDebug),
	}
}

func (r *Relay) drain(server *http.Server) {
	defer time.AfterFunc(drainGrace, func() { server.Close() }).Stop()
	r.env.API.Drain(drainGrace)
	server.Close()
}

// sweep runs every sweep in turn, first soon after the start, since an embedded
// relay may not run for long.
func (r *Relay) sweep(ctx context.Context) {
	interval := r.cfg.limits.SweepInterval
	for wait := min(interval, time.Second); worker.Nudge(nil).Wait(ctx, wait); wait = interval {
		for _, sweep := range r.services.sweeps {
			for more := true; more && ctx.Err() == nil; {
				var err error
				more, err = sweep(ctx)
				if err != nil && ctx.Err() == nil {
					r.env.Log.Error("a sweep failed", "error", err)
					break
				}
			}
		}
	}
}
