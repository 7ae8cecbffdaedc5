package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime/debug"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	identifypb "github.com/libp2p/go-libp2p/p2p/protocol/identify/pb"
	"github.com/libp2p/go-yamux/v5"
	"google.golang.org/protobuf/proto"

	"github.com/godwit-im/godwit/protocol"
)

const (
	identifyProtocol = "/ipfs/id/1.0.0"

	maxHandshakes       = 256 // inbound and unfinished
	maxSubnetHandshakes = 16
	maxStrangerStreams  = 512
)

var protocols = []string{rpcProtocol, kadProtocol, identifyProtocol}

// accept takes connections until the node stops or its listener is closed.
func (n *node) accept() error {
	defer n.Listener.Close()
	defer context.AfterFunc(n.life.ctx, func() { n.Listener.Close() })()
	for {
		raw, err := n.Listener.Accept()
		switch {
		case err == nil:
			n.startHandshake(raw)
		case n.life.ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("listening for relays: %w", err)
		default: // out of file descriptors, most likely
			n.Logger.Warn("cannot accept a relay's connection", "error", err)
			n.life.sleep(time.Second, nil)
		}
	}
}

func (n *node) Accept(raw net.Conn) {
	<-n.life.started
	n.startHandshake(raw)
}

func (n *node) startHandshake(raw net.Conn) {
	all, subnet := netip.Prefix{}, subnetOf(raw.RemoteAddr())
	count := func(delta int) {
		n.handshakes[all] += delta
		if subnet.IsValid() {
			n.handshakes[subnet] += delta
			if n.handshakes[subnet] == 0 {
				delete(n.handshakes, subnet)
			}
		}
	}
	n.handshakesMu.Lock()
	defer n.handshakesMu.Unlock()
	if n.handshakes[all] >= maxHandshakes || (subnet.IsValid() && n.handshakes[subnet] >= maxSubnetHandshakes) {
		raw.Close()
		return
	}
	started := n.life.spawn(func() {
		if _, err := n.upgrade(raw, dialTarget{}); err != nil {
			n.Logger.Debug("refused a relay's connection", "from", raw.RemoteAddr(), "error", err)
		}
		n.handshakesMu.Lock()
		defer n.handshakesMu.Unlock()
		count(-1)
	})
	if started {
		count(1)
	} else {
		raw.Close()
	}
}

// serve answers a connection's streams until it ends, and then takes it out of the table.
func (n *node) serve(c *conn) {
	defer context.AfterFunc(n.life.ctx, func() { c.session.Close() })()
	n.life.spawn(c.keepAlive)
	for {
		s, err := c.session.AcceptStream()
		if err != nil {
			break
		}
		n.life.spawn(func() {
			c.begun.Add(1)
			defer c.ended.Add(1)
			if err := n.serveStream(c, s); err != nil {
				_ = s.Reset()
			} else {
				s.Close()
			}
		})
	}
	c.session.Close()
	n.table.remove(c)
}

func (n *node) serveStream(c *conn, s *yamux.Stream) (err error) {
	defer func() { // as net/http does: one request must not take the relay down
		if cause := recover(); cause != nil {
			n.Logger.Error("panic while serving a relay", "relay", c.relay.ID, "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("panic")
		}
	}()
	if !n.IsConnected(c.relay.ID) {
		c.session.Close() // so that it dials again, with a current descriptor
		return errors.New("the relay's descriptor has expired")
	}
	from := n.table.touch(c)
	if !from.Pinned {
		select {
		case n.strangerStreams <- struct{}{}:
			defer func() { <-n.strangerStreams }()
		default:
			return errNoRoom
		}
	}
	var chosen string
	err = c.serveWithTimeout(s, func() (err error) {
		chosen, err = offer(s, protocols...)
		return err
	})
	switch {
	case err != nil:
		return err
	case chosen == rpcProtocol:
		return c.serveWithTimeout(s, func() error { return n.serveRPC(from, s) })
	case chosen == kadProtocol:
		return n.dht.serveKad(c, s)
	}
	return c.serveWithTimeout(s, func() error { return n.serveIdentify(s) })
}

// serveIdentify says which protocols are spoken here. Other libp2p hosts ask before they add a peer
// to their routing tables. This one never asks: a descriptor says more, and is signed.
func (n *node) serveIdentify(s *yamux.Stream) error {
	key, err := crypto.MarshalPublicKey(n.Key.private.GetPublic())
	if err != nil {
		return err
	}
	self, err := contactOf(n.Host.Self())
	if err != nil {
		return err
	}
	reply := &identifypb.Identify{AgentVersion: new("godwit"), PublicKey: key, Protocols: protocols}
	for _, a := range self.libp2p().addrs {
		reply.ListenAddrs = append(reply.ListenAddrs, []byte(a.binary))
	}
	payload, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	return writeFrame(s, payload)
}

func writeFrame(s io.Writer, payload []byte) error {
	_, err := s.Write(protocol.AppendFrame(nil, payload))
	return err
}
