package portmux

import (
	"io"
	"net"
	"testing"

	"github.com/godwit-im/godwit/internal/addrguard"
)

// from makes a connection seem to come from an address.
type from struct {
	net.Conn
	ip string
}

func (f from) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(f.ip), Port: 1} }

func TestWhoComesInAndWhereTheyGo(t *testing.T) {
	relays := make(chan net.Conn, 1)
	m := New(func(c net.Conn) { relays <- c })
	defer m.Close()
	knock := func(wrap func(net.Conn) net.Conn, text string) (outside net.Conn, admitted bool) {
		outside, inside := net.Pipe()
		m.enter(wrap(inside))
		_, err := io.WriteString(outside, text)
		return outside, err == nil
	}
	at := func(ip string) func(net.Conn) net.Conn { return func(c net.Conn) net.Conn { return from{c, ip} } }
	first := func(c net.Conn) byte {
		b := make([]byte, 1)
		_, _ = c.Read(b)
		return b[0]
	}

	m.Admit(addrguard.LAN)
	if _, admitted := knock(at("11.0.0.1"), "\x16"); admitted {
		t.Error("the internet came into a relay for the LAN")
	}
	neighbour, _ := knock(at("192.168.1.2"), "\x16")
	if client, err := m.Accept(); err != nil || first(client) != 0x16 {
		t.Errorf("the client's connection is not whole: %v", err)
	}

	m.Admit(addrguard.Loopback)
	if _, err := neighbour.Read(make([]byte, 1)); err == nil {
		t.Error("the neighbour is still connected")
	}
	knock(func(c net.Conn) net.Conn { return onionConn{from{c, "127.0.0.1"}} }, "\x13")
	if relay := <-relays; first(relay) != 0x13 || relay.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
		t.Errorf("a relay that comes through Tor seems to come from %v", relay.RemoteAddr())
	}
}
