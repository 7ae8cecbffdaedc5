package peer

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/embedding"
)

// node is the Transport on libp2p.
//
// It is put together from go-libp2p's Noise, Yamux, stream negotiation and Kademlia buckets rather
// than from its host. That host dials a peer at any address that anyone ever named for it, whereas
// here it matters who named an address, and every dial goes through the address guard.
type node struct {
	Config
	life   *lifetime
	table  *table
	dialer *dialer
	dht    *dht

	// strangerStreams has a slot for each stream that strangers may have in service.
	strangerStreams chan struct{}
	handshakesMu    sync.Mutex
	handshakes      map[netip.Prefix]int // inbound and unfinished; the zero prefix counts them all
}

// New returns a transport. Nothing starts until Run.
func New(cfg Config) Transport {
	cfg.MaxStrangers = cmp.Or(cfg.MaxStrangers, 512)
	cfg.MaxPerSubnet = cmp.Or(cfg.MaxPerSubnet, 32)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if cfg.Guard == nil {
		cfg.Guard = addrguard.Guard{}
	}
	if cfg.PinsChanged == nil {
		cfg.PinsChanged = func() {}
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	n := &node{
		Config:          cfg,
		life:            &lifetime{started: make(chan struct{})},
		strangerStreams: make(chan struct{}, maxStrangerStreams),
		handshakes:      map[netip.Prefix]int{},
	}
	n.table = newTable(cfg, n.life, n.serve, n.keep)
	n.dialer = &dialer{cfg: cfg, life: n.life, table: n.table, upgrade: n.upgrade}
	n.dht = &dht{cfg: cfg, life: n.life, table: n.table, dialer: n.dialer}
	return n
}

func (n *node) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	n.life.ctx = ctx
	n.table.start()
	n.life.spawn(n.maintain)
	close(n.life.started)

	var err error
	if n.Listener != nil {
		err = n.accept()
	} else {
		<-ctx.Done()
	}
	stop()
	n.life.wait()
	return errors.Join(err, n.table.buckets.Close())
}

func (n *node) Connect(ctx context.Context, r Relay) error { return n.dialer.connect(ctx, r) }
func (n *node) IsConnected(relayID string) bool            { return n.table.connected(relayID) != nil }

func (n *node) Lag(relayID string) time.Duration {
	if c := n.table.connected(relayID); c != nil {
		return c.lag()
	}
	return 0
}

func (n *node) Pin(r Relay)            { n.table.addPin(r) }
func (n *node) Unpin(relayID string)   { n.table.removePin(relayID) }
func (n *node) Pins() []embedding.Peer { return n.table.pins() }
func (n *node) Redial()                { n.table.wakePins() }
func (n *node) Reconnect()             { n.table.retireAll() }

func (n *node) Get(ctx context.Context, key DHTKey, also ...string) ([][]byte, error) {
	return n.dht.get(ctx, key, also...)
}

func (n *node) Put(ctx context.Context, key DHTKey, value []byte) int {
	return n.dht.put(ctx, key, value)
}

func (n *node) GetFrom(ctx context.Context, relayID string, key DHTKey) ([]byte, error) {
	return n.dht.getFrom(ctx, relayID, key)
}

func (n *node) PutTo(ctx context.Context, relayID string, key DHTKey, value []byte) (bool, error) {
	return n.dht.putTo(ctx, relayID, key, value)
}
