package relay

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/multiformats/go-multiaddr"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
)

// maxDetected bounds the machine's own addresses that go into a descriptor.
const maxDetected = 4

// advertised is [Options.Advertise]. A port of 0 stands for the one listened on.
type advertised struct {
	clients []hostPort
	peers   []string // multiaddrs without the peer ID
}

func parseAdvertised(texts []string) (a advertised, _ error) {
	for _, text := range texts {
		if text = strings.TrimSpace(text); strings.HasPrefix(text, "/") {
			addr, err := multiaddr.NewMultiaddr(text)
			if err != nil || len(addr) != 2 || addr[1].Code() != multiaddr.P_TCP {
				return a, badOption("%.80q is not a multiaddr such as /dns/relay.example.org/tcp/4201", text)
			}
			a.peers = append(a.peers, addr.String())
			continue
		}
		at, ok := parseClientAddress(text)
		if !ok {
			return a, badOption("cannot advertise %.80q: give a host that others can dial, a HOST:PORT, or https://HOST:PORT", text)
		}
		a.clients = append(a.clients, at)
	}
	return a, nil
}

func parseClientAddress(text string) (at hostPort, ok bool) {
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		text = "[" + text + "]"
	}
	rest, isURL := strings.CutPrefix(strings.ToLower(text), "https://")
	u, err := url.Parse("https://" + rest)
	if err != nil || !slices.Contains([]string{"", protocol.BasePath}, strings.TrimSuffix(u.Path, "/")) {
		return at, false
	}
	origin, err := protocol.Origin(u.String())
	if err != nil || u.Port() == "0" {
		return at, false
	}
	canonical, _ := url.Parse(origin) // an origin is a URL
	at.host = canonical.Hostname()
	if isURL || u.Port() != "" {
		at, err = parseHostPort(net.JoinHostPort(at.host, cmp.Or(u.Port(), "443")))
	}
	return at, err == nil && addrguard.ClassifyHost(at.host) != addrguard.Unusable
}

// bind listens at an address. Port 0 means the port kept from the last start,
// if there was one; if that is taken, a free one if the relay may move.
func (s settings) bind(at hostPort, kept int, mayMove bool) (net.Listener, int, error) {
	listener, err := s.Hooks.Listen("tcp", hostPort{at.host, cmp.Or(at.port, kept)}.String())
	if err != nil && at.port == 0 && kept != 0 {
		if !mayMove {
			return nil, 0, fmt.Errorf("the relay's link has port %d in it; free that port, or name another: %w", kept, err)
		}
		listener, err = s.Hooks.Listen("tcp", at.String())
	}
	if err != nil {
		return nil, 0, err
	}
	bound, err := parseHostPort(listener.Addr().String())
	if err != nil {
		listener.Close()
		return nil, 0, err
	}
	return listener, bound.port, nil
}

// hostsOf returns the hosts at which a listener on host is reached, the one that
// reaches furthest first.
func (s settings) hostsOf(host string) []string {
	if ip, err := netip.ParseAddr(host); host != "" && (err != nil || !ip.IsUnspecified()) {
		return []string{host}
	}
	addrs, err := s.Hooks.Interfaces()
	if err != nil {
		s.Logger.Warn("the machine's addresses cannot be listed", "error", err)
	}
	byClass := map[addrguard.Class][]string{}
	for _, addr := range addrs {
		// A global IPv6 address says little of whether a machine can be dialled,
		// so it is advertised only if the operator names it.
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil && prefix.Addr().Is4() {
			class := addrguard.Classify(prefix.Addr())
			byClass[class] = append(byClass[class], prefix.Addr().String())
		}
	}
	if public := byClass[addrguard.Public]; len(public) > 0 && !s.embedded {
		return public[:min(len(public), maxDetected)]
	}
	lan := byClass[addrguard.LAN]
	return append(lan[:min(len(lan), maxDetected)], loopback)
}

const loopback = "127.0.0.1"

func endpointAt(at hostPort) string {
	return "https://" + strings.TrimSuffix(at.String(), ":443") + protocol.BasePath
}

// endpoints returns what the descriptor lists now.
func (r *Relay) endpoints() (endpoints []string) {
	add := func(endpoint string) {
		if !slices.Contains(endpoints, endpoint) {
			endpoints = append(endpoints, endpoint)
		}
	}
	clients := slices.Clone(r.cfg.advertised.clients)
	var peerHosts []string
	for _, at := range clients {
		peerHosts = append(peerHosts, at.host)
	}
	if len(clients) == 0 {
		peerHosts = r.cfg.hostsOf(r.cfg.peerListen.host)
		for _, host := range r.cfg.hostsOf(r.cfg.listen.host) {
			clients = append(clients, hostPort{host: host})
		}
	}
	for _, at := range clients {
		endpoint := endpointAt(hostPort{at.host, cmp.Or(at.port, r.identity.Port)})
		if add(endpoint); !r.cfg.Hooks.NoWebSocket {
			add("wss" + strings.TrimPrefix(endpoint, "https"))
		}
	}
	for _, addr := range r.cfg.advertised.peers {
		add(addr + "/p2p/" + r.peerKey.ID())
	}
	if len(r.cfg.advertised.peers) == 0 {
		for _, host := range peerHosts {
			add(r.peerKey.Endpoint(host, r.identity.PeerPort))
		}
	}
	return endpoints
}
