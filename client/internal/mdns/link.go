// Package mdns finds a relay on the LAN by its ID, in a way that means nothing to anyone without
// that ID. docs/extensions/mdns.md specifies the packets.
package mdns

import (
	"errors"
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/godwit-im/godwit/internal/addrguard"
)

// A family is mDNS over one version of IP.
type family struct {
	network string
	group   netip.AddrPort
	options func(net.PacketConn) multicastOptions
}

// multicastOptions is what ipv4.PacketConn and ipv6.PacketConn have in common.
type multicastOptions interface {
	JoinGroup(*net.Interface, net.Addr) error
	SetMulticastInterface(*net.Interface) error
}

var (
	v4 = &family{"udp4", netip.MustParseAddrPort("224.0.0.251:5353"),
		func(c net.PacketConn) multicastOptions { return ipv4.NewPacketConn(c) }}
	v6 = &family{"udp6", netip.MustParseAddrPort("[ff02::fb]:5353"),
		func(c net.PacketConn) multicastOptions { return ipv6.NewPacketConn(c) }}
)

// A link is a LAN address of this computer, on an interface that carries multicast.
type link struct {
	iface net.Interface
	addr  netip.Addr
}

func (l link) family() *family {
	if l.addr.Is4() {
		return v4
	}
	return v6
}

func (l link) equal(o link) bool { return l.iface.Index == o.iface.Index && l.addr == o.addr }

// links returns the links there are now. What the system does not tell counts as absent.
func links() []link {
	const wanted = net.FlagUp | net.FlagMulticast
	var all []link
	ifaces, _ := net.Interfaces()
	for _, iface := range ifaces {
		if iface.Flags&wanted != wanted {
			continue
		}
		addrs, _ := iface.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil && isLAN(prefix.Addr()) {
				all = append(all, link{iface, prefix.Addr()})
			}
		}
	}
	return all
}

func isLAN(ip netip.Addr) bool { return addrguard.Classify(ip) == addrguard.LAN }

// receive hands each packet to handle, until conn is closed.
func receive(conn *net.UDPConn, handle func(packet []byte, from netip.AddrPort)) {
	buf := make([]byte, maxPacket)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil { // on Windows, a long packet is an error
			handle(buf[:n], netip.AddrPortFrom(from.Addr().Unmap(), from.Port()))
		}
	}
}
