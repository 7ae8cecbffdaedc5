package peer

import (
	"bytes"
	"maps"
	"slices"
	"time"

	p2p "github.com/libp2p/go-libp2p/core/peer"
)

// The table as the DHT sees it.

// addToBuckets lets a connected relay into the routing table, if anyone could dial it. One that
// cannot be dialled would hold copies of routes that nobody else can ask for.
func (t *table) addToBuckets(e *entry) {
	if t.byPeer[e.contact.id] != e || len(e.contact.public().addrs) == 0 {
		return
	}
	added, _ := t.buckets.TryAddPeer(e.contact.id, true, false) // its only error: the bucket is full
	if added && (e.pin != nil || t.buckets.Size() == 1) {
		nudge(t.refreshWanted) // it may be the way into a part of the network not yet seen
	}
}

// closest returns the routing table's peers nearest to key, with their public addresses.
func (t *table) closest(key []byte, except p2p.ID) []contact {
	ids := t.buckets.NearestPeers(position(key), bucketSize+1)
	t.mu.Lock()
	defer t.mu.Unlock()
	var contacts []contact
	for _, id := range ids {
		if e := t.byPeer[id]; e != nil && id != except && t.cfg.Now().Before(e.relay.ExpiresAt) && len(contacts) < bucketSize {
			contacts = append(contacts, e.contact.public())
		}
	}
	return contacts
}

// pinnedNear returns the connected pinned relays nearest to key. Trusted private ones count as such.
func (t *table) pinnedNear(key DHTKey, limit int) []contact {
	var pinned []contact
	t.mu.Lock()
	for _, e := range t.relays {
		if (e.pin != nil || e.trustedPrivate()) && t.usable(e) != nil {
			pinned = append(pinned, e.contact.public())
		}
	}
	t.mu.Unlock()
	target := position(key[:])
	slices.SortFunc(pinned, func(a, b contact) int { return bytes.Compare(distance(target, a.id), distance(target, b.id)) })
	return pinned[:min(len(pinned), limit)]
}

// disconnectedStrangers returns the unpinned relays that have no connection and could be dialled.
func (t *table) disconnectedStrangers() (relays []Relay) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.byPeer {
		if e.pin == nil && len(e.conns) == 0 && len(e.contact.public().addrs) > 0 {
			relays = append(relays, e.relay)
		}
	}
	return relays
}

// resolve returns where to dial a DHT candidate, its connection or nil, and whether it is to be left alone.
func (t *table) resolve(to contact) (_ contact, c *conn, paused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.byPeer[to.id]
	if e != nil && t.cfg.Now().Before(e.relay.ExpiresAt) {
		to = e.contact.public() // its own word counts for more than hearsay
	}
	return to, t.usable(e), time.Now().Before(t.failed[to.key()])
}

// noteAnswer lets a candidate that has answered into the routing table.
func (t *table) noteAnswer(id p2p.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.byPeer[id]; e != nil {
		t.addToBuckets(e)
	}
}

// pause takes a candidate that failed out of the routing table, and leaves it alone for a while. It
// goes by addresses as well as peer ID, so that nobody can shut a peer out by passing on wrong ones.
func (t *table) pause(c contact) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.usable(t.byPeer[c.id]) != nil {
		return // it merely reset a stream, to limit our rate for instance
	}
	t.buckets.RemovePeer(c.id)
	now := time.Now()
	if len(t.failed) >= maxFailures {
		maps.DeleteFunc(t.failed, func(_ string, until time.Time) bool { return now.After(until) })
	}
	if len(t.failed) < maxFailures {
		t.failed[c.key()] = now.Add(failurePause)
	}
}
