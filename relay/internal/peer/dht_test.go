package peer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-yamux/v5"
	"github.com/multiformats/go-multiaddr"
	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/addrguard/fakenet"
	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
)

func keyOf(text string) DHTKey { return sha256.Sum256([]byte(text)) }

func (r *testRelay) finds(text string, also ...string) error {
	values, err := r.Get(r.t.Context(), keyOf(text), also...)
	if len(values) != 1 || string(values[0]) != text {
		return errors.Join(err, fmt.Errorf("%s looked for %q and found %q", r.host, text, values))
	}
	return nil
}

func TestEveryRelayFindsEveryValue(t *testing.T) {
	const size, values = 32, 3
	internet := new(fakenet.Net)
	var relays []*testRelay
	for i := range size {
		r := start(t, public(internet, fmt.Sprint("r", i)))
		if i > 0 { // each knows of one other at first
			r.set(func() { r.joinVia = []Relay{relays[i-1].Self()} })
			must(t, r.dht.refresh())
		}
		relays = append(relays, r)
	}
	for i := range values {
		if acks := relays[i].Put(t.Context(), keyOf(fmt.Sprint(i)), fmt.Append(nil, i)); acks != bucketSize {
			t.Errorf("value %d has %d copies", i, acks)
		}
	}
	findAll := func(relays []*testRelay) {
		var lookups errgroup.Group
		lookups.SetLimit(4)
		for _, r := range relays {
			for i := range values {
				lookups.Go(func() error { return r.finds(fmt.Sprint(i)) })
			}
		}
		must(t, lookups.Wait())
	}
	findAll(relays)
	if got, err := relays[9].Get(t.Context(), keyOf("never put")); len(got) > 0 || err != nil {
		t.Errorf("a missing value gave %q, %v", got, err)
	}
	for _, r := range relays[:size/5] {
		r.stop()
	}
	findAll(relays[size/5:])
}

func TestNoValueOrCouldNotTell(t *testing.T) {
	internet := new(fakenet.Net)
	a, b := start(t, public(internet, "a")), start(t, public(internet, "b"))
	get := func(also ...string) error {
		_, err := a.Get(t.Context(), keyOf("x"), also...)
		return err
	}
	wantError(t, get(), ErrNoPeers)
	a.mustConnect(b)
	must(t, get())
	wantError(t, get("0xunknown"), ErrCannotTell)
	b.stop()
	if err := get(); !errors.Is(err, ErrCannotTell) && !errors.Is(err, ErrNoPeers) {
		t.Errorf("with its only peer gone: %v", err)
	}
}

func TestPrivateRelaysUsePinsAndTheLastHome(t *testing.T) {
	a, pinned, home := start(t), start(t), start(t)
	a.Pin(pinned.Self())
	a.mustConnect(pinned)
	if acks := a.Put(t.Context(), keyOf("one"), []byte("one")); acks != 1 {
		t.Errorf("%d acknowledgements", acks)
	}
	must(t, a.finds("one"))

	home.set(func() { home.values[keyOf("two")] = []byte("two") })
	a.set(func() { a.located[home.id()] = home.link() })
	must(t, a.finds("two", home.id()))
}

func TestTrustedPrivateRelaysHoldCopies(t *testing.T) {
	a, b := pair(t)
	if acks := a.Put(t.Context(), keyOf("one"), []byte("one")); acks != 0 {
		t.Errorf("a private stranger took %d copies", acks)
	}
	must(t, a.Connect(t.Context(), b.link()))
	if acks := a.Put(t.Context(), keyOf("one"), []byte("one")); acks != 1 {
		t.Errorf("%d acknowledgements", acks)
	}
}

