package peer

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxPinnedAsked bounds the pinned relays that one lookup asks besides the DHT.
	maxPinnedAsked = 64
	// stragglerWait is how long a lookup that has a value waits for a named relay, which may be dead.
	stragglerWait = 2 * time.Second
)

// dht is this relay's part in Kademlia: it looks values up, answers others, and fills the routing table.
type dht struct {
	cfg    Config
	life   *lifetime
	table  *table
	dialer *dialer
}

func (d *dht) get(ctx context.Context, key DHTKey, also ...string) ([][]byte, error) {
	if err := d.life.running(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotTell, err)
	}
	self := d.cfg.Host.Self().ID
	also = slices.DeleteFunc(slices.Clone(also), func(id string) bool { return id == "" || id == self })
	namedCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var named sync.WaitGroup
	values, errs := make([][]byte, len(also)), make([]error, len(also))
	for i, id := range also {
		named.Go(func() { values[i], errs[i] = d.getFrom(namedCtx, id, key) })
	}

	candidates := d.lookup(ctx, message{op: getValue, key: key[:]}, d.table.pinnedNear(key, maxPinnedAsked))
	if slices.ContainsFunc(candidates, func(c *candidate) bool { return c.reply.value != nil }) {
		defer time.AfterFunc(stragglerWait, cancel).Stop()
	}
	named.Wait()

	for _, c := range candidates {
		values = append(values, c.reply.value)
	}
	slices.SortFunc(values, bytes.Compare)
	values = slices.DeleteFunc(slices.CompactFunc(values, bytes.Equal), func(v []byte) bool { return v == nil })
	if ctx.Err() != nil {
		return values, fmt.Errorf("%w: %w", ErrCannotTell, ctx.Err())
	}
	for i, err := range errs {
		if err != nil {
			return values, fmt.Errorf("%w: relay %s: %s", ErrCannotTell, also[i], err.Error())
		}
	}
	return values, checkQuorum(candidates, len(also))
}

// checkQuorum says whether a finished lookup can be believed: at least half of the peers that should
// hold the value must have answered.
func checkQuorum(candidates []*candidate, namedAnswers int) error {
	answers, asked := namedAnswers, namedAnswers
	for _, c := range candidates {
		if asked-namedAnswers == bucketSize {
			break
		}
		if c.state != barred {
			asked++
		}
		if c.state == answered {
			answers++
		}
	}
	switch {
	case asked == 0:
		return ErrNoPeers
	case 2*answers < asked:
		return fmt.Errorf("%w: only %d of %d relays answered", ErrCannotTell, answers, asked)
	}
	return nil
}

func (d *dht) put(ctx context.Context, key DHTKey, value []byte) int {
	if d.life.running(ctx) != nil {
		return 0
	}
	searching := ctx
	if deadline, ok := ctx.Deadline(); ok { // leave time to store the value on whoever was found
		var cancel context.CancelFunc
		searching, cancel = context.WithTimeout(ctx, time.Until(deadline)*2/3)
		defer cancel()
	}
	var holders []contact
	for _, c := range d.lookup(searching, message{op: findNode, key: key[:]}, nil) {
		if c.state == answered {
			holders = append(holders, c.contact)
		}
	}
	// A network with few public relays, or none, keeps its copies on pinned ones.
	for _, pinned := range d.table.pinnedNear(key, bucketSize) {
		if !slices.ContainsFunc(holders, func(c contact) bool { return c.id == pinned.id }) {
			holders = append(holders, pinned)
		}
	}

	var acks atomic.Int32
	var wg sync.WaitGroup
	for _, holder := range holders[:min(len(holders), bucketSize)] {
		wg.Go(func() {
			reply, state := d.query(ctx, holder, message{op: putValue, key: key[:], value: value})
			if state == answered && bytes.Equal(reply.value, value) {
				acks.Add(1)
			}
		})
	}
	wg.Wait()
	return int(acks.Load())
}
