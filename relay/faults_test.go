package relay_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/peer"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

// wire sits between a relay and its real transport, to count and lose deliveries.
type wire struct {
	peer.Transport
	// deliveries counts the calls that deliver messages, and written those that went out.
	deliveries, written atomic.Int64
	// loseAnswers and loseRequests name the relay towards which that happens.
	loseAnswers, loseRequests atomic.Value
	// noStream makes every delivery fail before it is written.
	noStream atomic.Bool
}

func (f *wire) install(o *relay.Options) {
	o.Hooks.Transport = func(cfg peer.Config) peer.Transport {
		f.Transport = peer.New(cfg)
		return f
	}
}

func delivers(req peer.Request) bool {
	return req.Method == "message.deliver" || req.Method == "godwit.lane.deliver"
}

func (f *wire) Call(ctx context.Context, relayID string, req peer.Request) (jsontext.Value, error) {
	if !delivers(req) {
		return f.Transport.Call(ctx, relayID, req)
	}
	defer f.deliveries.Add(1)
	if f.noStream.Load() {
		return nil, peer.ErrNotSent
	}
	if f.loseRequests.Load() == relayID {
		defer f.written.Add(1)
		return nil, protocol.First(req.BeforeWrite(), peer.ErrOutcomeUnknown)
	}
	answer, err := f.Transport.Call(ctx, relayID, req)
	if err == nil {
		f.written.Add(1)
		if f.loseAnswers.Load() == relayID {
			return nil, peer.ErrOutcomeUnknown
		}
	}
	return answer, err
}

// impostor is a relay that a test plays by hand, on the real transport. It
// believes everything, and says whatever it is told to.
type impostor struct {
	peer.Transport
	w          *world
	key        *raw.Account
	descriptor object

	mu     sync.Mutex
	answer func(method string) (object, error)
	value  []byte
}

// impostor starts one. spoil, if given, changes its signed descriptor.
func (w *world) impostor(spoil func(key *raw.Account, descriptor object) object) *impostor {
	peerKey, err := peer.NewKey(protocol.Random(peer.SeedSize))
	w.check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.check(err)
	port := listener.Addr().(*net.TCPAddr).Port
	m := &impostor{w: w, key: raw.NewAccount(w.network)}
	m.descriptor = m.key.Sign(object{
		"$type": "meshline.relay.descriptor", "relay_id": m.key.RelayID, "public_key": m.key.PublicKey, "expires_at": w.now().Unix() + 86400,
		"endpoints": []string{fmt.Sprintf("https://127.0.0.1:%d", port), peerKey.Endpoint("127.0.0.1", port)},
	}, "relay_signature")
	if spoil != nil {
		m.descriptor = spoil(m.key, m.descriptor)
	}
	m.Transport = peer.New(peer.Config{Key: peerKey, Host: impostorHost{m}, Listener: listener})
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(ctx) })
	w.Cleanup(func() {
		stop()
		running.Wait()
	})
	return m
}

func relayOf(descriptor []byte) (peer.Relay, error) {
	var d protocol.DescriptorBody
	err := protocol.Decode(descriptor, &d)
	return peer.Relay{ID: string(d.RelayID), Descriptor: descriptor, Endpoints: d.Endpoints, ExpiresAt: time.Now().Add(time.Hour), Trusted: true}, err
}

func (m *impostor) connect(p place) error {
	r, err := relayOf(raw.Canonical(m.w.dial(p).ok("relay.descriptor", nil)))
	m.w.check(err)
	return m.Connect(m.w.Context(), r)
}

// route countersigns a draft by which the account names the impostor as its home.
func (m *impostor) route(a *raw.Account, fields ...any) object {
	return m.key.Sign(a.Route(m.key.RelayID, append(fields, "godwit_relay", object{"public_key": m.key.PublicKey})...), "relay_signature")
}

// put offers a route under an account's key, and reports whether it was stored.
func (m *impostor) put(p place, a *raw.Account, route object) bool {
	key := protocol.Network(m.w.network).RouteKey(protocol.AccountID(a.ID))
	stored, _ := m.PutTo(m.w.Context(), m.w.idOf(p), key, raw.Canonical(route))
	return stored
}

// call returns the answer to a relay RPC, or else its code.
func (m *impostor) call(p place, method string, params object) string {
	answer, err := m.Call(m.w.Context(), m.w.idOf(p), peer.Request{Method: method, Params: raw.Canonical(params)})
	if err != nil {
		return string(protocol.CodeOf(err))
	}
	return string(answer)
}

func (m *impostor) answers(fn func(method string) (object, error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = fn
}

func (m *impostor) holds(route object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.value = raw.Canonical(route)
}

// resident returns a user who lives on the impostor, as far as p knows.
func (m *impostor) resident(p place) *user {
	u := &user{}
	u.account, u.device = m.w.newAccount()
	u.route = m.route(u.account)
	m.w.check(m.connect(p))
	same(m.w, "a valid route was stored", m.put(p, u.account, u.route), true)
	return u
}

type impostorHost struct{ m *impostor }

func (h impostorHost) Self() peer.Relay {
	r, _ := relayOf(raw.Canonical(h.m.descriptor))
	return r
}
func (impostorHost) Verify(_ context.Context, d []byte) (peer.Relay, error) { return relayOf(d) }
func (impostorHost) Locate(context.Context, string) (peer.Relay, error) {
	return peer.Relay{}, peer.ErrCannotTell
}
func (impostorHost) Bootstrap(context.Context) ([]peer.Relay, error)               { return nil, nil }
func (impostorHost) Connected(peer.Relay)                                          {}
func (impostorHost) Disconnected(string)                                           {}
func (impostorHost) Notified(context.Context, peer.Caller, string, jsontext.Value) {}

func (h impostorHost) Serve(_ context.Context, _ peer.Caller, method string, _ jsontext.Value) (jsontext.Value, error) {
	h.m.mu.Lock()
	defer h.m.mu.Unlock()
	answer, err := h.m.answer(method)
	return raw.Canonical(answer), err
}

func (h impostorHost) GetValue(context.Context, peer.Caller, peer.DHTKey) ([]byte, error) {
	h.m.mu.Lock()
	defer h.m.mu.Unlock()
	return h.m.value, nil
}

func (impostorHost) PutValue(context.Context, peer.Caller, peer.DHTKey, []byte) (bool, error) {
	return true, nil
}