func TestSilentPeerLeavesTheTableThoughNoLookupWaitsForIt(t *testing.T) {
	internet, silent, timeOut := new(fakenet.Net), new(atomic.Bool), make(chan struct{})
	ctx, giveUp := context.WithCancel(t.Context())
	a := start(t, public(internet, "a"), configured(func(cfg *Config) {
		guard := cfg.Guard.(addrguard.Guard)
		guard.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if !silent.Load() {
				return internet.Dial(ctx, network, address)
			}
			giveUp()
			<-timeOut
			return nil, os.ErrDeadlineExceeded
		}
		cfg.Guard = guard
	}))
	b := start(t, public(internet, "b"))
	a.mustConnect(b)
	silent.Store(true)
	b.stop()
	wait.Until(t, "the loss", func() bool { return !a.IsConnected(b.id()) })
	if _, err := a.Get(ctx, keyOf("x")); err == nil {
		t.Error("an unanswered lookup passed for proof")
	}
	close(timeOut)
	wait.Until(t, "the peer to leave the routing table", func() bool { return a.table.buckets.Size() == 0 })
}

func TestOnlyAnEchoAcknowledges(t *testing.T) {
	a, b := pair(t)
	for value, want := range map[string]bool{"route": true, "stale": false} {
		if stored, err := a.PutTo(t.Context(), b.id(), keyOf("k"), []byte(value)); stored != want || err != nil {
			t.Errorf("%s: %v, %v", value, stored, err)
		}
	}
	_, err := a.PutTo(t.Context(), b.id(), keyOf("k"), []byte("forged"))
	wantError(t, err, yamux.ErrStreamReset)
	if got, err := a.GetFrom(t.Context(), b.id(), keyOf("k")); string(got) != "route" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestInvalidMessagesResetTheStream(t *testing.T) {
	a, b := pair(t)
	key, other, value := keyOf("k"), keyOf("other"), []byte("v")
	record := appendBytes(appendBytes(nil, recordKey, other[:]), recordValue, value)
	for name, sent := range map[string][]byte{
		"empty key":            message{op: findNode}.encode(),
		"short key":            message{op: getValue, key: key[1:]}.encode(),
		"record in a lookup":   message{op: findNode, key: key[:], value: value}.encode(),
		"record in a get":      message{op: getValue, key: key[:], value: value}.encode(),
		"put without a record": message{op: putValue, key: key[:]}.encode(),
		"record of other key":  appendBytes(message{op: putValue, key: key[:]}.encode(), messageRecord, record),
		"huge record":          message{op: putValue, key: key[:], value: make([]byte, maxValueSize+1)}.encode(),
		"provider message":     message{op: 3, key: key[:]}.encode(),
		"not protobuf":         {0xff},
	} {
		if got, err := raw(a, b, kadProtocol, protocol.AppendFrame(nil, sent)); len(got) > 0 || !errors.Is(err, yamux.ErrStreamReset) {
			t.Errorf("%s: got %x, %v", name, got, err)
		}
	}
}

func TestPrivateAddressesNeverComeFromTheDHT(t *testing.T) {
	internet := new(fakenet.Net)
	internet.Add("inside.example.org", netip.MustParseAddr("10.0.0.1"))
	hub, asker := start(t, public(internet, "hub")), start(t, on(internet))
	laptop := start(t, on(internet))
	disguised := start(t, public(internet, "inside"))
	laptop.mustConnect(hub)
	disguised.mustConnect(hub)
	asker.mustConnect(hub)
	if closest := hub.table.closest([]byte("x"), ""); len(closest) != 1 || closest[0].id != disguised.Key.id {
		t.Errorf("the hub passes on %v", closest)
	}
	_, err := asker.Get(t.Context(), keyOf("x"))
	must(t, err)
	if i := slices.IndexFunc(internet.Dialed(), func(a netip.AddrPort) bool { return int(a.Port()) != hub.port }); i >= 0 {
		t.Errorf("dialled %v", internet.Dialed()[i])
	}

	private, _, _ := splitAddress(multiaddr.StringCast("/ip4/10.0.0.1/tcp/1"))
	m, err := decodeMessage(message{op: findNode, key: []byte("x"), closer: []contact{{laptop.Key.id, []address{private}}}}.encode())
	if err != nil || len(m.closer[0].addrs) > 0 {
		t.Errorf("decoded %v, %v", m.closer, err)
	}
}

func FuzzDecodeMessage(f *testing.F) {
	key := keyOf("k")
	a, _, _ := splitAddress(multiaddr.StringCast("/dns4/a.example.org/tcp/1"))
	f.Add(message{op: getValue, key: key[:], value: []byte("v"), closer: []contact{{randomKey(f).id, []address{a}}}}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		m, err := decodeMessage(b)
		if err != nil {
			return
		}
		if again, err := decodeMessage(m.encode()); err != nil || !bytes.Equal(again.encode(), m.encode()) {
			t.Errorf("%x does not survive encoding: %v", b, err)
		}
	})
}

