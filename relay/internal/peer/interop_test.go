package peer

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	kadpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	recordpb "github.com/libp2p/go-libp2p-record/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	noisepb "github.com/libp2p/go-libp2p/p2p/security/noise/pb"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

// stock is go-libp2p's own host, to which only the descriptor has been added. It stands for a relay
// that someone else wrote.
type stock struct {
	host.Host
	relay Relay
}

func (s *stock) Send(context.Context, net.Conn, p2p.ID) *noisepb.NoiseExtensions {
	extensions := &noisepb.NoiseExtensions{StreamMuxers: []string{yamux.ID}}
	tag := []byte{0x8a, 0x40} // field 1025, of bytes
	// The last of two values counts.
	extensions.ProtoReflect().SetUnknown(slices.Concat(tag, []byte{1, 'x'}, protowire.AppendBytes(tag, s.relay.Descriptor)))
	return extensions
}

func (s *stock) Received(_ context.Context, _ net.Conn, extensions *noisepb.NoiseExtensions) error {
	field, _ := bytes.CutPrefix(extensions.ProtoReflect().GetUnknown(), []byte{0x8a, 0x40})
	descriptor, _ := protowire.ConsumeBytes(field)
	return protocol.Decode(descriptor, new(protocol.Descriptor))
}

// startStock returns a host that answers relay RPC with serve, and to which r can find its way.
func startStock(t *testing.T, r *testRelay, serve func(io.ReadWriter)) *stock {
	s, key, bus := new(stock), randomKey(t), eventbus.NewBus()
	peers, err := pstoremem.NewPeerstore()
	must(t, err)
	must(t, peers.AddPrivKey(key.id, key.private))
	base, err := noise.New(noise.ID, key.private, nil)
	must(t, err)
	security, err := base.WithSessionOptions(noise.EarlyData(s, s))
	must(t, err)
	up, err := upgrader.New([]sec.SecureTransport{security}, []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}, nil, nil, nil)
	must(t, err)
	transport, err := tcp.NewTCPTransport(up, nil, nil, tcp.DisableReuseport())
	must(t, err)
	sw, err := swarm.NewSwarm(key.id, peers, bus)
	must(t, err)
	must(t, sw.AddTransport(transport))
	h, err := basichost.NewHost(sw, &basichost.HostOpts{EventBus: bus})
	must(t, err)
	t.Cleanup(func() { h.Close() })
	must(t, sw.Listen(multiaddr.StringCast("/ip4/127.0.0.1/tcp/0")))
	h.SetStreamHandler(rpcProtocol, func(stream network.Stream) { serve(stream); stream.Close() })
	h.Start()

	endpoints := []string{"https://127.0.0.1/", sw.ListenAddresses()[0].String() + "/p2p/" + key.ID()}
	d, err := protocol.NewDescriptor(protocol.OpenNetwork, neo.GenerateKey(), endpoints, nil, time.Now().Add(time.Hour))
	must(t, err)
	s.Host, s.relay = h, relayOf(d)
	s.relay.Trusted = true
	r.set(func() { r.located[s.relay.ID] = s.relay })
	return s
}

func TestWeCallAStockHost(t *testing.T) {
	r := start(t)
	s := startStock(t, r, func(stream io.ReadWriter) {
		frame, _ := protocol.ReadFrame(stream)
		req, _ := protocol.ParseRequest(frame)
		_, _ = stream.Write(protocol.AppendFrame(nil, protocol.ResultFrame(req.ID, req.Params)))
	})
	must(t, r.echo(s.relay.ID))
	_, err := r.Call(t.Context(), s.relay.ID, Request{Method: "echo", Params: []byte("{}"), Repeatable: true})
	must(t, err)
}

func TestAStockHostCallsUs(t *testing.T) {
	r := start(t)
	s := startStock(t, r, nil)
	info, err := p2p.AddrInfoFromString(r.Self().Endpoints[0])
	must(t, err)
	must(t, s.Connect(t.Context(), *info))
	if known, _ := s.Peerstore().SupportsProtocols(info.ID, kadProtocol, rpcProtocol); len(known) != 2 {
		t.Errorf("Identify announced %v", known)
	}

	stream, err := s.NewStream(t.Context(), info.ID, kadProtocol)
	must(t, err)
	key := keyOf("k")
	record := &recordpb.Record{Key: key[:], Value: []byte("route")}
	for _, step := range []struct{ sent, want *kadpb.Message }{ // all on one stream, as kad-dht does
		{&kadpb.Message{Type: kadpb.Message_GET_VALUE, Key: key[:], ClusterLevelRaw: 1}, &kadpb.Message{Type: kadpb.Message_GET_VALUE, Key: key[:]}},
		{&kadpb.Message{Key: key[:], Record: record}, &kadpb.Message{Key: key[:], Record: record}},
		{&kadpb.Message{Type: kadpb.Message_GET_VALUE, Key: key[:]}, &kadpb.Message{Type: kadpb.Message_GET_VALUE, Key: key[:], Record: record}},
	} {
		payload, err := proto.Marshal(step.sent)
		must(t, err)
		_, err = stream.Write(protocol.AppendFrame(nil, payload))
		must(t, err)
		frame, err := protocol.ReadFrame(stream)
		must(t, err)
		got := new(kadpb.Message)
		if must(t, proto.Unmarshal(frame, got)); !proto.Equal(got, step.want) {
			t.Errorf("got %v, want %v", got, step.want)
		}
	}
}

func TestCloserPeersAreKademlias(t *testing.T) {
	info := p2p.AddrInfo{ID: randomKey(t).id, Addrs: []multiaddr.Multiaddr{multiaddr.StringCast("/ip4/11.0.0.1/tcp/9")}}
	theirs := &kadpb.Message{Type: kadpb.Message_FIND_NODE, Key: []byte("k"), CloserPeers: kadpb.RawPeerInfosToPBPeers([]p2p.AddrInfo{info})}
	payload, err := proto.Marshal(theirs)
	must(t, err)
	m, err := decodeMessage(payload)
	must(t, err)
	ours := new(kadpb.Message)
	if must(t, proto.Unmarshal(m.encode(), ours)); !proto.Equal(ours, theirs) {
		t.Errorf("got %v, want %v", ours, theirs)
	}
}
