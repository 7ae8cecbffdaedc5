package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/peer"
)

const (
	fetchTimeout = 10 * time.Second
	// maxFetches bounds the addresses from a link and a descriptor that are tried for one relay.
	maxFetches = 2 * protocol.MaxHintEndpoints
)

var errNoAddress = errors.New("no address is known for it")

// Descriptor returns a relay's current descriptor, fetching it if need be.
func (m *Mesh) Descriptor(ctx context.Context, id protocol.RelayID) (protocol.Descriptor, error) {
	if d := m.Contact(id).Descriptor; m.env.Now().Unix() < d.ExpiresAt {
		return d, m.Member(ctx, id)
	}
	return m.locate(ctx, id, nil)
}

// Locate implements [peer.Host].
func (m *Mesh) Locate(ctx context.Context, id string) (peer.Relay, error) {
	c, pinned := m.lookup(protocol.RelayID(id))
	// The transport is dialling the descriptor's onion address already, and that is slow to fail.
	dialled := slices.DeleteFunc(c.Descriptor.HTTPS(), func(e string) bool { return !pinned || addrguard.ClassifyEndpoint(e) != addrguard.Onion })
	d, err := m.locate(ctx, protocol.RelayID(id), dialled)
	return relayOf(d.RelayID, d, m.trusts(pinned)), err
}

// source is where a descriptor may be fetched: an endpoint, or else wherever the local network says.
type source struct {
	endpoint string
	trusted  bool
}

func (s source) class() addrguard.Class {
	if s.endpoint == "" {
		return addrguard.LAN
	}
	return addrguard.ClassifyEndpoint(s.endpoint)
}

// sources takes the endpoint that the registry lists, if there is a registry.
func (m *Mesh) sources(id protocol.RelayID, listed string, skip []string) (sources []source) {
	c, pinned := m.lookup(id)
	add := func(endpoint string, trusted bool) {
		if endpoint != "" && !slices.Contains(skip, endpoint) {
			sources, skip = append(sources, source{endpoint, trusted}), append(skip, endpoint)
		}
	}
	switch {
	case m.cfg.PinnedOnly && !pinned:
	case !m.Open():
		add(listed, true)
	default:
		known := slices.Concat([]string{c.FromLink}, c.MoreFromLink, c.Descriptor.HTTPS())
		for _, endpoint := range known[:min(len(known), maxFetches)] {
			add(endpoint, pinned)
		}
		if pinned && m.cfg.Find != nil && slices.ContainsFunc(sources, func(s source) bool { return s.class() == addrguard.LAN }) {
			sources = append(sources, source{trusted: true})
		}
		add(c.FromRoute, false)
	}
	return sources
}

func (m *Mesh) locate(ctx context.Context, id protocol.RelayID, skip []string) (d protocol.Descriptor, err error) {
	if err := m.Allowed(id); err != nil {
		return d, err
	}
	listed, err := m.registered(ctx, id)
	if err != nil {
		return d, err
	}
	sources := m.sources(id, listed, skip)
	if len(sources) == 0 {
		return d, errNoAddress
	}
	own := m.class(ctx)
	got, err := addrguard.Nearest(ctx, sources, source.class, func(ctx context.Context, s source) (fetched, error) {
		ctx, cancel := context.WithTimeout(ctx, addrguard.Patience(s.class(), fetchTimeout))
		defer cancel()
		endpoints := []string{s.endpoint}
		if s.endpoint == "" {
			endpoints = nil
			for _, at := range m.cfg.Find(ctx, id) {
				endpoints = append(endpoints, "https://"+at.String()+protocol.BasePath)
			}
		}
		return addrguard.First(ctx, endpoints, func(ctx context.Context, endpoint string) (fetched, error) {
			d, err := m.fetch(ctx, id, endpoint, addrguard.PolicyFor(own, s.trusted))
			return fetched{d}, err
		})
	})
	return got.Descriptor, err
}

// fetched lets descriptors be raced as connections are.
type fetched struct{ protocol.Descriptor }

func (fetched) Close() error { return nil }

func (m *Mesh) fetch(ctx context.Context, id protocol.RelayID, endpoint string, policy addrguard.Policy) (d protocol.Descriptor, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, protocol.MethodURL(endpoint, protocol.RelayDescriptor.Name), nil)
	if err != nil {
		return d, err
	}
	// A bare transport follows no redirect and uses no proxy.
	res, err := (&http.Transport{
		TLSHandshakeTimeout:    addrguard.HandshakeTimeout,
		DialContext:            m.cfg.Guard.Dialer(policy),
		TLSClientConfig:        relaytls.ClientConfigForID(string(id)),
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 16 << 10,
	}).RoundTrip(req)
	if err != nil {
		return d, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, protocol.MaxFrameSize))
	switch {
	case err != nil:
		return d, err
	case res.StatusCode != http.StatusOK:
		return d, fmt.Errorf("its descriptor was refused with HTTP status %d", res.StatusCode)
	}
	if err := protocol.Decode(body, &d); err != nil {
		return d, err
	}
	if d.RelayID != id {
		return protocol.Descriptor{}, relaytls.ErrWrongRelay
	}
	return d, m.verify(ctx, d)
}

func (m *Mesh) class(ctx context.Context) addrguard.Class {
	return m.cfg.Guard.ClassOf(ctx, Hosts(m.cfg.Self().HTTPS())...)
}

// Dial connects to an address that a home account gave, under the address policy.
func (m *Mesh) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return m.cfg.Guard.Dialer(addrguard.PolicyFor(m.class(ctx), true))(ctx, network, address)
}

// Hosts returns the host names of HTTPS endpoints.
func Hosts(endpoints []string) (hosts []string) {
	for _, endpoint := range endpoints {
		if u, err := url.Parse(endpoint); err == nil {
			hosts = append(hosts, u.Hostname())
		}
	}
	return hosts
}
