package relay_test

import (
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/nep6"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
	"github.com/godwit-im/godwit/test/testnet"
)

// turnedAway expects a newcomer with a token to be refused, at the door and past it.
func (w *world) turnedAway(r place, token, reason string) {
	w.Helper()
	a, d := w.newAccount()
	owner := w.signIn(r, a, nil)
	params := object{}
	if token != "" {
		params["token"] = token
	}
	same(w, "the reason", owner.refused("forbidden", "godwit.account.admit", params).Str("godwit_reason"), reason)
	owner.refused("forbidden", "device.state.publish", a.State(d))
}

func TestRegistration(t *testing.T) {
	w := newWorld(t)
	r := w.relay(testnet.Registration("link"))
	token := protocol.Bytes(w.linkOf(r).Token).String()
	w.turnedAway(r, "", "needs_link")
	w.turnedAway(r, raw.Random(16), "bad_token")
	u := w.user(r)

	invite := func() string {
		return u.ok("godwit.account.invite", object{"expires_at": w.now().Unix() + 60}).Str("token")
	}
	once, late := invite(), invite()
	a, d := w.newAccount()
	newcomer := w.signIn(r, a, nil)
	newcomer.ok("godwit.account.admit", object{"token": once})
	newcomer.ok("godwit.account.admit", object{"token": once})
	newcomer.ok("device.state.publish", a.State(d))
	w.turnedAway(r, once, "bad_token")
	w.pass(2 * time.Minute)
	w.turnedAway(r, late, "bad_token")

	// The last place goes to whoever publishes a route first.
	r.Stop()
	r.Start(testnet.MaxAccounts(2))
	w.user(r)
	w.turnedAway(r, token, "full")
	newcomer = w.signIn(r, a, nil)
	same(w, "the reason", newcomer.refused("forbidden", "account.route.publish", a.Route(newcomer.relayID)).Str("godwit_reason"), "full")
	same(w, "godwit_full", newcomer.ok("relay.info", nil)["godwit_full"], any(true))

	r.Stop()
	r.Start(testnet.MaxAccounts(0), testnet.Registration("closed"))
	w.turnedAway(r, token, "closed")
	same(w, "the token in a closed relay's link", len(w.linkOf(r).Token), 0)
	u.moveTo(r)
}

func TestRetirement(t *testing.T) {
	w := newWorld(t)
	r, next := w.relay(), w.relay(testnet.Registration("link"))
	u := w.user(r)
	for _, bad := range []string{r.Link(), next.Link()[:60], "elsewhere"} {
		if err := relay.Retire(t.Context(), r.Dir(), bad); !errors.Is(err, relay.ErrOptions) {
			t.Errorf("retiring to %q: %v", bad, err)
		}
	}
	w.check(relay.Retire(t.Context(), r.Dir(), "> "+strings.ToUpper(next.Link())+"\r\n"))
	pushed := u.notified("godwit.relay.retiring")
	var notice protocol.Retirement
	w.check(protocol.Decode(raw.Canonical(pushed), &notice))
	w.check(notice.Verify(protocol.OpenNetwork, w.linkOf(r).Key))
	same(w, "the link", notice.To, next.Link())
	same(w, "the notice in relay.info", u.ok("relay.info", nil).Obj("godwit_retirement"), pushed)
	same(w, "the notice shown to anybody", w.dial(r).ok("relay.info", nil)["godwit_retirement"], nil)
	w.turnedAway(r, "", "retiring")
	u.holds(u.send(u, 1))

	r.Stop()
	same(w, "where a stopped relay retires to", r.Status().RetiringTo, next.Link())
	w.check(relay.Unretire(t.Context(), r.Dir()))
	r.Start()
	w.user(r)
}

func TestDataFolder(t *testing.T) {
	w := newWorld(t)
	r := w.relay(testnet.Registration("link"))
	w.user(r)
	want := relay.Status{ID: r.ID(), Endpoint: r.Endpoint(), Link: r.Link(), Running: true, Registration: "link", Accounts: 1, Connections: 1}
	wait.Until(w, "the status is as expected", func() bool { return r.Status() == want })
	if _, err := relay.Open(relay.Options{DataDir: r.Dir()}); !errors.Is(err, relay.ErrRunning) {
		t.Errorf("a second relay on the folder: %v", err)
	}

	r.Stop()
	want.Running, want.Connections = false, 0
	same(w, "the status when stopped", r.Status(), want)
	if _, err := relay.Open(relay.Options{DataDir: r.Dir(), Network: protocol.PublicNetwork}); !errors.Is(err, relay.ErrOptions) {
		t.Errorf("changing the network: %v", err)
	}
	r.Start()
	same(w, "the link after a restart", r.Link(), want.Link)

	empty := t.TempDir()
	if _, err := relay.ReadStatus(t.Context(), empty); !errors.Is(err, relay.ErrNoRelay) {
		t.Errorf("an empty folder: %v", err)
	}
	w.check(os.WriteFile(filepath.Join(empty, "relay.db"), []byte(strings.Repeat("junk", 9000)), 0o600))
	if _, err := relay.Open(relay.Options{DataDir: empty}); !errors.Is(err, relay.ErrFormat) {
		t.Errorf("a damaged store: %v", err)
	}
}

