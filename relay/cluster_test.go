package relay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
	"github.com/godwit-im/godwit/test/testnet"
)

// balancer is the one address of a relay's processes. It passes each connection
// to the next of them, or to the one that is chosen.
type balancer struct {
	address  string
	backends [3]atomic.Value
	chosen   atomic.Int32 // from 1
}

func (w *world) balancer() *balancer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.check(err)
	w.Cleanup(func() { listener.Close() })
	b := &balancer{address: listener.Addr().String()}
	go func() {
		for turn := 0; ; turn++ {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			if chosen := b.chosen.Load(); chosen > 0 {
				turn = int(chosen - 1)
			}
			go b.pass(front, turn%len(b.backends))
		}
	}()
	return b
}

func (b *balancer) pass(front net.Conn, to int) {
	defer front.Close()
	address, _ := b.backends[to].Load().(string)
	if address == "" {
		return
	}
	back, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer back.Close()
		_, _ = io.Copy(back, front)
	}()
	_, _ = io.Copy(front, back)
}

// firstListener reports the address of the relay's port for clients.
func firstListener(report func(address string)) func(network, address string) (net.Listener, error) {
	var once sync.Once
	return func(network, address string) (net.Listener, error) {
		if !strings.HasPrefix(address, "localhost:") {
			return net.Listen(network, address)
		}
		listener, err := net.Listen(network, "127.0.0.1:0")
		if err == nil {
			once.Do(func() { report(listener.Addr().String()) })
		}
		return listener, err
	}
}

func behind(b string, database string, report func(string)) testnet.Option {
	return func(o *relay.Options) {
		o.Database, o.Advertise, o.Registration = database, []string{b}, "open"
		o.Listen, o.PeerListen, o.Hooks.Listen = "localhost:0", "127.0.0.1:0", firstListener(report)
	}
}

func TestProcessesShareOneRelay(t *testing.T) {
	w := newWorld(t)
	b, database := w.balancer(), pgtest.Shared(t).URL(t)
	start := func(i int) *testnet.Server {
		return w.relay(behind(b.address, database, func(address string) { b.backends[i].Store(address) }))
	}
	leader := start(0)
	b.chosen.Store(1)
	alice, bob := w.user(leader), w.user(w.relay())
	alice.meet(bob)
	follower := start(1)
	same(w, "the second process's link", follower.Link(), leader.Link())

	// A challenge and a token from one process hold at the other.
	second := alice.account.NewDevice(year)
	alice.ok("device.state.publish", alice.account.State(alice.device, second))
	w.socket = false
	first := w.dial(leader)
	proof := second.Proof(first.relayID, first.Origin, first.ok("auth.challenge", alice.id()).Str("nonce"))
	b.chosen.Store(2)
	other := w.dial(follower)
	other.Token = other.ok("auth.device.verify", proof).Str("token")
	first.refused("unauthorized", "auth.device.verify", proof)
	first.Token = other.Token
	first.holds()

	// So do notifications and revocations.
	w.socket = true
	atLeader := alice.conn
	alice.reconnect()
	notes := alice.send(alice, 1)
	same(w, "the head", atLeader.notified("message.timeline.changed").Int("head"), 0)
	alice.ok("device.state.publish", alice.account.State(alice.device))
	wait.Until(w, "the session ends at the first process", first.ended)
	wait.Until(w, "the session ends at the second", other.ended)

	// The follower has the leader deal with other relays, and then takes over.
	carol := w.user(w.relay())
	same(w, "the route", alice.ok("godwit.relay.introduce", object{"card": carol.card()}).Obj("route"), carol.route)
	alice.ok("device.state.resolve", alice.device.Query(carol.account, carol.device.Grant(alice.account)))
	alice.refused("forbidden", "device.state.resolve", carol.id())
	before := alice.send(bob, 2)
	alice.delivered(before...)
	leader.Stop()
	after, back := alice.send(bob, 2), bob.send(alice, 2)
	alice.delivered(after...)
	bob.delivered(back...)
	bob.holds(before, after)
	alice.holds(notes, back)
}

type relayRole struct{ Dir, Database, Balancer string }

func beRelay(argument []byte) error {
	var role relayRole
	if err := json.Unmarshal(argument, &role); err != nil {
		return err
	}
	var address string
	opts := relay.Options{DataDir: role.Dir}
	behind(role.Balancer, role.Database, func(bound string) { address = bound })(&opts)
	r, err := relay.Open(opts)
	if err != nil {
		return err
	}
	fmt.Println(address, r.Link())
	return r.Run(context.Background())
}

type linkText string

func (l linkText) Link() string { return string(l) }

// persist sends one message until it is acknowledged, connecting again as a client does.
func (u *user) persist(message object) error {
	_, err := u.Call("message.send", message)
	for deadline := time.Now().Add(raw.Patience); err != nil && time.Now().Before(deadline); {
		u.Close()
		time.Sleep(50 * time.Millisecond)
		var c *raw.Conn
		if c, err = raw.Dial(u.Origin+"/meshline/v1", relaytls.ClientConfigForID(u.relayID), true); err != nil {
			continue
		}
		u.Conn = c
		if _, err = c.SignIn(u.relayID, u.account, u.device); err == nil {
			_, err = c.Call("message.send", message)
		}
	}
	return err
}

func TestKilledProcessesAndARestartedDatabaseLoseNothing(t *testing.T) {
	w := newWorld(t)
	b, server := w.balancer(), pgtest.Start(t)
	database := server.URL(t)
	var cluster linkText
	var kills [3]func()
	start := func(i int) {
		line, kill := w.spawn("relay", relayRole{t.TempDir(), database, b.address})
		address, link, _ := strings.Cut(line, " ")
		b.backends[i].Store(address)
		cluster, kills[i] = linkText(link), kill
	}
	for i := range kills {
		start(i)
	}
	outside := w.relay()
	near, far := w.user(cluster), w.user(outside)
	flows := []*struct {
		from, to *user
		acked    []string
		count    atomic.Int64
	}{{from: w.user(cluster), to: near}, {from: w.user(cluster), to: far}, {from: w.user(outside), to: w.user(cluster)}}
	var stop atomic.Bool
	var sending sync.WaitGroup
	defer sending.Wait()
	defer stop.Store(true)
	for _, f := range flows {
		f.from.meet(f.to)
		sending.Go(func() {
			for ; !stop.Load(); time.Sleep(200 * time.Millisecond) {
				m := f.from.message(f.to)
				if err := f.from.persist(m); err != nil {
					t.Errorf("a message was never acknowledged: %v", err)
					return
				}
				f.acked = append(f.acked, idOf(m))
				f.count.Add(1)
			}
		})
	}
	flowing := func() {
		sentAbroad := flows[1].count.Load()
		for _, f := range flows {
			want := f.count.Load() + 1
			wait.Until(w, "messages are acknowledged", func() bool { return f.count.Load() >= want })
		}
		for far.notified("message.timeline.changed").Int("head") < sentAbroad {
		}
	}
	for i := range kills {
		flowing()
		b.backends[i].Store("")
		kills[i]()
		flowing()
		start(i)
	}
	server.Restart(t)
	flowing()
	stop.Store(true)
	sending.Wait()
	for _, f := range flows {
		// One more message each replaces a connection that was cut.
		w.check(f.from.persist(f.from.message(f.from)))
		f.from.delivered(f.acked...)
		w.check(f.to.persist(f.to.message(f.from)))
		f.to.holds(f.acked)
	}
}
