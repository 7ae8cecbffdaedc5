package presence

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// heartbeat is how often a process with connections says that it runs. It counts as dead after two are missed.
	heartbeat = 20 * time.Second
	// A device without WebSocket is recorded every pollStep, and is online until pollGrace after that.
	pollStep, pollGrace = 30 * time.Second, 8 * time.Second
	// batchSize is the most devices whose changes go in one transaction.
	batchSize = 100
)

// connections is what this process knows of one device.
type connections struct {
	answers           map[string]bool // by connection
	heardAt, polledAt time.Time
	left              bool
}

// state reports whether the device is connected here, and whether it answers on any connection.
func (c *connections) state() (connected, answers bool) {
	for _, answers := range c.answers {
		if answers {
			return true, true
		}
	}
	return len(c.answers) > 0, false
}

type tracker struct {
	process string
	nudge   worker.Nudge

	mu    sync.Mutex
	local map[device]*connections
	dirty map[device]bool
}

func (h *Service) note(p api.Presence) {
	d, now := device{p.Account, p.Device}, h.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.local[d]
	if c == nil {
		c = &connections{answers: map[string]bool{}}
		h.local[d] = c
	}
	wasConnected, answered := c.state()
	polled := p.Connection == "" && now.Sub(c.polledAt).Abs() >= pollStep
	switch {
	case polled:
		c.polledAt, c.heardAt = now, now
	case p.Connection == "":
	case p.State == api.Gone:
		c.left = c.answers[p.Connection]
		if c.left {
			c.heardAt = now
		}
		delete(c.answers, p.Connection)
	case p.State == api.Heard:
		c.answers[p.Connection], c.heardAt, c.left = true, now, false
	case c.answers[p.Connection]: // so that a timer which fires after the end brings no connection back
		c.answers[p.Connection], c.left = false, false
	}
	if connected, answers := c.state(); polled || connected != wasConnected || answers != answered {
		h.dirty[d] = true
		h.nudge.Send()
	}
}

// RunTracker stores changes as they come, until ctx ends.
func (h *Service) RunTracker(ctx context.Context) {
	var beat time.Time
	for h.nudge.Wait(ctx, heartbeat/4) {
		var err error
		if h.Now().Sub(beat).Abs() >= heartbeat && h.prune() {
			beat = h.Now()
			err = h.Store.Update(ctx, nil, func(tx relaystore.Tx) error {
				return processes.PutUntil(tx, h.process, beat.Unix(), beat.Add(heartbeat*5/2))
			})
		}
		if err == nil {
			err = h.flush(ctx)
		}
		if err != nil && ctx.Err() == nil {
			h.Log.Warn("presence could not be stored", "error", err)
			beat = time.Time{}
			worker.Nudge(nil).Wait(ctx, time.Second)
		}
	}
	if !beat.IsZero() {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = h.flush(stopping)
		_ = h.Store.Update(stopping, nil, func(tx relaystore.Tx) error { return processes.Delete(tx, h.process) }) // or it expires
	}
}

// prune forgets the devices that have gone, and reports whether any is left.
func (h *Service) prune() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.local, func(d device, c *connections) bool {
		return len(c.answers) == 0 && !h.dirty[d] && h.Now().Sub(c.polledAt) > pollStep
	})
	return len(h.local) > 0
}

func (h *Service) flush(ctx context.Context) error {
	h.mu.Lock()
	changed := map[device]connections{}
	for d := range h.dirty {
		c := *h.local[d]
		c.answers = maps.Clone(c.answers)
		changed[d] = c
	}
	clear(h.dirty)
	h.mu.Unlock()

	var failure error
	for batch := range slices.Chunk(slices.Collect(maps.Keys(changed)), batchSize) {
		scopes := make([]string, len(batch))
		for i, d := range batch {
			scopes[i] = d.key()
		}
		if err := h.Store.Update(ctx, scopes, func(tx relaystore.Tx) (err error) {
			for _, d := range batch {
				err = errors.Join(err, h.store(tx, d, changed[d]))
			}
			return err
		}); err != nil {
			failure = err
			h.mu.Lock()
			for _, d := range batch {
				h.dirty[d] = true
			}
			h.mu.Unlock()
		}
	}
	return failure
}

func (h *Service) store(tx relaystore.Tx, d device, c connections) error {
	s, err := h.lastSeen(tx, d)
	if err != nil {
		return err
	}
	connected, answers := c.state()
	if s.Connected == nil {
		s.Connected = map[string]bool{}
	}
	s.Connected[h.process] = answers
	if !connected {
		delete(s.Connected, h.process)
	}
	s.At, s.PolledAt, s.Left = max(s.At, c.heardAt.Unix()), max(s.PolledAt, c.polledAt.Unix()), c.left
	if connected && !answers { // a wake-up that waits to see whether it answers need wait no longer
		err = wakeups.Schedule(tx, d.key(), time.Time{})
	}
	// No certificate outlasts this, so the record of a device that never returns goes by itself.
	return errors.Join(err, lastSeenTable.PutUntil(tx, d.key(), s, h.Now().Add(protocol.MaxCertificateLife)))
}
