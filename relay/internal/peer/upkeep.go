package peer

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// Upkeep runs soon after a change, and ever less often while nothing changes.
	firstUpkeep  = 5 * time.Second
	steadyUpkeep = 10 * time.Minute
	// joinRetry is for a relay that cannot list others yet, as when it is about to be registered.
	joinRetry = 30 * time.Second
	// idleAfter is when a connection that this side opened to a stranger is closed.
	idleAfter = 5 * time.Minute
	// deepestRefresh is the longest common prefix for which kbucket can make up a peer ID.
	deepestRefresh = 15
)

// maintain keeps the routing table filled and the peers eligible, until the node stops.
func (n *node) maintain() {
	checked := time.Now()
	for wait := firstUpkeep; ; wait = min(wait*4, steadyUpkeep) {
		if time.Since(checked) >= steadyUpkeep {
			n.recheck()
			checked = time.Now()
		}
		if err := n.refresh(); err != nil && n.ctx.Err() == nil {
			n.Logger.Warn("cannot list relays through which to join the network", "error", err)
			wait = min(wait, joinRetry)
		}
		if !n.sleep(time.Second, nil) { // however many nudges come
			return
		}
		select {
		case <-time.After(wait):
		case <-n.refreshWanted:
			wait = firstUpkeep
		case <-n.ctx.Done():
			return
		}
	}
}

// refresh looks up this peer's neighbours and a random peer in each bucket, which fills both its
// routing table and theirs. Its error is that of Host.Bootstrap.
func (n *node) refresh() (err error) {
	if n.PinnedOnly {
		return nil
	}
	ctx, cancel := context.WithTimeout(n.ctx, steadyUpkeep/2)
	defer cancel()
	if n.buckets.Size() < bucketSize/2 {
		err = n.bootstrap(ctx)
	}
	own := message{op: findNode, key: []byte(n.Key.id)}
	n.lookup(ctx, own, n.pinnedNear(DHTKey(position(own.key)), parallelism))
	if n.buckets.Size() < bucketSize {
		return err // so few that the lookup has met them all
	}
	for prefix := range min(len(n.buckets.GetTrackedCplsForRefresh()), deepestRefresh+1) {
		if n.buckets.NPeersForCpl(uint(prefix)) == 0 {
			break // nearer buckets hold only neighbours
		}
		if id, err := n.buckets.GenRandPeerID(uint(prefix)); err == nil {
			n.lookup(ctx, message{op: findNode, key: []byte(id)}, nil)
		}
	}
	return err
}

// bootstrap dials some of the Host's entry points, and relays that fell out of the routing table,
// as all do when this machine is offline for a while.
func (n *node) bootstrap(ctx context.Context) error {
	relays, err := n.Host.Bootstrap(ctx)
	relays = slices.Clone(relays)
	n.mu.Lock()
	for _, e := range n.byPeer {
		if e.pin == nil && len(e.conns) == 0 && len(e.contact.public().addrs) > 0 {
			relays = append(relays, e.relay)
		}
	}
	n.mu.Unlock()

	var dials errgroup.Group
	dials.SetLimit(parallelism)
	self, order := n.Host.Self().ID, rand.Perm(len(relays))
	for _, i := range order[:min(len(order), bucketSize)] {
		if r := relays[i]; r.ID != self {
			dials.Go(func() error { return n.Connect(ctx, r) })
		}
	}
	if err := dials.Wait(); err != nil {
		n.Logger.Debug("cannot reach a relay while joining the network", "error", err)
	}
	return err
}

// recheck drops peers that are no longer eligible, and closes connections that nothing uses.
func (n *node) recheck() {
	descriptors := map[*entry][]byte{}
	n.mu.Lock()
	for _, e := range n.byPeer {
		descriptors[e] = e.proof
		for _, c := range e.conns {
			if e.pin == nil && !e.trustedPrivate() && c.goal.outbound() && n.Now().Sub(e.used) > idleAfter {
				n.retire(c)
			}
		}
	}
	n.mu.Unlock()

	for e, descriptor := range descriptors {
		ctx, cancel := context.WithTimeout(n.ctx, dialTimeout)
		_, err := n.Host.Verify(ctx, descriptor)
		undecided := errors.Is(err, ErrCannotTell) || ctx.Err() != nil
		cancel()
		if err == nil || undecided {
			continue
		}
		n.mu.Lock()
		if n.relays[e.relay.ID] == e && bytes.Equal(e.proof, descriptor) {
			n.Logger.Info("dropping a relay", "relay", e.relay.ID, "error", err)
			n.drop(e)
		}
		n.mu.Unlock()
	}
}
