package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/addrguard/fakenet"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
)

func TestKeyIsKnownBeforeAnythingStarts(t *testing.T) {
	seed := protocol.Random(SeedSize)
	key, err := NewKey(seed)
	must(t, err)
	again, _ := NewKey(seed)
	for host, want := range map[string]string{"10.0.0.1": "/ip4/10.0.0.1", "::1": "/ip6/::1", "a.example.org": "/dns/a.example.org"} {
		if got := key.Endpoint(host, 7); got != want+"/tcp/7/p2p/"+again.ID() || !strings.HasPrefix(key.ID(), "12D3KooW") {
			t.Errorf("got %s", got)
		}
	}
	if _, err := NewKey(seed[1:]); err == nil {
		t.Error("a short seed was taken")
	}
}

func TestHandshakeRefusals(t *testing.T) {
	for name, spoil := range map[string]func(judge, bad *testRelay){
		"expired":         func(_, bad *testRelay) { bad.sign(-time.Hour, bad.Key.Endpoint(bad.host, bad.port)) },
		"another peer ID": func(_, bad *testRelay) { bad.sign(time.Hour, randomKey(t).Endpoint(bad.host, bad.port)) },
		"denied":          func(judge, bad *testRelay) { judge.verdict[bad.id()] = errors.New("denied") },
		"missing":         func(_, bad *testRelay) { bad.set(func() { bad.self.Descriptor = nil }) },
		"altered": func(_, bad *testRelay) {
			bad.set(func() { bad.self.Descriptor = []byte(strings.Replace(string(bad.self.Descriptor), "/v1", "/v2", 1)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			judge, bad := start(t), start(t)
			honest := bad.link()
			spoil(judge, bad)
			if judge.Connect(t.Context(), honest) == nil || bad.Connect(t.Context(), judge.link()) == nil {
				t.Error("a connection was made")
			}
			if judge.IsConnected(honest.ID) || judge.saw("connected "+honest.ID) {
				t.Error("the relay was admitted")
			}
		})
	}
}

func TestAnotherRelayAtTheAddressIsRefused(t *testing.T) {
	a, b := start(t), start(t)
	impostor := b.link()
	impostor.ID = start(t).id()
	if err := a.Connect(t.Context(), impostor); err == nil || !strings.Contains(err.Error(), "instead of") {
		t.Errorf("got %v", err)
	}
}

func TestWrongPeerAtOneAddressDoesNotHideTheNext(t *testing.T) {
	a, b, squatter := start(t), start(t), start(t)
	b.sign(time.Hour, b.Key.Endpoint(b.host, squatter.port), b.Key.Endpoint(b.host, b.port))
	a.mustConnect(b)
}

func TestOneRelayHasOnePeerID(t *testing.T) {
	judge, old := pair(t)
	renewed := start(t, func(r *testRelay, _ *Config) { r.relayKey = old.relayKey })
	renewed.sign(2*time.Hour, renewed.Key.Endpoint(renewed.host, renewed.port))
	renewed.mustConnect(judge)
	wait.Until(t, "the old peer to be dropped", func() bool { return !old.IsConnected(judge.id()) })
	if old.Connect(t.Context(), judge.link()) == nil {
		t.Error("the earlier descriptor took the relay ID back")
	}
	must(t, judge.echo(old.id()))
	if !renewed.saw("echo from " + judge.id()) {
		t.Error("the call did not reach the new peer")
	}

	twin := start(t, configured(func(cfg *Config) { cfg.Key = renewed.Key }))
	if twin.Connect(t.Context(), judge.link()) == nil {
		t.Error("one peer ID served two relays")
	}
}

func TestNamingAnothersPeerIDDisplacesNobody(t *testing.T) {
	a, b := pair(t)
	thief := start(t)
	thief.sign(2*time.Hour, b.Key.Endpoint(b.host, b.port))
	a.Pin(thief.link())
	wantError(t, a.echo(thief.id()), ErrNotSent)
	a.Unpin(thief.id())
	must(t, a.echo(b.id()))
}

func TestAddressPolicy(t *testing.T) {
	internet := new(fakenet.Net)
	home := start(t)
	refused := func(t *testing.T, err error) {
		t.Helper()
		if _, ok := errors.AsType[*addrguard.RefusedError](err); !ok || len(internet.Dialed()) > 0 {
			t.Errorf("dialled %v: %v", internet.Dialed(), err)
		}
	}
	t.Run("a public relay dials nothing private", func(t *testing.T) {
		refused(t, start(t, public(internet, "a")).Connect(t.Context(), home.link()))
	})
	t.Run("a private address needs a link", func(t *testing.T) {
		refused(t, start(t, on(internet)).Connect(t.Context(), home.Self()))
	})
	t.Run("a name is judged by what it resolves to", func(t *testing.T) {
		internet.Add("inside.example.org", netip.MustParseAddr("169.254.1.1"))
		r := home.link()
		r.Endpoints = []string{home.Key.Endpoint("inside.example.org", home.port)}
		refused(t, start(t, on(internet)).Connect(t.Context(), r))
	})
	t.Run("an embedded relay dials only what is pinned", func(t *testing.T) {
		embedded := start(t, on(internet), configured(func(cfg *Config) { cfg.PinnedOnly = true }))
		embedded.set(func() { embedded.located[home.id()] = home.link() })
		wantError(t, embedded.echo(home.id()), errNotPinned)
		embedded.Pin(Relay{ID: home.id()})
		must(t, embedded.echo(home.id()))
	})
}

func TestPinnedRelayIsRedialledAtItsNewAddress(t *testing.T) {
	a, b := start(t), start(t)
	a.Pin(b.Self())
	wait.Until(t, "the first connection", func() bool { return a.saw("connected " + b.id()) })
	b.stop()
	wait.Until(t, "the loss to be reported", func() bool { return a.saw("disconnected " + b.id()) })
	moved := start(t, as(b))
	a.set(func() { a.located[b.id()] = moved.Self() })
	wait.Until(t, "the redial", func() bool { return moved.IsConnected(a.id()) })
}

func TestReconnectShowsTheNewDescriptor(t *testing.T) {
	laptop, server := start(t, undiallable), start(t)
	laptop.Pin(server.Self())
	must(t, laptop.echo(server.id()))
	first := laptop.table.connected(server.id())
	laptop.sign(2*time.Hour, laptop.Key.Endpoint("10.0.0.9", 1))
	laptop.Reconnect()
	wait.Until(t, "the new descriptor", func() bool { return server.saw("descriptor " + string(laptop.Self().Descriptor)) })
	wait.Until(t, "the old connection to end", first.session.IsClosed)
	must(t, server.echo(laptop.id()))
}

// mutable is a connection whose other end can vanish without a word.
type mutable struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutable) Write(b []byte) (int, error) {
	if c.muted.Load() {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func TestDeadConnectionIsReplacedBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel() // it waits out a ping
	var muted atomic.Pointer[atomic.Bool]
	a := start(t, configured(func(cfg *Config) {
		guard := cfg.Guard.(addrguard.Guard)
		dial := guard.Dial
		guard.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			muted.Store(new(atomic.Bool))
			return mutable{conn, muted.Load()}, err
		}
		cfg.Guard = guard
	}))
	b := start(t)
	a.Pin(b.Self())
	must(t, a.echo(b.id()))
	muted.Load().Store(true)
	pingingConn := 0
	_, err := a.Call(t.Context(), b.id(), Request{Method: "later", BeforeWrite: func() error { pingingConn++; return nil }})
	if err != nil || pingingConn != 1 {
		t.Errorf("pingingConn %d times: %v", pingingConn, err)
	}
}

func TestRecheckDropsOnlyWhatIsRefused(t *testing.T) {
	a, b := pair(t)
	a.set(func() { a.verdict[b.id()] = fmt.Errorf("the registry is down: %w", ErrCannotTell) })
	if a.recheck(); !a.IsConnected(b.id()) {
		t.Error("dropped without a verdict")
	}
	a.set(func() { a.verdict[b.id()] = errors.New("suspended") })
	if a.recheck(); a.IsConnected(b.id()) {
		t.Error("a suspended relay is still connected")
	}
}

// ahead gives a relay a clock that the test can put forward.
func ahead(by *atomic.Int64) option {
	return configured(func(cfg *Config) {
		cfg.Now = func() time.Time { return time.Now().Add(time.Duration(by.Load())) }
	})
}

func TestExpiredDescriptorEndsService(t *testing.T) {
	var skip atomic.Int64
	a, b := start(t, ahead(&skip)), start(t)
	b.mustConnect(a)
	skip.Store(int64(2 * time.Hour))
	wantError(t, a.echo(b.id()), ErrNotSent)
	wantError(t, b.echo(a.id()), ErrNotSent)
}

// from makes every connection that a relay accepts come from the address in source.
type from struct {
	net.Listener
	source *atomic.Value
}

type fromConn struct {
	net.Conn
	remote net.Addr
}

func (c fromConn) RemoteAddr() net.Addr { return c.remote }

func (l from) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	source, _ := l.source.Load().(string)
	return fromConn{conn, &net.TCPAddr{IP: net.ParseIP(source), Port: 1}}, err
}