func TestWalletHoldsTheRelayKey(t *testing.T) {
	w := newWorld(t)
	r := w.relay()
	wallet, err := relay.ExportWallet(t.Context(), r.Dir(), "correct horse")
	w.check(err)
	account, err := nep6.Open(wallet, "")
	w.check(err)
	key, err := account.Unlock("correct horse")
	w.check(err)
	same(w, "the relay ID", protocol.RelayIDOf(key.Public()), r.ID())
}

func TestBadOptions(t *testing.T) {
	for _, o := range []relay.Options{
		{Listen: "4200"}, {Listen: "127.0.0.1:70000"}, {PeerListen: "localhost"}, {Registration: "maybe"},
		{Advertise: []string{"0.0.0.0"}}, {Advertise: []string{"http://relay.example.org"}}, {Advertise: []string{"169.254.1.1"}},
		{Advertise: []string{"https://relay.example.org/../chat"}}, {Advertise: []string{"/ip4/192.168.1.2/udp/1"}}, {Advertise: []string{""}},
		{Allow: []string{"0x12"}}, {Peers: []string{"relay.example.org"}}, {Retention: -time.Hour}, {MaxAccounts: -1},
		{Name: strings.Repeat("n", 257)}, {Network: "neo:1"}, {Network: protocol.PublicNetwork}, {NeoRPC: "http://127.0.0.1:1"},
	} {
		o.DataDir = t.TempDir()
		if _, err := relay.Open(o); !errors.Is(err, relay.ErrOptions) {
			t.Errorf("%+v: got %v, want ErrOptions", o, err)
		}
	}
}

func TestAdvertisedAddresses(t *testing.T) {
	w := newWorld(t)
	r := w.relay()
	port := portOf(w, r)
	for given, want := range map[string]string{
		" Relay.Example.ORG ":                    "https://relay.example.org:" + port,
		"relay.example.org:8443":                 "https://relay.example.org:8443",
		"HTTPS://relay.example.org/meshline/v1/": "https://relay.example.org",
		"fd00::1":                                "https://[fd00::1]:" + port,
		"bücher.example.org:443":                 "https://xn--bcher-kva.example.org",
	} {
		r.Stop()
		r.Start(func(o *relay.Options) { o.Advertise, o.Hooks.Guard = []string{given}, w.internet.Guard() })
		same(w, "the endpoint for "+given, r.Endpoint(), want+"/meshline/v1")
	}
}

func portOf(w *world, p place) string {
	u, err := url.Parse(w.linkOf(p).Endpoint)
	w.check(err)
	return u.Port()
}

func TestEmbeddedRelayCopesWithATakenPort(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	first := w.embed(relay.Options{DataDir: dir})
	u := w.user(first)
	ids := u.send(u, 1)
	w.check(first.Close())

	// Whoever has the port, it is taken.
	if squatter, err := net.Listen("tcp", "127.0.0.1:"+portOf(w, first)); err == nil {
		defer squatter.Close()
		if _, err := relay.Open(relay.Options{DataDir: dir}); err == nil || !strings.Contains(err.Error(), portOf(w, first)) {
			t.Errorf("a served relay whose port is taken: %v", err)
		}
	}
	u.home = w.embed(relay.Options{DataDir: dir})
	same(w, "the ID", w.idOf(u.home), w.idOf(first))
	u.reconnect()
	u.holds(ids)
	same(w, "godwit_embedded", u.ok("relay.info", nil)["godwit_embedded"], any(true))
}

func TestNewAddressGivesANewDescriptor(t *testing.T) {
	w := newWorld(t)
	opts := relay.Options{DataDir: t.TempDir()}
	opts.Hooks.Guard = w.internet.Guard()
	laptop := w.embed(opts)
	moveTo := func(ip string) {
		w.check(laptop.SetNetwork(embedding.Network{Guard: opts.Hooks.Guard, Visitors: addrguard.Loopback, Addresses: []string{ip + ":" + portOf(w, laptop)}}))
	}
	moveTo("192.168.1.5")
	alice, bob := w.user(laptop), w.user(w.relay(func(o *relay.Options) { o.Hooks.Guard = w.internet.Guard() }))
	alice.meet(bob)
	firstEndpoint := func(descriptor object) any { return descriptor["endpoints"].([]any)[0] }
	same(w, "the first endpoint", firstEndpoint(alice.ok("relay.descriptor", nil)), any("https://192.168.1.5:"+portOf(w, laptop)+"/meshline/v1"))

	card := alice.card()
	moveTo("192.168.1.6")
	wait.Until(w, "the other relay has the new address", func() bool {
		intro, err := bob.Call("godwit.relay.introduce", object{"card": card})
		return err == nil && strings.Contains(firstEndpoint(intro.Obj("descriptor")).(string), "192.168.1.6")
	})
}
