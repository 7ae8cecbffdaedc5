package relay

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/multiformats/go-multiaddr"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol"
)

// maxDetected bounds the machine's own addresses that go into a descriptor.
const maxDetected = 4

// advertised is [Options.Advertise]. A port of 0 stands for the one listened on.
type advertised struct {
	clients []clientAddress
	peers   []string // multiaddrs without the peer ID
}

// clientAddress is where clients find the relay. The path comes before [protocol.BasePath].
type clientAddress struct {
	hostPort
	path string
}

func (a clientAddress) endpoint() string {
	return "https://" + strings.TrimSuffix(a.String(), ":443") + a.path + protocol.BasePath
}

func parseAdvertised(texts []string) (a advertised, _ error) {
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if strings.HasPrefix(text, "/") {
			addr, err := multiaddr.NewMultiaddr(text)
			if err != nil || len(addr) != 2 || addr[1].Code() != multiaddr.P_TCP {
				return a, badOption("%.80q is not a multiaddr such as /dns/relay.example.org/tcp/4201", text)
			}
			a.peers = append(a.peers, addr.String())
			continue
		}
		at, ok := parseClientAddress(text)
		if !ok {
			return a, badOption("cannot advertise %.80q: give a host that others can dial, a HOST:PORT, or https://HOST:PORT/PATH", text)
		}
		a.clients = append(a.clients, at)
	}
	return a, nil
}

// plainPath needs no escaping, and has no segment that a proxy would fold away.
var plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

func parseClientAddress(text string) (at clientAddress, ok bool) {
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		text = "[" + text + "]"
	}
	isURL := strings.HasPrefix(strings.ToLower(text), "https://")
	if isURL {
		text = text[len("https://"):]
	}
	u, err := url.Parse("https://" + text)
	if err != nil {
		return at, false
	}
	at.path = strings.TrimSuffix(u.EscapedPath(), "/")
	if strings.HasSuffix(strings.ToLower(at.path), protocol.BasePath) {
		at.path = at.path[:len(at.path)-len(protocol.BasePath)]
	}
	if !plainPath.MatchString(at.path) || strings.HasSuffix(u.Host, ":") {
		return at, false
	}
	origin, err := protocol.Origin(u.String())
	if err != nil || u.Port() == "0" {
		return at, false
	}
	canonical, _ := url.Parse(origin) // an origin is a URL
	at.host = canonical.Hostname()
	if isURL || u.Port() != "" || at.path != "" {
		at.hostPort, err = parseHostPort(net.JoinHostPort(at.host, cmp.Or(u.Port(), "443")))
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
	if public := byClass[addrguard.Public]; len(public) > 0 {
		return public[:min(len(public), maxDetected)]
	}
	lan := byClass[addrguard.LAN]
	return append(lan[:min(len(lan), maxDetected)], loopback)
}

const (
	loopback   = "127.0.0.1"
	everywhere = "0.0.0.0"
)

// ownEndpoint is where an embedded relay's client finds it.
func (r *Relay) ownEndpoint() string {
	return clientAddress{hostPort: hostPort{loopback, r.identity.Port}}.endpoint()
}

// addresses returns where clients and other relays find this one now.
func (r *Relay) addresses() (clients []clientAddress, peers []hostPort) {
	both := func(at hostPort) { clients, peers = append(clients, clientAddress{hostPort: at}), append(peers, at) }
	switch {
	case r.cfg.embedded():
		for _, text := range r.cfg.host.get().Addresses {
			if at, err := parseHostPort(text); err == nil {
				both(at)
			}
		}
		if len(clients) == 0 {
			both(hostPort{loopback, r.identity.Port})
		}
	case len(r.cfg.advertised.clients) > 0:
		for _, at := range r.cfg.advertised.clients {
			at.port = cmp.Or(at.port, r.identity.Port)
			clients, peers = append(clients, at), append(peers, hostPort{at.host, r.identity.PeerPort})
		}
	case !r.cfg.onionOnly():
		for _, host := range r.cfg.hostsOf(r.cfg.listen.host) {
			clients = append(clients, clientAddress{hostPort: hostPort{host, r.identity.Port}})
		}
		for _, host := range r.cfg.hostsOf(r.cfg.peerListen.host) {
			peers = append(peers, hostPort{host, r.identity.PeerPort})
		}
	}
	if len(r.cfg.advertised.peers) > 0 {
		peers = nil
	}
	if r.cfg.Onion {
		both(hostPort{r.identity.onionKey().Host(), tor.Port})
	}
	return clients, peers
}

// endpoints returns what the descriptor lists now.
func (r *Relay) endpoints() (endpoints []string) {
	add := func(endpoint string) {
		if !slices.Contains(endpoints, endpoint) {
			endpoints = append(endpoints, endpoint)
		}
	}
	clients, peers := r.addresses()
	for _, at := range clients {
		add(at.endpoint())
		if !r.cfg.Hooks.NoWebSocket {
			add("wss" + strings.TrimPrefix(at.endpoint(), "https"))
		}
	}
	for _, addr := range r.cfg.advertised.peers {
		add(addr + "/p2p/" + r.peerKey.ID())
	}
	for _, at := range peers {
		add(r.peerKey.Endpoint(at.host, at.port))
	}
	return endpoints
}

// AddressWarnings says why people elsewhere may not be able to use the relay's link. It looks up the advertised names.
func (r *Relay) AddressWarnings(ctx context.Context) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	resolver := cmp.Or[addrguard.Resolver](r.cfg.Hooks.Guard.Resolver, net.DefaultResolver)
	clients, _ := r.addresses()
	widest := addrguard.Unusable
	for _, at := range clients {
		class := addrguard.ClassifyHost(at.host)
		if _, err := netip.ParseAddr(at.host); err != nil && class != addrguard.Onion {
			if ips, err := resolver.LookupNetIP(ctx, "ip", at.host); err != nil || len(ips) == 0 {
				warnings = append(warnings, fmt.Sprintf("the name %s does not resolve here, so the link may lead nowhere", at.host))
			} else {
				class = addrguard.Classify(ips[0])
				if class < addrguard.Onion && addrguard.ClassifyHost(at.host) == addrguard.Public {
					warnings = append(warnings, fmt.Sprintf("the name %s resolves here to the private address %s", at.host, ips[0].Unmap()))
				}
			}
		}
		widest = max(widest, class)
	}
	// Whoever listens on loopback, or names a private address, means it.
	if widest < addrguard.Onion && len(r.cfg.advertised.clients) == 0 && addrguard.ClassifyHost(r.cfg.listen.host) == addrguard.Unusable {
		warnings = append(warnings, fmt.Sprintf("the link has only the private address %s, so it works on this network alone; "+
			"give the public name or address with --advertise, or use --onion", clients[0].host))
	}
	return warnings
}
