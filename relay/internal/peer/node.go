package peer

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	kbucket "github.com/libp2p/go-libp2p-kbucket"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore"
	"golang.org/x/sync/singleflight"

	"github.com/godwit-im/godwit/internal/addrguard"
)

var errStopped = errors.New("the relay is stopping")

// node is the Transport on libp2p.
//
// It is put together from go-libp2p's Noise, Yamux, stream negotiation and Kademlia buckets rather
// than from its host. That host dials a peer at any address that anyone ever named for it, whereas
// here it matters who named an address, and every dial goes through the address guard.
type node struct {
	Config
	// ctx ends when Run does. started is closed once it is set.
	ctx     context.Context
	started chan struct{}
	tasks   sync.WaitGroup
	dials   singleflight.Group
	buckets *kbucket.RoutingTable
	// eventsWaiting and refreshWanted are nudges, of capacity 1.
	eventsWaiting, refreshWanted chan struct{}
	// strangerStreams has a slot for each stream that strangers may have in service.
	strangerStreams chan struct{}

	mu      sync.Mutex
	stopped bool
	// era counts calls of Reconnect.
	era    int
	relays map[string]*entry
	// byPeer holds only bindings that a handshake proved: anyone can sign a descriptor that names
	// someone else's peer ID.
	byPeer     map[p2p.ID]*entry
	events     []func()
	handshakes map[netip.Prefix]int // inbound and unfinished; the zero prefix counts them all
	failed     map[string]time.Time // DHT candidates, and until when they are left alone
	class      struct {
		descriptor string
		value      addrguard.Class
	}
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
	// It has no way to fail, and with no latencies recorded it turns no peer away as slow.
	buckets, _ := kbucket.NewRoutingTable(bucketSize, kbucket.ConvertPeerID(cfg.Key.id), time.Hour, peerstore.NewMetrics(), 0, nil)
	return &node{
		Config:          cfg,
		started:         make(chan struct{}),
		buckets:         buckets,
		eventsWaiting:   make(chan struct{}, 1),
		refreshWanted:   make(chan struct{}, 1),
		strangerStreams: make(chan struct{}, maxStrangerStreams),
		relays:          map[string]*entry{},
		byPeer:          map[p2p.ID]*entry{},
		handshakes:      map[netip.Prefix]int{},
		failed:          map[string]time.Time{},
	}
}

func (n *node) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	n.mu.Lock()
	n.ctx = ctx
	for _, e := range n.relays {
		n.startKeeper(e)
	}
	n.goLocked(n.deliverEvents)
	n.goLocked(n.maintain)
	close(n.started)
	n.mu.Unlock()

	var err error
	if n.Listener != nil {
		err = n.accept()
	} else {
		<-ctx.Done()
	}
	stop()
	n.mu.Lock()
	n.stopped = true
	n.mu.Unlock()
	n.tasks.Wait()
	return errors.Join(err, n.buckets.Close())
}

// goLocked runs a task that Run waits for, unless Run is ending.
func (n *node) goLocked(task func()) bool {
	if !n.stopped {
		n.tasks.Go(task)
	}
	return !n.stopped
}

func (n *node) goTask(task func()) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.goLocked(task)
}

// running waits for Run to start.
func (n *node) running(ctx context.Context) error {
	select {
	case <-n.started:
		if n.ctx.Err() != nil {
			return errStopped
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// sleep waits for d or for a nudge, and reports whether the node is still running.
func (n *node) sleep(d time.Duration, nudged <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-nudged:
	case <-n.ctx.Done():
	}
	return n.ctx.Err() == nil
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// post queues a call to the Host, so that events keep the order in which the table changed but run
// outside its lock, which the caller holds.
func (n *node) post(event func()) {
	n.events = append(n.events, event)
	nudge(n.eventsWaiting)
}

func (n *node) deliverEvents() {
	for {
		select {
		case <-n.eventsWaiting:
		case <-n.ctx.Done():
			return
		}
		n.mu.Lock()
		events := n.events
		n.events = nil
		n.mu.Unlock()
		for _, event := range events {
			event()
		}
		n.PinsChanged()
	}
}
