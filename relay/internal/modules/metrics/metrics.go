// Package metrics answers health checks and scrapes on an address of their own, without TLS or a
// login. Nothing that it says names an account or a relay.
package metrics

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// probeTimeout bounds the store's part in a readiness check or a scrape.
const probeTimeout = 3 * time.Second

// Sources are where the gauges come from.
type Sources struct {
	// Accounts and PendingDeliveries count what is stored.
	Accounts, PendingDeliveries func(relaystore.Reader) (int, error)
	Peers                       func() []protocol.RelayID
	Leading                     func() bool
}

// Server is the module.
type Server struct {
	env      core.Env
	sources  Sources
	listener net.Listener
	http     *http.Server
	serving  atomic.Bool
}

// New returns a server for the listener, and has it count the API's calls.
func New(env core.Env, listener net.Listener, sources Sources) *Server {
	routes := http.NewServeMux()
	m := &Server{env: env, sources: sources, listener: listener, http: &http.Server{
		Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}}
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", m.serveReady)
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry(), promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	return m
}

// Run answers as ready until ctx ends. While the relay drains, it goes on answering as not ready.
func (m *Server) Run(ctx context.Context) {
	m.env.Log.Info("serving health checks and metrics", "listen", m.listener.Addr().String())
	go func() { _ = m.http.Serve(m.listener) }() // until it is closed
	m.serving.Store(true)
	<-ctx.Done()
	m.serving.Store(false)
}

// Close stops the answers, and closes the listener.
func (m *Server) Close() error {
	defer m.listener.Close() // in case it never ran
	return m.http.Close()
}

// count reads a number from the store.
func (m *Server) count(ctx context.Context, read func(relaystore.Reader) (int, error)) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return core.View(ctx, m.env.Store, read)
}

func (m *Server) serveReady(w http.ResponseWriter, req *http.Request) {
	if !m.serving.Load() {
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	} else if _, err := m.count(req.Context(), m.sources.Accounts); err != nil {
		http.Error(w, "the store cannot be read", http.StatusServiceUnavailable)
	} else {
		_, _ = fmt.Fprintln(w, "ok")
	}
}

func (m *Server) registry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "godwit_requests_total", Help: "Client requests that this process has answered.",
	}, []string{"method", "code"})
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "godwit_request_duration_seconds", Help: "How long client requests took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
	}, []string{"method"})
	registry.MustRegister(requests, durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.env.API.OnCall(func(method string, code protocol.Code, took time.Duration) {
		if code == protocol.MethodNotFound { // a caller's own text must not make a series
			method = "unknown"
		}
		requests.WithLabelValues(method, cmp.Or(string(code), "ok")).Inc()
		durations.WithLabelValues(method).Observe(took.Seconds())
	})

	gauge := func(name, help string, value func() float64) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value))
	}
	stored := func(read func(relaystore.Reader) (int, error)) func() float64 {
		return func() float64 {
			n, err := m.count(context.Background(), read)
			if err != nil {
				return math.NaN()
			}
			return float64(n)
		}
	}
	gauge("godwit_accounts", "Accounts that live on the relay.", stored(m.sources.Accounts))
	gauge("godwit_pending_deliveries", "Messages that wait for another relay.", stored(m.sources.PendingDeliveries))
	gauge("godwit_connections", "Clients on WebSocket to this process.", func() float64 { return float64(m.env.API.Connections()) })
	gauge("godwit_peers", "Other relays connected to this process.", func() float64 { return float64(len(m.sources.Peers())) })
	gauge("godwit_leader", "1 if this process deals with other relays.", func() float64 {
		if m.sources.Leading() {
			return 1
		}
		return 0
	})
	return registry
}
