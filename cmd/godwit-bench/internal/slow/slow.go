// Package slow makes loopback behave like a distant network, without privileges. It delays TCP's
// data and its handshake. It does not limit bandwidth, and has no slow start.
package slow

import (
	"bytes"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Network is a set of proxies with one delay. The zero value has none of either.
type Network struct {
	roundTrip atomic.Int64
	proxies   []*Proxy
}

// SetDelay sets the time of a round trip, also for connections that are open.
func (n *Network) SetDelay(roundTrip time.Duration) { n.roundTrip.Store(int64(roundTrip)) }

func (n *Network) delay() time.Duration { return time.Duration(n.roundTrip.Load()) }

// Connections counts those that have been made through all proxies.
func (n *Network) Connections() (total int64) {
	for _, p := range n.proxies {
		total += p.connections.Load()
	}
	return total
}

// Close stops the proxies from listening. Their connections end when either side's does.
func (n *Network) Close() {
	for _, p := range n.proxies {
		p.listener.Close()
	}
}

// Proxy stands before a server.
type Proxy struct {
	// Front is what others dial, and Back where the server must listen.
	Front, Back netip.AddrPort

	network              *Network
	listener             net.Listener
	connections, carried atomic.Int64
}

// Proxy listens at front, where port 0 picks a free one, and passes connections to the same port of back.
func (n *Network) Proxy(front netip.AddrPort, back netip.Addr) (*Proxy, error) {
	l, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(front))
	if err != nil {
		return nil, err
	}
	port := l.Addr().(*net.TCPAddr).AddrPort().Port()
	p := &Proxy{Front: netip.AddrPortFrom(front.Addr(), port), Back: netip.AddrPortFrom(back, port), network: n, listener: l}
	n.proxies = append(n.proxies, p)
	go func() {
		for {
			near, err := l.AcceptTCP()
			if err != nil {
				return
			}
			p.connections.Add(1)
			go p.serve(near)
		}
	}()
	return p, nil
}

// Carried counts the bytes that have passed, both ways.
func (p *Proxy) Carried() int64 { return p.carried.Load() }

// serve charges for the handshake: the client's first bytes leave after one round trip, and the
// server hears of the connection when they arrive.
func (p *Proxy) serve(near *net.TCPConn) {
	defer near.Close()
	time.Sleep(p.network.delay())
	up := p.read(near)
	time.Sleep(p.network.delay() / 2)
	far, err := net.DialTCP("tcp4", nil, net.TCPAddrFromAddrPort(p.Back))
	if err != nil {
		near.Close()
		for range up {
		}
		return
	}
	defer far.Close()
	var both sync.WaitGroup
	both.Go(func() { write(far, up) })
	both.Go(func() { write(near, p.read(far)) })
	both.Wait()
}

// packet is data on its way. The last one of a connection may be empty.
type packet struct {
	data []byte
	due  time.Time
}

func (p *Proxy) read(from net.Conn) <-chan packet {
	packets := make(chan packet, 1<<12)
	go func() {
		defer close(packets)
		for buf := make([]byte, 64<<10); ; {
			n, err := from.Read(buf)
			p.carried.Add(int64(n))
			packets <- packet{bytes.Clone(buf[:n]), time.Now().Add(p.network.delay() / 2)}
			if err != nil {
				return
			}
		}
	}()
	return packets
}

func write(to *net.TCPConn, packets <-chan packet) {
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // if that side has gone, reading from it says so
	}
	_ = to.CloseWrite() // likewise
}
