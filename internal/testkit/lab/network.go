//go:build linux

package lab

import (
	"fmt"
	"net/netip"
	"sync"
)

// network is a bridge, br0, in the host that is its gateway: a /24, and perhaps a /64.
type network struct {
	gateway *Host
	ip, ip6 netip.Addr // the gateway's

	mu   sync.Mutex
	last netip.Addr
}

func newNetwork(gateway *Host, ip, ip6 netip.Addr) *network {
	gateway.lab.t.Helper()
	// A bridge with no address of its own takes a port's, and changes it as ports come and go.
	gateway.ip("link add br0 address %s type bridge mcast_snooping 0\naddr add %s/24 dev br0\nlink set br0 up", hardware(ip), ip)
	if ip6.IsValid() {
		gateway.ip("addr add %s/64 dev br0", ip6)
		gateway.enable("ipv6/conf/all/forwarding")
	}
	return &network{gateway: gateway, ip: ip, ip6: ip6, last: ip}
}

func hardware(ip netip.Addr) string {
	b := ip.As4()
	return fmt.Sprintf("02:00:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3])
}

// lease returns an address that nobody has had.
func (n *network) lease(l *Lab) netip.Addr {
	l.t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.last.As4()[3] == 254 {
		l.t.Fatalf("lab: no address is left after %s", n.last)
	}
	n.last = n.last.Next()
	return n.last
}

// upstream is the gateway of the host's network, with failures going to the host's test.
func (h *Host) upstream() *Host {
	gateway := *h.net.gateway
	gateway.lab = h.lab
	return &gateway
}

func (h *Host) plug(n *network, v6 bool) {
	h.lab.t.Helper()
	h.net, h.port = n, fmt.Sprint("port", h.lab.next(&h.lab.ports))
	h.upstream().ip("link add %[1]s type veth peer name eth0 netns %[2]d\nlink set %[1]s master br0 up", h.port, h.keeper)
	h.address(v6)
}

func (h *Host) address(v6 bool) {
	h.lab.t.Helper()
	h.IP, h.IP6 = h.net.lease(h.lab), netip.Addr{}
	h.ip("addr flush dev eth0 scope global\naddr add %s/24 brd + dev eth0\nlink set eth0 up\nroute replace default via %s", h.IP, h.net.ip)
	if v6 {
		b := h.net.ip6.As16()
		b[15] = h.IP.As4()[3]
		h.IP6 = netip.AddrFrom16(b)
		h.ip("addr add %s/64 dev eth0\nroute replace default via %s", h.IP6, h.net.ip6)
	}
}

// Renumber gives the host new addresses on the same network. The old ones go dead.
func (h *Host) Renumber() {
	h.lab.t.Helper()
	h.address(h.IP6.IsValid())
}

// MoveTo carries the host to another home's LAN.
func (h *Host) MoveTo(home *Home) {
	h.lab.t.Helper()
	h.ip("link del eth0")
	h.plug(home.lan, home.lan.ip6.IsValid())
}

// At returns the host's IPv4 address with a port.
func (h *Host) At(port int) string { return netip.AddrPortFrom(h.IP, uint16(port)).String() }
