// Package addrguard keeps addresses that other people chose from reaching into a private network.
//
// The check runs on the resolved address, and that very address is dialled, so a name cannot
// resolve to one thing when checked and to another when used.
package addrguard

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Class says how far an address reaches. A greater class reaches further.
type Class int

// The classes of address.
const (
	// Unusable is never dialled: link-local, multicast, unspecified, reserved and the like.
	Unusable Class = iota
	Loopback
	LAN
	// Onion is a Tor onion service: anyone with Tor reaches it.
	Onion
	// Public is outside IANA's special-purpose ranges.
	Public
)

func (c Class) String() string {
	return [...]string{"reserved", "loopback", "LAN", "onion", "public"}[c]
}

type span struct {
	prefix netip.Prefix
	class  Class
}

func in(prefix string, c Class) span { return span{netip.MustParsePrefix(prefix), c} }

// spans is searched in order, so an exception comes before the range that holds it.
var spans = []span{
	// Cloud metadata services that sit in otherwise ordinary ranges.
	in("100.100.100.200/32", Unusable),
	in("168.63.129.16/32", Unusable),
	in("fd00:ec2::254/128", Unusable),

	in("127.0.0.0/8", Loopback),
	in("10.0.0.0/8", LAN),
	in("100.64.0.0/10", LAN), // carrier-grade NAT, and overlay networks such as Tailscale
	in("172.16.0.0/12", LAN),
	in("192.168.0.0/16", LAN),
	in("0.0.0.0/8", Unusable),
	in("169.254.0.0/16", Unusable),
	in("192.0.0.0/24", Unusable),
	in("192.0.2.0/24", Unusable),
	in("192.31.196.0/24", Unusable),
	in("192.52.193.0/24", Unusable),
	in("192.88.99.0/24", Unusable),
	in("192.175.48.0/24", Unusable),
	in("198.18.0.0/15", Unusable),
	in("198.51.100.0/24", Unusable),
	in("203.0.113.0/24", Unusable),
	in("224.0.0.0/3", Unusable),
	in("0.0.0.0/0", Public),

	in("::1/128", Loopback),
	in("fc00::/7", LAN),
	in("2001::/23", Unusable),
	in("2001:db8::/32", Unusable),
	in("2002::/16", Unusable),
	in("2620:4f:8000::/48", Unusable),
	in("3fff::/20", Unusable),
	in("2000::/3", Public),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// Classify returns the class of an IP address.
func Classify(ip netip.Addr) Class {
	ip = ip.Unmap()
	if nat64.Contains(ip) {
		// An IPv6-only network reaches every IPv4 host this way, but must not reach a private one.
		if Classify(netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))) == Public {
			return Public
		}
		return Unusable
	}
	for _, s := range spans {
		if s.prefix.Contains(ip) { // false for an address with a zone
			return s.class
		}
	}
	return Unusable
}

// ClassifyHost returns the class that a host name or IP address claims, without resolving it. It
// decides what is worth advertising; only a Guard decides what is dialled.
func ClassifyHost(host string) Class {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return Classify(ip)
	}
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	switch {
	case name == "":
		return Unusable
	case name == "localhost" || strings.HasSuffix(name, ".localhost"):
		return Loopback
	case strings.HasSuffix(name, ".onion"):
		return Onion
	case !strings.Contains(name, "."):
		return LAN
	}
	for _, suffix := range []string{".local", ".lan", ".internal", ".home.arpa"} {
		if strings.HasSuffix(name, suffix) {
			return LAN
		}
	}
	return Public
}

// ClassifyEndpoint returns the class that the host of a URL claims.
func ClassifyEndpoint(endpoint string) Class {
	u, err := url.Parse(endpoint)
	if err != nil {
		return Unusable
	}
	return ClassifyHost(u.Hostname())
}

// Subnet returns the /24 or /48 around ip: the unit in which addresses are cheap to come by, and so
// the unit by which strangers are limited.
func Subnet(ip netip.Addr) netip.Prefix {
	ip, bits := ip.Unmap().WithZone(""), 48
	if ip.Is4() {
		bits = 24
	}
	return netip.PrefixFrom(ip, bits).Masked()
}

// Widest returns the class of the endpoint that reaches furthest.
func Widest(endpoints []string) Class {
	widest := Unusable
	for _, endpoint := range endpoints {
		widest = max(widest, ClassifyEndpoint(endpoint))
	}
	return widest
}

// Any reports whether one of the endpoints has the class.
func (c Class) Any(endpoints []string) bool {
	return slices.ContainsFunc(endpoints, func(endpoint string) bool { return ClassifyEndpoint(endpoint) == c })
}
