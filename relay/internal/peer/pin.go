package peer

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
)

const (
	firstRedial = 100 * time.Millisecond
	// A relay is redialled at least this often at first, and less often the longer it stays away.
	briefRedial   = 15 * time.Second
	longestRedial = 5 * time.Minute
	// An embedded relay has few pins, and is often the only side that can dial.
	longestEmbeddedRedial = 30 * time.Second
)

var errSilent = errors.New("it does not answer")

// pin controls the goroutine that keeps a pinned relay connected.
type pin struct {
	wake chan struct{}
	stop context.CancelFunc // nil until it has started
	err  error              // why the latest dial failed
}

func (t *table) addPin(r Relay) {
	given, _ := contactOf(r) // with unusable endpoints it can still dial us
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.learn(r, given)
	if e.pin != nil {
		nudge(e.pin.wake)
		return
	}
	e.pin = &pin{wake: make(chan struct{}, 1)}
	if t.active {
		t.startKeeper(e)
	}
}

func (t *table) removePin(relayID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.relays[relayID]
	if e == nil || e.pin == nil {
		return
	}
	if e.pin.stop != nil {
		e.pin.stop()
	}
	e.pin = nil
	if len(e.conns) == 0 {
		t.drop(e)
	}
}

func (t *table) pins() (pins []embedding.Peer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, e := range t.relays {
		switch {
		case e.pin == nil:
		case t.usable(e) != nil:
			pins = append(pins, embedding.Peer{ID: protocol.RelayID(id), Connected: true})
		default:
			pins = append(pins, embedding.Peer{ID: protocol.RelayID(id), Err: e.pin.err})
		}
	}
	return pins
}

func (t *table) wakePins() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.relays {
		if e.pin != nil {
			nudge(e.pin.wake)
		}
	}
}

func (t *table) retireAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.generation++
	clear(t.failed)
	for _, e := range t.relays {
		for _, c := range e.conns {
			t.retire(c)
		}
		if e.pin != nil {
			nudge(e.pin.wake)
		}
	}
	nudge(t.refreshWanted)
}

func (t *table) startKeeper(e *entry) {
	ctx, stop := context.WithCancel(t.life.ctx)
	id, wake := e.relay.ID, e.pin.wake
	e.pin.stop = stop
	t.life.spawn(func() { t.keep(ctx, id, wake) })
}

// keep dials a relay whenever it has no connection, until ctx ends. While there is one it sleeps.
func (n *node) keep(ctx context.Context, relayID string, wake <-chan struct{}) {
	troubleSince := time.Now()
	for {
		c := n.table.connected(relayID)
		if c == nil || c.retired.Load() {
			var err error
			slow := time.AfterFunc(dialTimeout, func() { n.table.recordDialError(relayID, errSilent, false) })
			c, err = n.dialer.redial(ctx, relayID, true, contact{})
			slow.Stop()
			if err != nil && ctx.Err() == nil {
				n.Logger.Debug("cannot reach a pinned relay", "relay", relayID, "error", err)
				n.table.recordDialError(relayID, err, true)
				c = n.table.connected(relayID)
				if c != nil && c.retired.Load() {
					c = nil
				}
			}
		}
		if c != nil {
			began := time.Now()
			select {
			case <-c.session.CloseChan():
			case <-wake:
				continue
			case <-ctx.Done():
				return
			}
			// A connection that ends at once is one more failure, not a fresh start.
			if time.Since(began) > briefRedial || c.retired.Load() {
				troubleSince = time.Now()
			}
		}
		wait := redialDelay(time.Since(troubleSince))
		if n.PinnedOnly {
			wait = min(wait, longestEmbeddedRedial)
		}
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-wake:
			troubleSince = time.Now()
		case <-ctx.Done():
			return
		}
	}
}

// recordDialError records why a pinned relay has no connection. Only a final cause replaces another.
func (t *table) recordDialError(relayID string, cause error, final bool) {
	defer t.cfg.PinsChanged()
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.relays[relayID]; e != nil && e.pin != nil && t.usable(e) == nil && (final || e.pin.err == nil) {
		e.pin.err = cause
	}
}

// redialDelay returns the longest wait before the next dial of a relay that has been away so long.
func redialDelay(away time.Duration) time.Duration {
	return min(max(firstRedial, min(away/2, briefRedial), away/60), longestRedial)
}
