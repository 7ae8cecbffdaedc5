package relay

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// probeTimeout bounds the store's part in a readiness check or a scrape.
const probeTimeout = 3 * time.Second

func init() { extras = append(extras, (*Relay).openMonitor) }

// monitor answers health checks and scrapes on an address of their own, without
// TLS or a login. Nothing that it says names an account or a relay.
type monitor struct {
	relay   *Relay
	serving atomic.Bool
}

func (r *Relay) openMonitor() error {
	if r.cfg.MetricsListen == "" {
		return nil
	}
	at, err := parseHostPort(r.cfg.MetricsListen)
	if err != nil {
		return err
	}
	listener, err := r.cfg.Hooks.Listen("tcp", at.String())
	if err != nil {
		return fmt.Errorf("listening for health checks and metrics: %w", err)
	}
	m, routes := &monitor{relay: r}, http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", m.serveReady)
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry(), promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	// It goes on answering, as not ready, while the relay drains.
	r.closers = append(r.closers, server, closeQuietly{listener})
	r.host.Workers = append(r.host.Workers, func(ctx context.Context) {
		r.host.Log.Info("serving health checks and metrics", "listen", listener.Addr().String())
		go func() { _ = server.Serve(listener) }() // until it is closed
		m.serving.Store(true)
		<-ctx.Done()
		m.serving.Store(false)
	})
	return nil
}

// closeQuietly is for a listener that its server may have closed already.
type closeQuietly struct{ io.Closer }

func (c closeQuietly) Close() error {
	c.Closer.Close()
	return nil
}

// count reads a number from the store.
func (m *monitor) count(ctx context.Context, read func(relaystore.Reader) (int, error)) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return module.View(ctx, m.relay.host.Store, read)
}

func (m *monitor) serveReady(w http.ResponseWriter, req *http.Request) {
	if !m.serving.Load() {
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	} else if _, err := m.count(req.Context(), accounts.Count); err != nil {
		http.Error(w, "the store cannot be read", http.StatusServiceUnavailable)
	} else {
		_, _ = fmt.Fprintln(w, "ok")
	}
}

func (m *monitor) registry() *prometheus.Registry {
	r, registry := m.relay, prometheus.NewRegistry()
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "godwit_requests_total", Help: "Client requests that this process has answered.",
	}, []string{"method", "code"})
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "godwit_request_duration_seconds", Help: "How long client requests took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
	}, []string{"method"})
	registry.MustRegister(requests, durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r.host.API.OnCall(func(method string, code protocol.Code, took time.Duration) {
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
	gauge("godwit_accounts", "Accounts that live on the relay.", stored(accounts.Count))
	gauge("godwit_pending_deliveries", "Messages that wait for another relay.", stored(mail.Pending))
	gauge("godwit_connections", "Clients on WebSocket to this process.", func() float64 { return float64(r.host.API.Connections()) })
	gauge("godwit_peers", "Other relays connected to this process.", func() float64 { return float64(len(r.mesh.Peers())) })
	gauge("godwit_leader", "1 if this process deals with other relays.", func() float64 {
		if r.mesh.Leading() {
			return 1
		}
		return 0
	})
	return registry
}
