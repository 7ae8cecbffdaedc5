package peer

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	kbucket "github.com/libp2p/go-libp2p-kbucket"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore"
)

const (
	// maxConns bounds one relay's connections. Two are usual, when both sides dial at once.
	maxConns = 3
	// strangerGrace is how long after its last stream a connected stranger is safe from eviction.
	strangerGrace = time.Minute
)

var errNoRoom = errors.New("too many unknown relays are connected")

// entry is a relay that is pinned or has passed a handshake. The table's lock guards it.
type entry struct {
	relay   Relay // the latest descriptor seen
	contact contact
	proof   []byte // the descriptor of its latest handshake
	pin     *pin
	conns   []*conn // oldest first
	subnet  netip.Prefix
	used    time.Time
}

// best returns the connection to use, or nil: the newest, since an older one may have died unseen.
func (e *entry) best() *conn {
	for _, c := range slices.Backward(e.conns) {
		if !c.session.IsClosed() {
			return c
		}
	}
	return nil
}

// trustedPrivate reports whether this is a relay to rely on that the DHT cannot lead to, such as a
// registry's member on a private network.
func (e *entry) trustedPrivate() bool { return e.relay.Trusted && len(e.contact.public().addrs) == 0 }

// table holds the known relays and their connections, and decides who gets a place. Only its own
// methods take its lock.
type table struct {
	cfg  Config
	life *lifetime
	// serve is run for each connection that is admitted, and keep for each relay while it is pinned.
	serve func(*conn)
	keep  func(ctx context.Context, relayID string, wake <-chan struct{})
	// buckets is Kademlia's routing table, which has its own lock.
	buckets *kbucket.RoutingTable
	// eventsWaiting and refreshWanted are nudges, of capacity 1.
	eventsWaiting, refreshWanted chan struct{}

	mu     sync.Mutex
	active bool // the transport runs
	// generation counts calls of retireAll.
	generation int
	relays     map[string]*entry
	// byPeer holds only bindings that a handshake proved: anyone can sign a descriptor that names
	// someone else's peer ID.
	byPeer map[p2p.ID]*entry
	events []func()
	failed map[string]time.Time // DHT candidates, and until when they are left alone
}

func newTable(cfg Config, life *lifetime, serve func(*conn), keep func(context.Context, string, <-chan struct{})) *table {
	// It has no way to fail, and with no latencies recorded it turns no peer away as slow.
	buckets, _ := kbucket.NewRoutingTable(bucketSize, kbucket.ConvertPeerID(cfg.Key.id), time.Hour, peerstore.NewMetrics(), 0, nil)
	return &table{
		cfg: cfg, life: life, serve: serve, keep: keep, buckets: buckets,
		eventsWaiting: make(chan struct{}, 1), refreshWanted: make(chan struct{}, 1),
		relays: map[string]*entry{}, byPeer: map[p2p.ID]*entry{}, failed: map[string]time.Time{},
	}
}

// start begins to deliver events, and to dial the relays that were pinned early.
func (t *table) start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = true
	for _, e := range t.relays {
		t.startKeeper(e)
	}
	t.life.spawn(t.deliverEvents)
}

func (t *table) currentGeneration() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.generation
}

// find returns a copy of a relay's entry, which is zero if it has none, and its usable connection or nil.
func (t *table) find(relayID string) (entry, *conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.relays[relayID]
	if e == nil {
		return entry{}, nil
	}
	return *e, t.usable(e)
}

// update records a descriptor of a relay that has an entry, and reports whether that is pinned.
func (t *table) update(r Relay, c contact) (pinned bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.relays[r.ID] != nil && t.learn(r, c).pin != nil
}

// remove takes out a connection that has ended.
func (t *table) remove(c *conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.relays[c.relay.ID]; e != nil {
		t.detach(e, c)
	}
}

// connected returns a connection to a relay whose descriptor has not expired, or nil.
func (t *table) connected(relayID string) *conn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.usable(t.relays[relayID])
}

func (t *table) usable(e *entry) *conn {
	if e == nil || !t.cfg.Now().Before(e.relay.ExpiresAt) {
		return nil
	}
	return e.best()
}

func (t *table) wouldAdmit(c *conn) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err := t.place(c)
	return err
}

// place decides whether c may enter the table, and which stranger must leave for it, if any.
func (t *table) place(c *conn) (evict *entry, err error) {
	if other := t.byPeer[c.contact.id]; other != nil && other.relay.ID != c.relay.ID && other.best() != nil {
		return nil, errors.New("its peer ID is in use by another relay")
	}
	if e := t.relays[c.relay.ID]; e != nil {
		if e.contact.id != "" && e.contact.id != c.contact.id && c.relay.ExpiresAt.Before(e.relay.ExpiresAt) {
			return nil, errors.New("a later descriptor of that relay names another peer ID")
		}
		if e.pin != nil || e.subnet == c.subnet {
			return nil, nil
		}
	}
	var strangers, neighbours []*entry
	for id, e := range t.relays {
		if e.pin == nil && id != c.relay.ID {
			strangers = append(strangers, e)
			if c.subnet.IsValid() && e.subnet == c.subnet {
				neighbours = append(neighbours, e)
			}
		}
	}
	switch {
	case len(neighbours) >= t.cfg.MaxPerSubnet:
		strangers = neighbours
	case len(strangers) < t.cfg.MaxStrangers:
		return nil, nil
	}
	evict = slices.MinFunc(strangers, func(a, b *entry) int {
		if idle := len(a.conns) == 0; idle != (len(b.conns) == 0) {
			if idle {
				return -1
			}
			return 1
		}
		return a.used.Compare(b.used)
	})
	// A relay that was dialled by name is needed here and now, so many strangers cannot keep it out.
	if c.dialTarget.relayID == "" && len(evict.conns) > 0 && t.cfg.Now().Sub(evict.used) < strangerGrace {
		return nil, errNoRoom
	}
	return evict, nil
}

