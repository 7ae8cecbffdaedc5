package addrguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"
)

// maxAddresses bounds the connections that one name can cause.
const maxAddresses = 8

// Resolver looks up host names. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// HandshakeTimeout is for every HTTP transport. One goes on dialling after its request has ended, and
// would wait for ever on a server that accepts and then says nothing.
const HandshakeTimeout = 30 * time.Second

// DialFunc opens a connection, as net.Dialer.DialContext does.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Policy says which classes may be dialled. Unusable addresses never are.
type Policy int

const (
	// PublicOnly is for an address from a stranger or the DHT, and for all that a public relay dials.
	PublicOnly Policy = iota
	// AllowPrivate adds loopback and LAN addresses.
	AllowPrivate
)

// PolicyFor returns the policy of a relay of class own. An address is trusted if it comes from a
// link or from a pinned peer's descriptor.
func PolicyFor(own Class, trusted bool) Policy {
	if trusted && own < Onion {
		return AllowPrivate
	}
	return PublicOnly
}

// Allows reports whether addresses of a class may be dialled.
func (p Policy) Allows(c Class) bool {
	return c >= Onion || (p == AllowPrivate && c != Unusable)
}

// RefusedError means that the policy allows none of a host's addresses. Nothing was dialled.
type RefusedError struct {
	Host  string
	Class Class
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%q is a %s address, which may not be dialled from here", e.Host, e.Class)
}

// Way is a [Guard], or something that stands for one which may be replaced.
type Way interface {
	Dialer(Policy) DialFunc
	ClassOf(ctx context.Context, hosts ...string) Class
}

// Guard dials under a policy. The zero value uses the system's resolver and network.
type Guard struct {
	Resolver Resolver
	// Dial is only ever given an IP address that passed the check.
	Dial DialFunc
	// Detour returns the way to a host that is not dialled directly, such as a proxy or Tor, or else
	// nil. Such a host is not resolved here, so the policy is held against the class that it claims.
	Detour func(host string) DialFunc
}

// ErrNeedsTor is the refusal of an onion address by a Guard that has no detour for it.
var ErrNeedsTor = errors.New("an onion address can be reached only through Tor")

func (g Guard) detour(host string) DialFunc {
	if g.Detour != nil {
		if dial := g.Detour(host); dial != nil {
			return dial
		}
	}
	if ClassifyHost(host) == Onion { // asking DNS would tell it the name
		return func(context.Context, string, string) (net.Conn, error) { return nil, ErrNeedsTor }
	}
	return nil
}

// Dialer returns a function that dials under the policy. As the DialContext of an http.Transport
// without a proxy, it covers redirects too.
func (g Guard) Dialer(p Policy) DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		family, ok := map[string]string{"tcp": "ip", "tcp4": "ip4", "tcp6": "ip6"}[network]
		if !ok {
			return nil, net.UnknownNetworkError(network)
		}
		host, portText, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		port, err := strconv.ParseUint(portText, 10, 16)
		if err != nil {
			return nil, fmt.Errorf("address %q has no valid port", address)
		}
		if dial := g.detour(host); dial != nil {
			if class := ClassifyHost(host); !p.Allows(class) {
				return nil, &RefusedError{host, class}
			}
			return dial(ctx, network, address)
		}
		ips, err := g.resolve(ctx, family, host)
		if err != nil {
			return nil, err
		}
		var allowed []netip.AddrPort
		for _, ip := range ips {
			if p.Allows(Classify(ip)) && len(allowed) < maxAddresses {
				allowed = append(allowed, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
			}
		}
		if len(allowed) == 0 {
			return nil, &RefusedError{host, Classify(ips[0])}
		}
		dial := g.Dial
		if dial == nil {
			dial = new(net.Dialer).DialContext
		}
		return First(ctx, allowed, func(ctx context.Context, a netip.AddrPort) (net.Conn, error) {
			return dial(ctx, network, a.String())
		})
	}
}

// ClassOf returns the class of a relay that advertises the hosts: that of the one that reaches
// furthest. A name that does not resolve, or is reached by a detour, has the class that it claims.
func (g Guard) ClassOf(ctx context.Context, hosts ...string) Class {
	class := Unusable
	for _, host := range hosts {
		if g.detour(host) != nil {
			class = max(class, ClassifyHost(host))
			continue
		}
		ips, err := g.resolve(ctx, "ip", host)
		if err != nil {
			class = max(class, ClassifyHost(host))
		}
		for _, ip := range ips {
			class = max(class, Classify(ip))
		}
	}
	return class
}

// resolve returns at least one address, or an error.
func (g Guard) resolve(ctx context.Context, family, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	resolver := g.Resolver
	if resolver == nil {
		resolver = net.DefaultResolver
	}
	ips, err := resolver.LookupNetIP(ctx, family, host)
	if err != nil {
		return nil, err
	}
	if len(ips) == 0 {
		return nil, &net.DNSError{Err: "no addresses", Name: host, IsNotFound: true}
	}
	return ips, nil
}
