package session

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
)

// scripted is a relay that lets anybody in, and notes what it is asked.
type scripted struct {
	*httptest.Server
	descriptor protocol.Descriptor
	// socketPath is where it takes a WebSocket, whatever its descriptor says.
	socketPath string
	// flights has how many requests it waits for, each time, before it answers them. After those, one.
	flights []int
	dials   atomic.Int64

	mu     sync.Mutex
	asked  []string
	socket *websocket.Conn
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newScripted(t *testing.T, key *neo.Key, socketPath string, flights ...int) *scripted {
	s := &scripted{socketPath: socketPath, flights: flights}
	s.Server = httptest.NewUnstartedServer(s)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{*must(relaytls.Certificate(key, []string{"127.0.0.1"}))}}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// list signs a descriptor with the relay's HTTPS endpoint, and a WebSocket at path unless that is empty.
func (s *scripted) list(key *neo.Key, path string, capabilities ...string) {
	endpoints := []string{s.URL + protocol.BasePath, "/ip4/127.0.0.1/tcp/1/p2p/12D3KooWD3eckifWpRn9wQpMG9R9hX3sD158z7EqHWmweQAJU5SA"}
	if path != "" {
		endpoints = append(endpoints, usualSocket(s.URL)+path)
	}
	s.descriptor = must(protocol.NewDescriptor(protocol.OpenNetwork, key, endpoints, capabilities, time.Now().Add(time.Hour)))
}

func (s *scripted) answer(method string) protocol.Doc {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, method)
	switch now := time.Now().Unix(); method {
	case protocol.RelayDescriptor.Name:
		return s.descriptor.JSON()
	case protocol.RelayInfo.Name:
		return protocol.MustEncode(protocol.Info{RelayID: s.descriptor.RelayID, Name: "Scripted", ServerTime: now, Limits: protocol.Limits{MessageRetention: 1}})
	case protocol.AuthChallenge.Name:
		return protocol.MustEncode(protocol.Challenge{Nonce: "nonce", CreatedAt: now, ExpiresAt: now + 60})
	case protocol.AuthAccountVerify.Name:
		return protocol.MustEncode(protocol.Credentials{Token: "token", Mode: protocol.AccountMode, ExpiresAt: now + 60})
	}
	return protocol.Doc("{}")
}

func (s *scripted) count(method protocol.Method) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.asked), func(name string) bool { return name != method.Name }))
}

func (s *scripted) write(frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.socket.WriteMessage(websocket.TextMessage, frame)
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !websocket.IsWebSocketUpgrade(r) {
		_, _ = w.Write(s.answer(strings.ReplaceAll(strings.TrimPrefix(r.URL.Path, protocol.BasePath+"/"), "/", ".")))
		return
	}
	if r.URL.Path != s.socketPath {
		http.NotFound(w, r)
		return
	}
	ws := must(new(websocket.Upgrader).Upgrade(w, r, nil))
	defer ws.Close()
	s.mu.Lock()
	s.socket = ws
	s.mu.Unlock()
	var held [][]byte
	for flights := s.flights; ; {
		_, frame, err := ws.ReadMessage()
		if err != nil {
			return
		}
		req, _ := protocol.ParseRequest(frame)
		held = append(held, protocol.ResultFrame(req.ID, s.answer(req.Method)))
		if len(flights) > 0 && len(held) < flights[0] {
			continue
		}
		for _, frame := range held {
			s.write(frame)
		}
		held, flights = nil, flights[min(1, len(flights)):]
	}
}

// signIn connects and signs in, with a read of the route to follow.
func (s *scripted) signIn(t *testing.T, known protocol.Descriptor) *Conn {
	t.Helper()
	out := must(way.New(way.Config{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		s.dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	}}))
	t.Cleanup(func() { _ = out.Close() })
	dialer := &Dialer{Network: protocol.OpenNetwork, Now: time.Now, Way: out, Known: func(protocol.RelayID) protocol.Descriptor { return known }}
	key := neo.GenerateKey()
	conn, err := dialer.ConnectAs(t.Context(), dialer.Network.Account(key.Public().ScriptHash()), Target{ID: s.descriptor.RelayID, Endpoint: s.URL + protocol.BasePath})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	conn.SendWithSignIn(NewRequest(protocol.RouteResolve, protocol.None{}))
	if err := conn.SignInAccount(t.Context(), key); err != nil {
		t.Fatal(err)
	}
	return conn
}

