package peer

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	p2p "github.com/libp2p/go-libp2p/core/peer"

	"github.com/godwit-im/godwit/internal/addrguard"
)

const (
	// parallelism is Kademlia's alpha: how many peers a lookup asks at once.
	parallelism = 10
	// queryTimeout is how long a lookup waits for one peer. A dial goes on without it.
	queryTimeout = 5 * time.Second
	// maxQueries ends a lookup that peers keep leading on.
	maxQueries = 200
	// A candidate that failed is left alone for a while, unless it connects.
	failurePause = time.Minute
	maxFailures  = 4096
)

type queryState int

const (
	unasked queryState = iota
	waiting
	answered
	failed
	// barred is a candidate that this relay may not dial. It says nothing about the network's health.
	barred
)

// candidate is a peer that a lookup has heard of.
type candidate struct {
	contact
	distance []byte
	// extra is asked however far from the key it is.
	extra bool
	state queryState
	reply message
}

// lookup sends req to ever closer peers until the closest have all answered, and also to the extra
// ones. It returns every peer that it heard of, closest first.
func (d *dht) lookup(ctx context.Context, req message, extra []contact) []*candidate {
	target, seen := position(req.key), map[p2p.ID]bool{d.cfg.Key.id: true}
	var candidates []*candidate
	add := func(contacts []contact, extra bool) {
		for _, c := range contacts {
			if !seen[c.id] {
				seen[c.id] = true
				candidates = append(candidates, &candidate{contact: c, distance: distance(target, c.id), extra: extra})
			}
		}
		slices.SortFunc(candidates, func(a, b *candidate) int { return bytes.Compare(a.distance, b.distance) })
	}
	add(extra, true)
	add(d.table.closest(req.key, ""), false)

	type result struct {
		from  *candidate
		reply message
		state queryState
	}
	results := make(chan result)
	for asked, pending := 0, 0; ; pending-- {
		for pending < parallelism && asked < maxQueries && ctx.Err() == nil {
			c := nextToAsk(candidates)
			if c == nil {
				break
			}
			c.state, asked, pending = waiting, asked+1, pending+1
			go func() {
				reply, state := d.query(ctx, c.contact, req)
				results <- result{c, reply, state}
			}()
		}
		if pending == 0 {
			return candidates
		}
		r := <-results
		r.from.state, r.from.reply = r.state, r.reply
		add(r.reply.closer, false)
	}
}

// nextToAsk returns an unasked candidate that is extra or among the closest still alive, or nil.
func nextToAsk(candidates []*candidate) *candidate {
	alive := 0
	for _, c := range candidates {
		if c.state == unasked && (c.extra || alive < bucketSize) {
			return c
		}
		// A peer that nobody can dial is not where others put values, so it takes no place.
		if c.state != failed && c.state != barred && len(c.addrs) > 0 {
			alive++
		}
	}
	return nil
}

// query asks one DHT candidate, and keeps the routing table in step with how that went.
func (d *dht) query(lookup context.Context, to contact, req message) (message, queryState) {
	to, c, paused := d.table.resolve(to)
	timeout := queryTimeout
	if c != nil {
		timeout += c.lag()
	}
	ctx, cancel := context.WithTimeout(lookup, timeout)
	defer cancel()
	var err error
	switch {
	case c != nil:
	case d.cfg.PinnedOnly || len(to.addrs) == 0:
		return message{}, barred
	case paused:
		return message{}, failed
	default:
		c, err = d.dialer.dial(ctx, "", to, false)
	}
	var reply message
	if err == nil {
		d.table.touch(c)
		err = c.exchange(ctx, kadOpening, roundTrip(req, &reply))
	}

	if err == nil {
		d.table.noteAnswer(to.id)
		return reply, answered
	}
	if lookup.Err() == nil {
		d.table.pause(to)
	}
	if _, refused := errors.AsType[*addrguard.RefusedError](err); refused {
		return message{}, barred
	}
	return message{}, failed
}
