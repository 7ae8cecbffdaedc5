package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	noisepb "github.com/libp2p/go-libp2p/p2p/security/noise/pb"
	"github.com/libp2p/go-yamux/v5"
	"github.com/multiformats/go-multistream"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	yamuxProtocol    = "/yamux/1.0.0"
	descriptorField  = 1025 // of NoiseExtensions
	handshakeTimeout = 15 * time.Second
	// maxDescriptorSize leaves room for the keys and signature in a Noise message.
	maxDescriptorSize = math.MaxUint16 - 512
)

// dialTarget says whom a dial must reach. The zero value stands for an inbound connection.
type dialTarget struct {
	peerID p2p.ID
	// relayID is empty for a DHT candidate, which may turn out to be any relay.
	relayID string
}

func (g dialTarget) outbound() bool { return g.peerID != "" }

// upgrade secures, authenticates and multiplexes a TCP connection, and puts it in the table. It
// closes raw if it fails.
func (n *node) upgrade(raw net.Conn, g dialTarget) (_ *conn, err error) {
	ctx, cancel := context.WithTimeout(n.life.ctx, handshakeTimeout)
	defer cancel()
	abort := context.AfterFunc(ctx, func() { raw.Close() })
	defer func() {
		abort()
		if err != nil {
			raw.Close()
		}
	}()

	c, opened := newConn(g, n.table.currentGeneration(), subnetOf(raw.RemoteAddr())), time.Now()
	secured, descriptor, err := secure(ctx, c.watch(raw), n.Key, n.Host.Self().Descriptor, g.peerID)
	if err != nil {
		return nil, fmt.Errorf("handshake: %w", err)
	}
	c.relay, err = n.Host.Verify(ctx, descriptor)
	if err != nil {
		return nil, fmt.Errorf("the other relay's descriptor: %w", err)
	}
	c.relay.Descriptor = descriptor
	c.contact, err = contactOf(c.relay)
	if err != nil {
		return nil, err
	}
	switch {
	case c.contact.id != secured.RemotePeer():
		return nil, errors.New("the other relay's descriptor names another peer ID than its handshake")
	case g.relayID != "" && c.relay.ID != g.relayID:
		return nil, fmt.Errorf("reached relay %s instead of %s", c.relay.ID, g.relayID)
	case c.relay.ID == n.Host.Self().ID:
		return nil, errors.New("reached this very relay")
	}
	// Refusing before Yamux makes the other side's dial fail, rather than succeed and then drop.
	if err := n.table.wouldAdmit(c); err != nil {
		return nil, err
	}
	c.session, err = multiplex(secured, g.outbound())
	if err != nil {
		return nil, fmt.Errorf("the other relay turned the connection down: %w", err)
	}
	c.roundTrip.Store(int64(time.Since(opened) / 2)) // which is how many the handshake takes
	if err := n.table.admit(c); err != nil {
		c.session.Close()
		return nil, err
	}
	return c, nil
}

// secure runs Noise, as the initiator if remote is given, and returns the other side's descriptor.
func secure(ctx context.Context, raw net.Conn, key Key, descriptor []byte, remote p2p.ID) (sec.SecureConn, []byte, error) {
	if len(descriptor) > maxDescriptorSize {
		return nil, nil, errors.New("this relay's descriptor does not fit a Noise message")
	}
	if remote != "" {
		raw = propose(raw, noise.ID)
	} else if _, err := offer(raw, noise.ID); err != nil {
		return nil, nil, err
	}
	base, err := noise.New(noise.ID, key.private, nil)
	if err != nil {
		return nil, nil, err
	}
	exchange := &descriptorExchange{ours: descriptor}
	session, err := base.WithSessionOptions(noise.EarlyData(exchange, exchange))
	if err != nil {
		return nil, nil, err
	}
	run := session.SecureInbound
	if remote != "" {
		run = session.SecureOutbound
	}
	secured, err := run(ctx, raw, remote)
	return secured, exchange.theirs, err
}

// descriptorExchange carries descriptors in one handshake. go-libp2p does not know their field, but
// keeps unknown ones.
type descriptorExchange struct{ ours, theirs []byte }

func (x *descriptorExchange) Send(context.Context, net.Conn, p2p.ID) *noisepb.NoiseExtensions {
	extensions := new(noisepb.NoiseExtensions)
	extensions.ProtoReflect().SetUnknown(appendBytes(nil, descriptorField, x.ours))
	return extensions
}

func (x *descriptorExchange) Received(_ context.Context, _ net.Conn, extensions *noisepb.NoiseExtensions) error {
	err := eachField(extensions.ProtoReflect().GetUnknown(), func(f field) error {
		if f.number != descriptorField {
			return nil
		}
		x.theirs = f.bytes
		return f.expect(protowire.BytesType)
	})
	if err == nil && len(x.theirs) == 0 {
		err = errors.New("the peer sent no relay descriptor")
	}
	return err
}

func multiplex(secured net.Conn, outbound bool) (*yamux.Session, error) {
	if err := negotiate(secured, yamuxProtocol, outbound); err != nil {
		return nil, err
	}
	config := yamux.DefaultConfig()
	secured = paced(secured, config)
	config.LogOutput = io.Discard
	config.ReadBufSize = 0 // Noise buffers
	config.MaxIncomingStreams = 4 * maxOpenStreams
	config.MaxStreamWindowSize = 1 << 20
	config.MeasureRTTInterval = time.Hour
	if outbound {
		return yamux.Client(secured, config, nil)
	}
	return yamux.Server(secured, config, nil)
}

// negotiate settles the one protocol that may come next.
func negotiate(rw io.ReadWriteCloser, protocol string, outbound bool) error {
	if outbound {
		return multistream.SelectProtoOrFail(protocol, rw)
	}
	_, err := offer(rw, protocol)
	return err
}

// propose is negotiate without its round trip: the protocol's name goes out with the first write, and
// the first read fails if the other side has turned it down.
func propose(c net.Conn, protocol string) net.Conn {
	return proposed{c, multistream.NewMSSelect(c, protocol)}
}

type proposed struct {
	net.Conn
	lazy io.ReadWriter
}

func (p proposed) Read(b []byte) (int, error)  { return p.lazy.Read(b) }
func (p proposed) Write(b []byte) (int, error) { return p.lazy.Write(b) }

// offer lets the other side choose one of the protocols.
func offer(rw io.ReadWriteCloser, protocols ...string) (string, error) {
	mux := multistream.NewMultistreamMuxer[string]()
	for _, protocol := range protocols {
		mux.AddHandler(protocol, nil)
	}
	chosen, _, err := mux.Negotiate(rw)
	return chosen, err
}