// admit puts an authenticated connection in the table and starts to serve it.
func (t *table) admit(c *conn) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	evict, err := t.place(c)
	if err != nil {
		return err
	}
	serving := t.life.spawn(func() { t.serve(c) })
	if !serving {
		return errStopped
	}
	if evict != nil {
		t.drop(evict)
	}
	if other := t.byPeer[c.contact.id]; other != nil && other.relay.ID != c.relay.ID {
		t.drop(other)
	}
	e := t.learn(c.relay, c.contact)
	t.byPeer[c.contact.id] = e
	if e.pin != nil {
		e.pin.err = nil
	}
	if len(e.conns) == maxConns {
		t.hangUp(e.conns[0])
		e.conns = slices.Delete(e.conns, 0, 1)
	}
	for _, older := range e.conns {
		t.life.spawn(older.probe) // a relay that dials again has often lost the connection before
	}
	e.conns, e.proof, e.subnet, e.used = append(e.conns, c), c.relay.Descriptor, c.subnet, t.cfg.Now()
	if c.generation != t.generation {
		t.retire(c) // its handshake may have carried our former descriptor
	}
	t.addToBuckets(e)
	t.post(func() { t.cfg.Host.Connected(c.relay) })
	return nil
}

// learn records a descriptor unless a later one is known, and returns its relay's entry.
func (t *table) learn(r Relay, c contact) *entry {
	e := t.relays[r.ID]
	if e == nil {
		e = &entry{relay: Relay{ID: r.ID}}
		t.relays[r.ID] = e
	}
	if c.id == "" || (e.contact.id != "" && r.ExpiresAt.Before(e.relay.ExpiresAt)) {
		return e
	}
	if c.id != e.contact.id {
		t.unbind(e)
	}
	e.relay, e.contact = r, c
	return e
}

// unbind ends a relay's connections and takes its peer ID out of use.
func (t *table) unbind(e *entry) {
	if t.byPeer[e.contact.id] == e {
		delete(t.byPeer, e.contact.id)
		t.buckets.RemovePeer(e.contact.id)
	}
	for _, c := range slices.Clone(e.conns) {
		t.hangUp(c)
		t.detach(e, c)
	}
}

// drop unbinds a relay, and forgets it unless it is pinned.
func (t *table) drop(e *entry) {
	t.unbind(e)
	if e.pin == nil {
		delete(t.relays, e.relay.ID)
	}
}

// hangUp closes a connection without waiting, as its caller holds the lock.
func (t *table) hangUp(c *conn) { t.life.spawn(func() { c.session.Close() }) }

// detach takes a connection out of its entry, if it is still there.
func (t *table) detach(e *entry, c *conn) {
	i := slices.Index(e.conns, c)
	if i < 0 {
		return
	}
	e.conns = slices.Delete(e.conns, i, i+1)
	if len(e.conns) == 0 {
		t.post(func() { t.cfg.Host.Disconnected(c.relay.ID) })
	}
}

// touch notes that a connection is in use, and returns who is behind it.
func (t *table) touch(c *conn) Caller {
	t.mu.Lock()
	defer t.mu.Unlock()
	from := Caller{ID: c.relay.ID}
	if c.subnet.IsValid() {
		from.Subnet = c.subnet.String()
	}
	if e := t.relays[c.relay.ID]; e != nil {
		e.used, from.Pinned = t.cfg.Now(), e.pin != nil
	}
	return from
}

// retire has a connection closed once it is quiet. Until then it still carries streams. The caller
// holds the lock.
func (t *table) retire(c *conn) {
	if !c.retired.Swap(true) {
		t.life.spawn(func() { c.closeWhenQuiet(t.life) })
	}
}

// retireIdle retires the connections that this side opened to strangers, and that nothing uses.
func (t *table) retireIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.byPeer {
		for _, c := range e.conns {
			if e.pin == nil && !e.trustedPrivate() && c.dialTarget.outbound() && t.cfg.Now().Sub(e.used) > idleAfter {
				t.retire(c)
			}
		}
	}
}

// proofs returns the descriptor of each relay's latest handshake.
func (t *table) proofs() map[*entry][]byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	descriptors := map[*entry][]byte{}
	for _, e := range t.byPeer {
		descriptors[e] = e.proof
	}
	return descriptors
}

// reject drops a relay whose descriptor no longer verifies, unless it has shown another since.
func (t *table) reject(e *entry, descriptor []byte, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.relays[e.relay.ID] == e && bytes.Equal(e.proof, descriptor) {
		t.cfg.Logger.Info("dropping a relay", "relay", e.relay.ID, "error", cause)
		t.drop(e)
	}
}

// post queues a call to the Host, so that events keep the order in which the table changed but run
// outside its lock, which the caller holds.
func (t *table) post(event func()) {
	t.events = append(t.events, event)
	nudge(t.eventsWaiting)
}

func (t *table) deliverEvents() {
	for {
		select {
		case <-t.eventsWaiting:
		case <-t.life.ctx.Done():
			return
		}
		t.mu.Lock()
		events := t.events
		t.events = nil
		t.mu.Unlock()
		for _, event := range events {
			event()
		}
		t.cfg.PinsChanged()
	}
}