func TestKeyspaceVectors(t *testing.T) {
	vectors.Run(t, "dht-keyspace-v1.json", vectors.Sections{"resource_key": resourceKeyVector, "keyspace": keyspaceVectors})
}

func resourceKeyVector(t *testing.T, s vectors.Section) {
	var v struct {
		Input struct {
			Account protocol.AccountID `json:"resource_id"`
		} `json:"input"`
		Expected struct {
			Input vectors.Hex `json:"utf8_hex"`
			Key   vectors.Hex `json:"expected_key_hex"`
		} `json:"expected"`
	}
	s.Decode(t, &v)
	network := protocol.Network(s.Network)
	input, err := protocol.Canonical(s.At(t, "/resource_key/input"))
	must(t, err)
	if got := network.Input(input); !bytes.Equal(got, v.Expected.Input) {
		t.Errorf("input %s", got)
	}
	if got := network.RouteKey(v.Input.Account); !bytes.Equal(got[:], v.Expected.Key) {
		t.Errorf("key %x", got)
	}
}

func keyspaceVectors(t *testing.T, s vectors.Section) {
	var v struct {
		Peers []struct {
			Name     string      `json:"id"`
			Text     string      `json:"peer_id"`
			Bytes    vectors.Hex `json:"bytes_hex"`
			Position vectors.Hex `json:"keyspace_hex"`
		} `json:"peers"`
		Cases []struct {
			Key      vectors.Hex `json:"key_hex"`
			Expected struct {
				Position  vectors.Hex `json:"target_position_hex"`
				Request   vectors.Hex `json:"find_node_request_hex"`
				Framed    vectors.Hex `json:"framed_request_hex"`
				ReplyKey  vectors.Hex `json:"response_key_hex"`
				Distances []struct {
					Peer string      `json:"peer"`
					XOR  vectors.Hex `json:"xor_hex"`
				} `json:"distances"`
			} `json:"expected"`
		} `json:"cases"`
	}
	s.Decode(t, &v)
	same := func(what string, got, want []byte) {
		t.Helper()
		if !bytes.Equal(got, want) || len(want) == 0 {
			t.Errorf("%s is %x, want %x", what, got, want)
		}
	}
	ids := map[string]p2p.ID{}
	for _, p := range v.Peers {
		c, err := contactOf(Relay{Endpoints: []string{"/ip4/127.0.0.1/tcp/1/p2p/" + p.Text}})
		must(t, err)
		ids[p.Name] = c.id
		same("peer ID", []byte(c.id), p.Bytes)
		same("peer position", position([]byte(c.id)), p.Position)
	}
	a, b := pair(t)
	for _, c := range v.Cases {
		request := message{op: findNode, key: c.Key}.encode()
		same("position", position(c.Key), c.Expected.Position)
		same("request", request, c.Expected.Request)
		same("frame", protocol.AppendFrame(nil, request), c.Expected.Framed)
		for _, d := range c.Expected.Distances {
			same("distance", distance(position(c.Key), ids[d.Peer]), d.XOR)
		}
		got, err := raw(a, b, kadProtocol, c.Expected.Framed)
		must(t, err)
		frame, err := protocol.ReadFrame(bytes.NewReader(got))
		must(t, err)
		reply, err := decodeMessage(frame)
		must(t, err)
		same("reply key", reply.key, c.Expected.ReplyKey)
	}
	if len(v.Cases) == 0 {
		t.Error("no cases")
	}
}
