// Package neorpc reads the Meshline relay registry, a contract on Neo N3, through a Neo node's
// JSON-RPC interface. The node is the user's choice and is believed, once it has shown that it is
// on the right chain.
package neorpc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
)

const (
	// memberLife is how long a relay's membership is believed, and so how late a suspension is seen.
	memberLife = time.Minute
	// strangerLife is one block, so that a relay that has just registered soon gets in.
	strangerLife = 15 * time.Second
	// chainLife is how long the node is believed to be on the same chain.
	chainLife = 10 * time.Minute
	maxCached = 4096
	// maxRequests bounds the requests in flight: anyone can make a relay ask about a made-up ID.
	maxRequests = 8
	timeout     = 20 * time.Second
)

// Errors that the registry's own errors match.
var (
	// ErrNotMember is the registry's answer: the relay is unknown, disabled or suspended.
	ErrNotMember = errors.New("not a member of the network")
	// ErrUnavailable is no answer, and says nothing about any relay.
	ErrUnavailable = errors.New("cannot read the relay registry")
	// ErrWrongChain is a node on another chain than the network's. It comes with ErrUnavailable.
	ErrWrongChain = errors.New("the Neo node is on another chain")
)

// Options names a registry and the node through which to read it.
type Options struct {
	// URL is the node's JSON-RPC address. Only its host ever appears in an error, as the rest may
	// hold an access key.
	URL     string
	Network protocol.Network
	// Dial and Now default to the system's.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	Now  func() time.Time
}

// Registry is safe for concurrent use. Answers are cached briefly; failures are not.
type Registry struct {
	url      *url.URL
	network  protocol.Network
	now      func() time.Time
	http     *http.Client
	requests chan struct{}
	flights  singleflight.Group

	mu      sync.Mutex
	node    cached[nodeInfo]
	list    cached[[]Entry]
	entries map[protocol.RelayID]cached[Entry]
}

type cached[T any] struct {
	value T
	until time.Time
}

// New checks the options. It does not contact the node.
func New(opts Options) (*Registry, error) {
	u, err := url.Parse(strings.TrimSpace(opts.URL))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("a Neo RPC address is written https://host:port or http://host:port")
	}
	if _, err := protocol.ParseNetwork(string(opts.Network)); err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: addrguard.HandshakeTimeout}
	if opts.Dial != nil {
		transport.DialContext, transport.Proxy = opts.Dial, nil
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	// The user chose this node, not wherever it may point.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Registry{
		url:      u,
		network:  opts.Network,
		now:      opts.Now,
		http:     &http.Client{Transport: transport, CheckRedirect: stay},
		requests: make(chan struct{}, maxRequests),
		entries:  map[protocol.RelayID]cached[Entry]{},
	}, nil
}

// Close closes idle connections to the node.
func (r *Registry) Close() { r.http.CloseIdleConnections() }

// Check makes sure that the node answers and is on the network's chain. The other methods do so too.
func (r *Registry) Check(ctx context.Context) error {
	_, err := share(ctx, r, "check", r.nodeInfo)
	return err
}

// Member returns an active relay's entry. Its error matches ErrNotMember or ErrUnavailable.
func (r *Registry) Member(ctx context.Context, id protocol.RelayID) (Entry, error) {
	if err := id.UnmarshalText([]byte(id)); err != nil {
		return Entry{}, fmt.Errorf("%w: that is not a relay ID", ErrNotMember)
	}
	r.mu.Lock()
	known := r.entries[id]
	r.mu.Unlock()
	entry := known.value
	if !r.now().Before(known.until) {
		var err error
		entry, err = share(ctx, r, string(id), func(ctx context.Context) (Entry, error) {
			entry, err := r.getRelay(ctx, id)
			if err == nil {
				r.remember(entry)
			}
			return entry, err
		})
		if err != nil {
			return Entry{}, err
		}
	}
	if entry.Status != Active {
		return Entry{}, fmt.Errorf("relay %s is %w: it is %s", id, ErrNotMember, entry.Status)
	}
	return entry, nil
}

// Members returns the active relays that have a usable endpoint, from among the registry's first
// 1,024 entries. Its error matches ErrUnavailable.
func (r *Registry) Members(ctx context.Context) ([]Entry, error) {
	r.mu.Lock()
	known := r.list
	r.mu.Unlock()
	if r.now().Before(known.until) {
		return slices.Clone(known.value), nil
	}
	members, err := share(ctx, r, "list", func(ctx context.Context) ([]Entry, error) {
		entries, err := r.listRelays(ctx)
		if err != nil {
			return nil, err
		}
		r.remember(entries...)
		entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Status != Active || e.Endpoint == "" })
		r.mu.Lock()
		defer r.mu.Unlock()
		r.list = cached[[]Entry]{entries, r.now().Add(memberLife)}
		return entries, nil
	})
	return slices.Clone(members), err
}

func (r *Registry) remember(entries ...Entry) {
	now := r.now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.entries)+len(entries) > maxCached { // made-up IDs never push members out
		maps.DeleteFunc(r.entries, func(_ protocol.RelayID, c cached[Entry]) bool {
			return c.value.Status != Active || !now.Before(c.until)
		})
	}
	for _, e := range entries {
		life := strangerLife
		if e.Status == Active {
			life = memberLife
		}
		delete(r.entries, e.RelayID)
		if len(r.entries) < maxCached {
			r.entries[e.RelayID] = cached[Entry]{e, now.Add(life)}
		}
	}
}

// share lets callers with the same question wait for one answer, which outlives any of them.
func share[T any](ctx context.Context, r *Registry, question string, ask func(context.Context) (T, error)) (answer T, err error) {
	select {
	case result := <-r.flights.DoChan(question, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		return ask(ctx)
	}):
		answer, err = result.Val.(T), result.Err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		err = fmt.Errorf("%w at %s: %w", ErrUnavailable, r.url.Host, err)
	}
	return answer, err
}