func readRoute(t *testing.T, conn *Conn) {
	t.Helper()
	if _, err := conn.Raw(t.Context(), protocol.RouteResolve, protocol.MustEncode(protocol.None{})); err != nil {
		t.Fatal(err)
	}
}

func TestSigningInTakesOneConnectionAndTwoFlights(t *testing.T) {
	key := neo.GenerateKey()
	relay := newScripted(t, key, protocol.BasePath, 3, 2)
	relay.list(key, protocol.BasePath, protocol.CapPipeline)
	conn := relay.signIn(t, protocol.Descriptor{})
	for want := 1; want <= 2; want++ { // an answer is taken once
		readRoute(t, conn)
		if dials, asked := relay.dials.Load(), relay.count(protocol.RouteResolve); dials != 1 || asked != want {
			t.Errorf("read %d: %d connections and %d requests", want, dials, asked)
		}
	}
}

func TestANotificationOutdatesWhatWasReadAhead(t *testing.T) {
	key := neo.GenerateKey()
	relay := newScripted(t, key, protocol.BasePath, 3, 2)
	relay.list(key, protocol.BasePath, protocol.CapPipeline)
	conn := relay.signIn(t, protocol.Descriptor{})
	heard := make(chan struct{})
	conn.On(protocol.NotifyTimeline, func(protocol.Doc) { close(heard) })
	relay.write([]byte(`{"jsonrpc":"2.0","method":"` + protocol.NotifyTimeline + `","params":{}}`))
	<-heard
	readRoute(t, conn)
	if n := relay.count(protocol.RouteResolve); n != 2 {
		t.Errorf("it was asked %d times", n)
	}
}

func TestNothingFollowsASignInUnlessTheRelayKeepsTheOrder(t *testing.T) {
	key := neo.GenerateKey()
	relay := newScripted(t, key, protocol.BasePath)
	relay.list(key, protocol.BasePath)
	conn := relay.signIn(t, protocol.Descriptor{})
	if err := conn.readInfo(t.Context()); err != nil || relay.count(protocol.RouteResolve) != 0 {
		t.Errorf("it was asked %d times, %v", relay.count(protocol.RouteResolve), err)
	}
}

func TestARelayWithoutTheUsualWebSocket(t *testing.T) {
	for name, c := range map[string]struct {
		listed, served    string
		pushes            bool
		dials, dialsKnown int64
	}{
		"none":              {"", "", false, 2, 1},
		"broken by a proxy": {protocol.BasePath, "", false, 2, 2},
		"at another path":   {"/socket", "/socket", true, 3, 1},
		"not listed":        {"", protocol.BasePath, false, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			key := neo.GenerateKey()
			relay := newScripted(t, key, c.served)
			relay.list(key, c.listed)
			first := relay.signIn(t, protocol.Descriptor{})
			dials := relay.dials.Swap(0)
			again := relay.signIn(t, relay.descriptor)
			if first.Pushes() != c.pushes || again.Pushes() != c.pushes || dials != c.dials || relay.dials.Load() != c.dialsKnown {
				t.Errorf("WebSocket: %v after %d connections, then %v after %d", first.Pushes(), dials, again.Pushes(), relay.dials.Load())
			}
		})
	}
}

func TestOnlyAListedAddressIsSignedInAt(t *testing.T) {
	key := neo.GenerateKey()
	unlisted, listed := newScripted(t, key, protocol.BasePath), newScripted(t, key, protocol.BasePath)
	listed.list(key, protocol.BasePath)
	unlisted.descriptor = listed.descriptor
	conn := unlisted.signIn(t, protocol.Descriptor{})
	if unlisted.count(protocol.AuthAccountVerify) != 0 || listed.count(protocol.AuthAccountVerify) != 1 || conn.audience.Origin != listed.URL || !conn.Pushes() {
		t.Errorf("it signed in for %s, not %s", conn.audience.Origin, listed.URL)
	}
}
