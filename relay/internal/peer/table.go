package peer

import (
	"errors"
	"net/netip"
	"slices"
	"time"
)

const (
	// maxConns bounds one relay's connections. Two are usual, when both sides dial at once.
	maxConns = 3
	// strangerGrace is how long after its last stream a connected stranger is safe from eviction.
	strangerGrace = time.Minute
)

var errNoRoom = errors.New("too many unknown relays are connected")

// entry is a relay that is pinned or has passed a handshake. The node's lock guards it.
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

func (n *node) IsConnected(relayID string) bool { return n.connected(relayID) != nil }

// connected returns a connection to a relay whose descriptor has not expired, or nil.
func (n *node) connected(relayID string) *conn {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.usable(n.relays[relayID])
}

func (n *node) usable(e *entry) *conn {
	if e == nil || !n.Now().Before(e.relay.ExpiresAt) {
		return nil
	}
	return e.best()
}

func (n *node) wouldAdmit(c *conn) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, err := n.place(c)
	return err
}

// place decides whether c may enter the table, and which stranger must leave for it, if any.
func (n *node) place(c *conn) (evict *entry, err error) {
	if other := n.byPeer[c.contact.id]; other != nil && other.relay.ID != c.relay.ID && other.best() != nil {
		return nil, errors.New("its peer ID is in use by another relay")
	}
	if e := n.relays[c.relay.ID]; e != nil {
		if e.contact.id != "" && e.contact.id != c.contact.id && c.relay.ExpiresAt.Before(e.relay.ExpiresAt) {
			return nil, errors.New("a later descriptor of that relay names another peer ID")
		}
		if e.pin != nil || e.subnet == c.subnet {
			return nil, nil
		}
	}
	var strangers, neighbours []*entry
	for id, e := range n.relays {
		if e.pin == nil && id != c.relay.ID {
			strangers = append(strangers, e)
			if c.subnet.IsValid() && e.subnet == c.subnet {
				neighbours = append(neighbours, e)
			}
		}
	}
	switch {
	case len(neighbours) >= n.MaxPerSubnet:
		strangers = neighbours
	case len(strangers) < n.MaxStrangers:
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
	// A relay that was dialled by name is needed here and now, so a crowd cannot keep it out.
	if c.goal.relayID == "" && len(evict.conns) > 0 && n.Now().Sub(evict.used) < strangerGrace {
		return nil, errNoRoom
	}
	return evict, nil
}

// admit puts an authenticated connection in the table and starts to serve it.
func (n *node) admit(c *conn) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	evict, err := n.place(c)
	if err != nil {
		return err
	}
	if !n.goLocked(func() { n.serve(c) }) {
		return errStopped
	}
	if evict != nil {
		n.drop(evict)
	}
	if other := n.byPeer[c.contact.id]; other != nil && other.relay.ID != c.relay.ID {
		n.drop(other)
	}
	e := n.learn(c.relay, c.contact)
	n.byPeer[c.contact.id] = e
	if e.pin != nil {
		e.pin.err = nil
	}
	if len(e.conns) == maxConns {
		n.hangUp(e.conns[0])
		e.conns = slices.Delete(e.conns, 0, 1)
	}
	for _, older := range e.conns {
		n.goLocked(older.probe) // a relay that dials again has often lost the connection before
	}
	e.conns, e.proof, e.subnet, e.used = append(e.conns, c), c.relay.Descriptor, c.subnet, n.Now()
	if c.era != n.era {
		n.retire(c) // its handshake may have carried our former descriptor
	}
	n.addToBuckets(e)
	n.post(func() { n.Host.Connected(c.relay) })
	return nil
}

// learn records a descriptor unless a later one is known, and returns its relay's entry.
func (n *node) learn(r Relay, c contact) *entry {
	e := n.relays[r.ID]
	if e == nil {
		e = &entry{relay: Relay{ID: r.ID}}
		n.relays[r.ID] = e
	}
	if c.id == "" || (e.contact.id != "" && r.ExpiresAt.Before(e.relay.ExpiresAt)) {
		return e
	}
	if c.id != e.contact.id {
		n.unbind(e)
	}
	e.relay, e.contact = r, c
	return e
}

// unbind ends a relay's connections and takes its peer ID out of use.
func (n *node) unbind(e *entry) {
	if n.byPeer[e.contact.id] == e {
		delete(n.byPeer, e.contact.id)
		n.buckets.RemovePeer(e.contact.id)
	}
	for _, c := range slices.Clone(e.conns) {
		n.hangUp(c)
		n.detach(e, c)
	}
}

// drop unbinds a relay, and forgets it unless it is pinned.
func (n *node) drop(e *entry) {
	if n.unbind(e); e.pin == nil {
		delete(n.relays, e.relay.ID)
	}
}

// hangUp closes a connection without waiting, as its caller holds the lock.
func (n *node) hangUp(c *conn) { n.goLocked(func() { c.session.Close() }) }

// detach takes a connection out of its entry, if it is still there.
func (n *node) detach(e *entry, c *conn) {
	i := slices.Index(e.conns, c)
	if i < 0 {
		return
	}
	if e.conns = slices.Delete(e.conns, i, i+1); len(e.conns) == 0 {
		n.post(func() { n.Host.Disconnected(c.relay.ID) })
	}
}

// addToBuckets lets a connected relay into the routing table, if anyone could dial it. One that
// cannot be dialled would hold copies of routes that nobody else can ask for.
func (n *node) addToBuckets(e *entry) {
	if n.byPeer[e.contact.id] != e || len(e.contact.public().addrs) == 0 {
		return
	}
	added, _ := n.buckets.TryAddPeer(e.contact.id, true, false) // its only error: the bucket is full
	if added && (e.pin != nil || n.buckets.Size() == 1) {
		nudge(n.refreshWanted) // it may be the way into a part of the network not yet seen
	}
}

// touch notes that a connection is in use, and returns who is behind it.
func (n *node) touch(c *conn) Caller {
	n.mu.Lock()
	defer n.mu.Unlock()
	from := Caller{ID: c.relay.ID}
	if c.subnet.IsValid() {
		from.Subnet = c.subnet.String()
	}
	if e := n.relays[c.relay.ID]; e != nil {
		e.used, from.Pinned = n.Now(), e.pin != nil
	}
	return from
}
