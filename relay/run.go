package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/relay/internal/worker"
)

// drainGrace is how long a stopping relay waits for clients to take their answers.
const drainGrace = 3 * time.Second

// Run serves until ctx ends. Then it answers the requests under way, lets the
// sweep and the deliveries in flight finish, and closes the data folder. It
// returns nil after such a stop, and may be called only once.
func (r *Relay) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failures [2]error
	defer r.host.Store.Watch(r.host.API.Woken)()
	defer r.host.Store.Watch(r.pins.Woken)()
	defer r.host.Store.Watch(r.mesh.Woken)()

	var workers sync.WaitGroup
	if r.database != nil {
		workers.Go(func() { r.stand(ctx) })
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
				r.host.Log.Error("the descriptor cannot be renewed", "error", err)
			}
		}
	})
	for _, work := range r.host.Workers {
		workers.Go(func() { work(ctx) })
	}
	if r.control != nil {
		workers.Go(func() { r.control.Serve(ctx, r.commands()) })
	}

	server := r.httpServer()
	workers.Go(func() {
		if err := server.ServeTLS(r.host.API.Listener(r.clients), "", ""); !errors.Is(err, http.ErrServerClosed) {
			failures[1] = fmt.Errorf("serving clients: %w", err)
			stop()
		}
	})
	<-ctx.Done()
	r.drain(server)
	workers.Wait()
	return errors.Join(failures[0], failures[1], r.release())
}

func (r *Relay) httpServer() *http.Server {
	// WebSocket needs HTTP/1.1, and one protocol is less to defend.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler:     r.host.API,
		Protocols:   &protocols,
		ConnContext: api.ConnContext,
		TLSConfig: r.webcert.Wrap(&tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.face.Load().certificate, nil },
		}),
		ReadHeaderTimeout: 15 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		// Failed handshakes are everyday noise on a public port.
		ErrorLog: slog.NewLogLogger(r.host.Log.Handler(), slog.LevelDebug),
	}
}

func (r *Relay) drain(server *http.Server) {
	defer time.AfterFunc(drainGrace, func() { server.Close() }).Stop()
	r.host.API.Drain(drainGrace)
	server.Close()
}

// sweep runs every sweep in turn, first soon after the start, since an embedded
// relay may not run for long.
func (r *Relay) sweep(ctx context.Context) {
	interval := r.cfg.limits.SweepInterval
	for wait := min(interval, time.Second); worker.Nudge(nil).Wait(ctx, wait); wait = interval {
		for _, sweep := range r.host.Sweeps {
			for more := true; more && ctx.Err() == nil; {
				var err error
				if more, err = sweep(ctx); err != nil && ctx.Err() == nil {
					r.host.Log.Error("a sweep failed", "error", err)
					break
				}
			}
		}
	}
}

func (r *Relay) purge(ctx context.Context) (more bool, err error) {
	n, err := r.host.Store.Purge(ctx, module.SweepSize)
	return n == module.SweepSize, err
}
