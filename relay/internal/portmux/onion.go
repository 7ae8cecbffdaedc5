package portmux

import (
	"net"
	"net/netip"
)

// onionVisitor is where all of Tor's visitors seem to come from. No packet comes from this range
// (RFC 6666), so they are limited together, and are neither loopback nor a trusted proxy.
var onionVisitor = netip.MustParseAddrPort("[100::1]:443")

// Onion returns a loopback port as the one to which tor leads its visitors.
func Onion(port net.Listener) net.Listener { return onionPort{port} }

type onionPort struct{ net.Listener }

func (p onionPort) Accept() (net.Conn, error) {
	raw, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return onionConn{raw}, nil
}

type onionConn struct{ net.Conn }

func (onionConn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(onionVisitor) }
