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

const (
	// maxAddresses bounds the connections that one name can cause.
	maxAddresses = 8
	// headStart is how long an address is tried alone before the next joins it (RFC 8305).
	headStart = 250 * time.Millisecond
)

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
	if trusted && own != Public {
		return AllowPrivate
	}
	return PublicOnly
}

// Allows reports whether addresses of a class may be dialled.
func (p Policy) Allows(c Class) bool {
	return c == Public || (p == AllowPrivate && c != Unusable)
}

// RefusedError means that the policy allows none of a host's addresses. Nothing was dialled.
type RefusedError struct {
	Host  string
	Class Class
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%q is a %s address, which may not be dialled from here", e.Host, e.Class)
}

// Guard dials under a policy. The zero value uses the system's resolver and network.
type Guard struct {
	Resolver Resolver
	// Dial is only ever given an IP address that passed the check.
	Dial DialFunc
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
// furthest. A name that does not resolve has the class that it claims.
func (g Guard) ClassOf(ctx context.Context, hosts ...string) Class {
	class := Unusable
	for _, host := range hosts {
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

// First dials the targets in order, starting each when the one before has failed or had its head
// start, and returns the first connection made. Any later ones are closed.
func First[T any, C interface{ Close() error }](ctx context.Context, targets []T, dial func(context.Context, T) (C, error)) (C, error) {
	type result struct {
		conn C
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, done := make(chan result), make(chan struct{})
	defer close(done)
	attempt := func(target T) {
		conn, err := dial(ctx, target)
		select {
		case results <- result{conn, err}:
		case <-done:
			if err == nil {
				conn.Close()
			}
		}
	}

	var errs []error
	for started := 0; len(errs) < len(targets); {
		var next <-chan time.Time
		if started < len(targets) {
			go attempt(targets[started])
			started++
			next = time.After(headStart)
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.conn, nil
			}
			errs = append(errs, r.err)
		case <-next:
		}
	}
	var none C
	if len(errs) == 0 {
		return none, errors.New("no address to dial")
	}
	return none, dialErrors(errs)
}

// dialErrors reads as one line, the first failure's, and matches any of them.
type dialErrors []error

func (e dialErrors) Error() string   { return e[0].Error() }
func (e dialErrors) Unwrap() []error { return e }
