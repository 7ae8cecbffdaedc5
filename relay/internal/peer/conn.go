package peer

import (
	"context"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

const (
	// maxOpenStreams is how many streams of one protocol this side opens on a connection at once.
	// Protocols are counted apart because answering a call may need the DHT.
	maxOpenStreams = 48
	// callTimeout bounds one exchange on a stream.
	callTimeout = 30 * time.Second
	// suspectAfter is how long a new stream may go unanswered before its connection is probed.
	suspectAfter = time.Second
	// quietPeriod lets the last bytes of an answer leave before a retired connection closes.
	quietPeriod = 250 * time.Millisecond
)

// conn is an authenticated connection.
type conn struct {
	session *yamux.Session
	relay   Relay // as its handshake proved
	contact contact
	goal    goal
	era     int // the node's, when its handshake began
	subnet  netip.Prefix
	slots   map[string]chan struct{}
	// begun and ended count streams in both directions.
	begun, ended atomic.Int64
	retired      atomic.Bool
}

func (n *node) newConn(g goal, subnet netip.Prefix) *conn {
	n.mu.Lock()
	defer n.mu.Unlock()
	return &conn{goal: g, era: n.era, subnet: subnet, slots: map[string]chan struct{}{
		rpcProtocol: make(chan struct{}, maxOpenStreams),
		kadProtocol: make(chan struct{}, maxOpenStreams),
	}}
}

// probe closes the connection unless the other side answers a ping.
func (c *conn) probe() {
	if _, err := c.session.Ping(); err != nil {
		c.session.Close()
	}
}

// exchange opens a stream and runs talk on it, once the other side has accepted the protocol. That
// costs a round trip, and buys the proof that a dead connection was never given the request.
func (c *conn) exchange(ctx context.Context, protocol string, talk func(*yamux.Stream) error) error {
	select {
	case c.slots[protocol] <- struct{}{}:
		defer func() { <-c.slots[protocol] }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c.begun.Add(1)
	defer c.ended.Add(1)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	s, err := c.session.OpenStream(ctx)
	if err != nil {
		return err
	}
	keep := context.AfterFunc(ctx, func() { _ = s.Reset() })
	suspicion := time.AfterFunc(suspectAfter, c.probe)
	if err = agree(s, protocol, true); err == nil {
		suspicion.Stop()
		err = talk(s)
	}
	if keep(); err == nil {
		s.Close()
		return nil
	}
	_ = s.Reset()
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for the other relay: %w", ctx.Err())
	}
	return err
}

// retire has a connection closed once it is quiet. Until then it still carries streams. The caller
// holds the lock.
func (n *node) retire(c *conn) {
	if !c.retired.Swap(true) {
		n.goLocked(func() { n.closeWhenQuiet(c) })
	}
}

func (n *node) closeWhenQuiet(c *conn) {
	defer c.session.Close()
	for range callTimeout / quietPeriod {
		ended := c.ended.Load()
		if !n.sleep(quietPeriod, c.session.CloseChan()) || c.session.IsClosed() || c.begun.Load() == ended {
			return
		}
	}
}
