package peer

import (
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
		if err := n.dht.refresh(); err != nil && n.life.ctx.Err() == nil {
			n.Logger.Warn("cannot list relays through which to join the network", "error", err)
			wait = min(wait, joinRetry)
		}
		if !n.life.sleep(time.Second, nil) { // however many nudges come
			return
		}
		select {
		case <-time.After(wait):
		case <-n.table.refreshWanted:
			wait = firstUpkeep
		case <-n.life.ctx.Done():
			return
		}
	}
}

// refresh looks up this peer's neighbours and a random peer in each bucket, which fills both its
// routing table and theirs. Its error is that of Host.Bootstrap.
func (d *dht) refresh() (err error) {
	if d.cfg.PinnedOnly {
		return nil
	}
	ctx, cancel := context.WithTimeout(d.life.ctx, steadyUpkeep/2)
	defer cancel()
	if d.table.buckets.Size() < bucketSize/2 {
		err = d.bootstrap(ctx)
	}
	own := message{op: findNode, key: []byte(d.cfg.Key.id)}
	d.lookup(ctx, own, d.table.pinnedNear(DHTKey(position(own.key)), parallelism))
	if d.table.buckets.Size() < bucketSize {
		return err // so few that the lookup has met them all
	}
	for prefix := range min(len(d.table.buckets.GetTrackedCplsForRefresh()), deepestRefresh+1) {
		if d.table.buckets.NPeersForCpl(uint(prefix)) == 0 {
			break // nearer buckets hold only neighbours
		}
		if id, err := d.table.buckets.GenRandPeerID(uint(prefix)); err == nil {
			d.lookup(ctx, message{op: findNode, key: []byte(id)}, nil)
		}
	}
	return err
}

// bootstrap dials some of the Host's entry points, and relays that fell out of the routing table,
// as all do when this machine is offline for a while.
func (d *dht) bootstrap(ctx context.Context) error {
	relays, err := d.cfg.Host.Bootstrap(ctx)
	relays = slices.Concat(relays, d.table.disconnectedStrangers())

	var dials errgroup.Group
	dials.SetLimit(parallelism)
	self, order := d.cfg.Host.Self().ID, rand.Perm(len(relays))
	for _, i := range order[:min(len(order), bucketSize)] {
		if r := relays[i]; r.ID != self {
			dials.Go(func() error { return d.dialer.connect(ctx, r) })
		}
	}
	if err := dials.Wait(); err != nil {
		d.cfg.Logger.Debug("cannot reach a relay while joining the network", "error", err)
	}
	return err
}

// recheck drops peers that are no longer eligible, and closes connections that nothing uses.
func (n *node) recheck() {
	n.table.retireIdle()
	for e, descriptor := range n.table.proofs() {
		ctx, cancel := context.WithTimeout(n.life.ctx, dialTimeout)
		_, err := n.Host.Verify(ctx, descriptor)
		undecided := errors.Is(err, ErrCannotTell) || ctx.Err() != nil
		cancel()
		if err != nil && !undecided {
			n.table.reject(e, descriptor, err)
		}
	}
}
