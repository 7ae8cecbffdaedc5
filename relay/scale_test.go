package relay_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/test/testnet"
)

func unlimited(o *relay.Options) {
	o.Limits = relay.Limits{ConnectionsPerAddress: 1e6, AnonymousRate: 1e6, AccountRate: 1e6}
}

type idlersRole struct {
	Endpoint string
	Count    int
	// RelayID is that of a relay to sign in to, and Root the certificate of a bare server.
	RelayID string
	Root    []byte
}

// beIdlers opens connections and leaves them idle. On a relay each is a device
// of an account of its own.
func beIdlers(argument []byte) error {
	var role idlersRole
	if err := json.Unmarshal(argument, &role); err != nil {
		return err
	}
	config := relaytls.ClientConfigForID(role.RelayID)
	if root, err := x509.ParseCertificate(role.Root); err == nil {
		config = &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AddCert(root)
	}
	var group errgroup.Group
	group.SetLimit(32)
	for range role.Count {
		group.Go(func() error {
			c, err := raw.Dial(role.Endpoint, config, true) // its reader keeps it open
			if err != nil || role.RelayID == "" {
				return err
			}
			owner, err := raw.Dial(role.Endpoint, config, true)
			if err != nil {
				return err
			}
			defer owner.Close()
			a := raw.NewAccount(raw.OpenNetwork)
			d := a.NewDevice(year)
			_, err1 := owner.SignIn(role.RelayID, a, nil)
			_, err2 := owner.Call("device.state.publish", a.State(d))
			_, err3 := owner.Call("account.route.publish", a.Route(role.RelayID))
			_, err4 := c.SignIn(role.RelayID, a, d)
			return errors.Join(err1, err2, err3, err4)
		})
	}
	err := group.Wait()
	if err == nil {
		fmt.Println("ready")
	}
	return err
}

// BenchmarkIdleConnections compares the heap and stacks held for 10,000 idle,
// signed-in connections with those for as many bare gorilla connections over TLS
// with small, pooled buffers. The clients are in another process.
func BenchmarkIdleConnections(b *testing.B) {
	const count = 10_000
	w := newWorld(b)
	inUse := func() float64 {
		var m runtime.MemStats
		for range 3 { // for pools to empty and stacks to shrink
			runtime.GC()
		}
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc+m.StackInuse) / count / 1024
	}
	upgrader := websocket.Upgrader{ReadBufferSize: 1 << 10, WriteBufferPool: &sync.Pool{}}
	var open sync.WaitGroup
	bare := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := upgrader.Upgrade(w, r, nil); err == nil {
			open.Go(func() {
				defer socket.Close()
				_, _, _ = socket.NextReader()
			})
		}
	}))
	defer bare.Close()
	for b.Loop() {
		before := inUse()
		_, kill := w.spawn("idlers", idlersRole{Endpoint: bare.URL, Count: count, Root: bare.Certificate().Raw})
		perBare := inUse() - before
		kill()
		open.Wait()

		r := w.relay(unlimited)
		before = inUse()
		_, kill = w.spawn("idlers", idlersRole{Endpoint: r.Endpoint(), Count: count, RelayID: string(r.ID())})
		wait.Until(w, "only the devices are connected", func() bool { return r.Status().Connections == count })
		perRelay := inUse() - before
		kill()
		r.Stop()
		b.ReportMetric(perBare, "KiB/bare")
		b.ReportMetric(perRelay, "KiB/relay")
		b.ReportMetric(perRelay/perBare, "relay/bare")
	}
}

// crowd is a relay whose 64 users send to each other.
type crowd struct {
	*testnet.Server
	users []*user
	spent time.Duration
}

// round has every user send n messages, signed beforehand, each to another user.
func (c *crowd) round(w *world, n int) {
	var group errgroup.Group
	start := make(chan struct{})
	for i, u := range c.users {
		var messages []object
		for j := range n {
			to := c.users[(i+1+j%(len(c.users)-1))%len(c.users)]
			messages = append(messages, u.message(to).With("envelope", u.device.Envelope(to.account, 200)))
		}
		group.Go(func() (err error) {
			<-start
			for _, m := range messages {
				if _, err = u.Call("message.send", m); err != nil {
					break
				}
			}
			return err
		})
	}
	began := time.Now()
	close(start)
	w.check(group.Wait())
	c.spent += time.Since(began)
}

func (w *world) newCrowd() *crowd {
	c := &crowd{Server: w.relay(unlimited)}
	for range 64 {
		c.users = append(c.users, w.user(c))
	}
	c.round(w, 1)
	c.spent = 0
	return c
}

// crowd fills the store with copies of real messages' records, under new IDs.
func (w *world) crowd(stored int) *crowd {
	c := w.newCrowd()
	c.Stop()
	store, err := relaystore.Open(filepath.Join(c.Dir(), "relay.db"), relaystore.Options{})
	w.check(err)
	var models []relaystore.Item
	for item, err := range relaystore.Items(w.Context(), store) {
		if w.check(err); item.Name == "sent" || item.Name == "received" || item.Kind == relaystore.ItemEntry && item.Name == "timeline" {
			models = append(models, item)
		}
	}
	const perCommit = 50
	for n := len(c.users); n < stored; n += perCommit * len(c.users) {
		w.check(store.Update(w.Context(), nil, func(tx relaystore.Tx) (err error) {
			for i := 0; i < perCommit*len(models) && err == nil; i++ {
				if m := models[i/perCommit]; m.Kind == relaystore.ItemEntry {
					_, err = tx.Append(relaystore.Log{Kind: m.Name, ID: string(m.Key)}, relaystore.Entry{Expires: m.Time, Value: m.Value})
				} else {
					from, _, _ := strings.Cut(string(m.Key), "/")
					err = tx.Put(m.Name, relaystore.Record{Key: from + "/msg_" + raw.Random(16), Value: m.Value, Expires: m.Time})
				}
			}
			return err
		}))
	}
	w.check(store.Close())
	c.Start()
	for _, u := range c.users {
		u.reconnect()
	}
	c.round(w, 5)
	c.spent = 0
	return c
}

// race has two crowds send turn by turn, and reports the messages a second that each gets acknowledged.
func race(b *testing.B, w *world, names [2]string, crowds ...*crowd) {
	const each = 20
	for b.Loop() {
		for _, c := range crowds {
			c.round(w, each)
		}
	}
	for i, c := range crowds {
		b.ReportMetric(float64(b.N*each*len(c.users))/c.spent.Seconds(), "msg/s@"+names[i])
	}
	b.ReportMetric(crowds[0].spent.Seconds()/crowds[1].spent.Seconds(), names[1]+"/"+names[0])
}

// BenchmarkBackEnds compares one process on PostgreSQL, on the same machine, with one on bbolt.
func BenchmarkBackEnds(b *testing.B) {
	w := newWorld(b)
	bolt := w.newCrowd()
	w.postgres = true
	race(b, w, [2]string{"bbolt", "PostgreSQL"}, bolt, w.newCrowd())
}

// BenchmarkStoredMessages compares a relay that holds 1,000,000 messages with one that holds
// 100,000. It needs about 6 GB of disk.
func BenchmarkStoredMessages(b *testing.B) {
	w := newWorld(b)
	small, large := w.crowd(100_000), w.crowd(1_000_000)
	file, err := os.Stat(filepath.Join(large.Dir(), "relay.db"))
	w.check(err)
	race(b, w, [2]string{"100k", "1M"}, small, large)
	b.ReportMetric(float64(file.Size())/1e6/1024, "KiB/message")
}
