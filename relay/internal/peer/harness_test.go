package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/addrguard/fakenet"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
)

// testRelay is a Host with real descriptors, and its running transport.
type testRelay struct {
	*node
	t        testing.TB
	relayKey *neo.Key
	host     string
	port     int
	stop     func()

	state   sync.Mutex
	self    Relay
	values  map[DHTKey][]byte
	log     []string
	quiet   bool             // keeps no log
	verdict map[string]error // on other relays' descriptors
	located map[string]Relay
	joinVia []Relay
	serving func(method string) (jsontext.Value, error)
}

type option func(*testRelay, *Config)

func public(n *fakenet.Net, name string) option {
	return func(r *testRelay, cfg *Config) {
		r.host = name + ".example.org"
		if _, err := n.LookupNetIP(context.Background(), "ip", r.host); err != nil {
			n.AddPublic(r.host)
		}
		cfg.Guard = n.Guard()
	}
}

func on(n *fakenet.Net) option { return func(_ *testRelay, cfg *Config) { cfg.Guard = n.Guard() } }

func configured(change func(*Config)) option { return func(_ *testRelay, cfg *Config) { change(cfg) } }

// undiallable advertises a port on which nothing is served.
func undiallable(r *testRelay, cfg *Config) {
	cfg.Listener.Close()
	cfg.Listener, r.port = nil, 0
}

// as gives a relay the keys of another, as after a restart.
func as(old *testRelay) option {
	return func(r *testRelay, cfg *Config) { r.relayKey, cfg.Key = old.relayKey, old.Key }
}

func randomKey(t testing.TB) Key {
	key, err := NewKey(protocol.Random(SeedSize))
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func start(t testing.TB, options ...option) *testRelay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &testRelay{
		t: t, relayKey: neo.GenerateKey(), host: "127.0.0.1", port: listener.Addr().(*net.TCPAddr).Port,
		values: map[DHTKey][]byte{}, verdict: map[string]error{}, located: map[string]Relay{},
	}
	cfg := Config{Key: randomKey(t), Host: r, Listener: listener, Guard: new(fakenet.Net).Guard()}
	for _, apply := range options {
		apply(r, &cfg)
	}
	r.node = New(cfg).(*node)
	r.sign(time.Hour, cfg.Key.Endpoint(r.host, r.port))

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(r.stop)
	must(t, r.life.running(ctx))
	return r
}

func (r *testRelay) sign(life time.Duration, endpoints ...string) {
	d, err := protocol.NewDescriptor(protocol.OpenNetwork, r.relayKey,
		append(endpoints, "https://"+r.host+protocol.BasePath), nil, time.Now().Add(life))
	if err != nil {
		r.t.Fatal(err)
	}
	r.set(func() { r.self = relayOf(d) })
}

func relayOf(d protocol.Descriptor) Relay {
	return Relay{ID: string(d.RelayID), Descriptor: d.JSON(), Endpoints: d.Endpoints, ExpiresAt: time.Unix(d.ExpiresAt, 0)}
}

func (r *testRelay) set(change func()) {
	r.state.Lock()
	defer r.state.Unlock()
	change()
}

func (r *testRelay) id() string { return r.Self().ID }

// link returns the relay as a link names it.
func (r *testRelay) link() Relay {
	self := r.Self()
	self.Trusted = true
	return self
}

func (r *testRelay) note(format string, args ...any) {
	r.set(func() {
		if !r.quiet {
			r.log = append(r.log, fmt.Sprintf(format, args...))
		}
	})
}

func (r *testRelay) saw(line string) (seen bool) {
	r.set(func() { seen = slices.Contains(r.log, line) })
	return seen
}

func (r *testRelay) Self() (self Relay) {
	r.set(func() { self = r.self })
	return self
}

func (r *testRelay) Verify(_ context.Context, descriptor []byte) (Relay, error) {
	var d protocol.Descriptor
	err := protocol.Decode(descriptor, &d)
	if err == nil {
		err = d.Verify(protocol.OpenNetwork, r.Now())
	}
	if err == nil {
		r.set(func() { err = r.verdict[string(d.RelayID)] })
	}
	return relayOf(d), err
}

func (r *testRelay) Locate(_ context.Context, relayID string) (found Relay, err error) {
	if r.set(func() { found = r.located[relayID] }); found.ID == "" {
		err = protocol.Errorf(protocol.NotFound, "no such relay")
	}
	return found, err
}

func (r *testRelay) Bootstrap(context.Context) (via []Relay, _ error) {
	r.set(func() { via = r.joinVia })
	return via, nil
}

func (r *testRelay) Connected(other Relay) {
	r.note("connected %s", other.ID)
	r.note("descriptor %s", other.Descriptor)
}

func (r *testRelay) Disconnected(relayID string) { r.note("disconnected %s", relayID) }

func (r *testRelay) Serve(_ context.Context, from Caller, method string, params jsontext.Value) (jsontext.Value, error) {
	r.note("%s from %s", method, from.ID)
	var serving func(string) (jsontext.Value, error)
	if r.set(func() { serving = r.serving }); serving != nil {
		return serving(method)
	}
	return params, nil
}

func (r *testRelay) Notified(_ context.Context, from Caller, method string, params jsontext.Value) {
	r.note("notified %s %s by %s", method, params, from.ID)
}

func (r *testRelay) GetValue(_ context.Context, _ Caller, key DHTKey) (value []byte, _ error) {
	r.set(func() { value = r.values[key] })
	return value, nil
}

func (r *testRelay) PutValue(_ context.Context, _ Caller, key DHTKey, value []byte) (bool, error) {
	switch string(value) {
	case "stale":
		return false, nil
	case "forged":
		return false, errors.New("bad signature")
	}
	r.set(func() { r.values[key] = value })
	return true, nil
}

func (r *testRelay) mustConnect(to *testRelay) {
	r.t.Helper()
	if err := r.Connect(r.t.Context(), to.link()); err != nil {
		r.t.Fatal(err)
	}
	wait.Until(r.t, "both ends to be connected", func() bool { return to.IsConnected(r.id()) })
}

func (r *testRelay) echo(to string) error {
	got, err := r.Call(r.t.Context(), to, Request{Method: "echo", Params: jsontext.Value(`{"a":1}`)})
	if err == nil && string(got) != `{"a":1}` {
		return fmt.Errorf("the echo is %s", got)
	}
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}