func TestStrangersAreBounded(t *testing.T) {
	var source atomic.Value
	var skip atomic.Int64
	hub := start(t, ahead(&skip), configured(func(cfg *Config) {
		cfg.Listener, cfg.MaxStrangers, cfg.MaxPerSubnet = from{cfg.Listener, &source}, 3, 2
	}))
	join := func(r *testRelay, ip string, want bool) *testRelay {
		t.Helper()
		source.Store(ip)
		if want {
			r.mustConnect(hub)
		} else if r.Connect(t.Context(), hub.link()) == nil {
			t.Fatalf("a stranger from %s got in", ip)
		}
		return r
	}
	friend, late := start(t, undiallable), start(t, undiallable)
	hub.Pin(Relay{ID: friend.id()})
	hub.Pin(Relay{ID: late.id()})
	join(friend, "11.0.0.1", true)
	oldest := join(start(t), "11.0.0.2", true)
	second := join(start(t), "11.0.0.3", true)
	join(start(t), "11.0.0.4", false) // its /24 is full
	third := join(start(t), "11.0.1.1", true)
	join(start(t), "11.0.2.1", false) // the table is full
	join(late, "11.0.0.5", true)

	hub.mustConnect(start(t)) // one that the relay needs gets in all the same
	skip.Store(int64(2 * strangerGrace))
	join(start(t), "11.0.2.1", true) // and so does anyone, in place of an idle stranger
	for r, want := range map[*testRelay]bool{friend: true, late: true, oldest: false, second: false, third: true} {
		if hub.IsConnected(r.id()) != want {
			t.Errorf("connected to %s: %v", r.id(), !want)
		}
	}
}

func TestRedialDelay(t *testing.T) {
	for away, want := range map[time.Duration]time.Duration{
		0: firstRedial, 4 * time.Second: 2 * time.Second, 10 * time.Minute: 15 * time.Second,
		time.Hour: time.Minute, 1000 * time.Hour: 5 * time.Minute,
	} {
		if got := redialDelay(away); got != want {
			t.Errorf("after %v: %v, want %v", away, got, want)
		}
	}
}
