package api

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// connCounter counts connections by address.
type connCounter struct {
	mu   sync.Mutex
	open map[string]int
}

func (g *connCounter) add(address string, delta int) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.open[address] + delta
	g.open[address] = n
	if n == 0 {
		delete(g.open, address)
	}
	return n
}

func tooMany(what string) *protocol.Error {
	return protocol.Errorf(protocol.RateLimited, "there are too many %s", what).After(5 * time.Second)
}

// Listener counts the connections that l accepts. One past the limit of its
// address is told so at its first request; past twice the limit it is dropped
// unanswered, as even a refusal costs a handshake.
func (s *Server) Listener(l net.Listener) net.Listener { return countedListener{l, s} }

type countedListener struct {
	net.Listener
	server *Server
}

type countedConn struct {
	net.Conn
	excess bool
	leave  func()
}

func (l countedListener) Accept() (net.Conn, error) {
	for s := l.server; ; {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		remote := socket.RemoteAddr().String()
		if s.isProxy(parseAddress(remote)) {
			return socket, nil
		}
		address := addressKey(parseAddress(remote))
		n := s.connCounter.add(address, 1)
		c := &countedConn{socket, n > s.cfg.ConnectionsPerAddress, sync.OnceFunc(func() { s.connCounter.add(address, -1) })}
		if n-s.cfg.ConnectionsPerAddress <= s.cfg.ConnectionsPerAddress {
			return c, nil
		}
		c.Close()
	}
}

func (c *countedConn) Close() error {
	c.leave()
	return c.Conn.Close()
}

type excessKey struct{}

// ConnContext is for [http.Server.ConnContext], together with [Server.Listener].
func ConnContext(ctx context.Context, c net.Conn) context.Context {
	for {
		switch layer := c.(type) {
		case *countedConn:
			if layer.excess {
				return context.WithValue(ctx, excessKey{}, true)
			}
			return ctx
		case interface{ NetConn() net.Conn }:
			c = layer.NetConn()
		default:
			return ctx
		}
	}
}

func parseAddress(text string) netip.Addr {
	if addrPort, err := netip.ParseAddrPort(text); err == nil {
		return addrPort.Addr().Unmap()
	}
	ip, _ := netip.ParseAddr(text)
	return ip.Unmap()
}

func (s *Server) isProxy(ip netip.Addr) bool {
	return slices.ContainsFunc(s.cfg.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// address returns what a request is counted by.
func (s *Server) address(r *http.Request) string { return addressKey(s.From(r)) }

// From returns where a request comes from. X-Forwarded-For is believed from its
// end, for as long as each hop is a trusted proxy.
func (s *Server) From(r *http.Request) netip.Addr {
	ip := parseAddress(r.RemoteAddr)
	if s.isProxy(ip) {
		for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
			next := parseAddress(strings.TrimSpace(hop))
			if !next.IsValid() || !s.isProxy(ip) {
				break
			}
			ip = next
		}
	}
	return ip
}

// addressKey counts an IPv6 /64 as one address, as one machine usually has it.
func addressKey(ip netip.Addr) string {
	if ip.Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return ip.String()
}

// admitSocket counts a new WebSocket connection as not signed in, and against its
// client's address if it comes through a proxy.
func (s *Server) admitSocket(r *http.Request, c *conn) error {
	if err := s.anonymous.Take(c.address); err != nil {
		return err
	}
	c.proxied = s.isProxy(parseAddress(r.RemoteAddr))
	anonymous := s.unsigned.Add(1)
	if c.proxied && s.connCounter.add(c.address, 1) > s.cfg.ConnectionsPerAddress {
		c.uncount()
		return tooMany("connections from this address")
	}
	if anonymous > int64(s.cfg.AnonymousConnections) {
		c.uncount()
		return tooMany("connections that have not signed in")
	}
	return nil
}

func (c *conn) uncount() {
	if c.proxied {
		c.server.connCounter.add(c.address, -1)
	}
	if c.session.Load() == nil {
		c.server.unsigned.Add(-1)
	}
}
