package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/godwit-im/godwit/internal/pace"
)

const (
	// maxOpenStreams is how many streams of one protocol this side opens on a connection at once.
	// Protocols are counted apart because answering a call may need the DHT.
	maxOpenStreams = 48
	// callTimeout bounds one exchange on a stream. While the connection is busy it is renewed, up to
	// longestCall, which is enough for the largest frame at [pace.Floor].
	callTimeout = 30 * time.Second
	longestCall = 20 * time.Minute
	// suspectAfter is how long a new stream may go unanswered before its connection is probed.
	suspectAfter = time.Second
	// quietPeriod lets the last bytes of an answer leave before a retired connection closes.
	quietPeriod = 250 * time.Millisecond
)

var errBusy = errors.New("the connection to the other relay is busy")

// conn is an authenticated connection.
type conn struct {
	session    *yamux.Session
	wire       *wire
	relay      Relay // as its handshake proved
	contact    contact
	dialTarget dialTarget
	generation int // the table's, when its handshake began
	subnet     netip.Prefix
	slots      map[string]chan struct{}
	// begun and ended count streams in both directions.
	begun, ended atomic.Int64
	retired      atomic.Bool
	// roundTrip is how long the last ping took, or was waited for.
	roundTrip atomic.Int64
}

func newConn(g dialTarget, generation int, subnet netip.Prefix) *conn {
	return &conn{dialTarget: g, generation: generation, subnet: subnet, slots: map[string]chan struct{}{
		rpcProtocol: make(chan struct{}, maxOpenStreams),
		kadProtocol: make(chan struct{}, maxOpenStreams),
	}}
}

// probe pings the other side, whose computer resets the connection if it no longer knows it.
func (c *conn) probe() { c.ping() }

// ping reports whether the other side has promptly read all that was written. If not, the link may
// only be slow: it is silence that ends the [wire].
func (c *conn) ping() bool {
	arrived := c.wire.checkpoint()
	took, err := c.session.Ping()
	if err != nil {
		c.roundTrip.Store(int64(pingInterval))
		return false
	}
	c.roundTrip.Store(int64(took))
	arrived()
	return true
}

// lag returns what the connection adds to an exchange: two round trips, and one to spare.
func (c *conn) lag() time.Duration { return 3 * time.Duration(c.roundTrip.Load()) }

// keepAlive pings until the connection ends.
func (c *conn) keepAlive() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.ping()
		case <-c.session.CloseChan():
			return
		}
	}
}

// withCallTimeout returns the context for one exchange.
func (c *conn) withCallTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	ctx, stop := pace.WithProgress(ctx, callTimeout, c.wire.moved)
	return ctx, func() {
		stop()
		cancel()
	}
}

// serveWithTimeout runs one exchange on a stream that the other side opened, and resets it if time runs out.
func (c *conn) serveWithTimeout(s *yamux.Stream, talk func() error) error {
	ctx, cancel := c.withCallTimeout(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = s.Reset() })()
	return talk()
}

// opening says how a stream begins.
type opening struct {
	protocol string
	// repeatable sends the request together with the protocol's name. Otherwise it waits until the other
	// side has accepted the protocol. That costs a round trip, and buys the proof that a dead connection
	// was never given the request.
	repeatable bool
}

// stream is one that this side opened.
type stream struct {
	io.ReadWriter
	closeWrite func() error
}

// exchange opens a stream and runs talk on it.
func (c *conn) exchange(ctx context.Context, o opening, talk func(stream) error) error {
	select {
	case c.slots[o.protocol] <- struct{}{}:
		defer func() { <-c.slots[o.protocol] }()
	case <-time.After(callTimeout): // one slow relay must not hold every caller
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	c.begun.Add(1)
	defer c.ended.Add(1)
	ctx, cancel := c.withCallTimeout(ctx)
	defer cancel()

	s, err := c.session.OpenStream(ctx)
	if err != nil {
		return err
	}
	keep := context.AfterFunc(ctx, func() { _ = s.Reset() })
	suspicion := time.AfterFunc(suspectAfter, c.probe)
	if o.repeatable {
		err = talk(stream{propose(s, o.protocol), s.CloseWrite})
	} else {
		err = negotiate(s, o.protocol, true)
		if err == nil {
			suspicion.Stop()
			err = talk(stream{s, s.CloseWrite})
		}
	}
	keep()
	if err == nil {
		suspicion.Stop()
		s.Close()
		return nil
	}
	_ = s.Reset()
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for the other relay: %w", context.Cause(ctx))
	}
	return err
}

func (c *conn) closeWhenQuiet(life *lifetime) {
	defer c.session.Close()
	ctx, cancel := c.withCallTimeout(life.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.session.Close() })()
	for {
		ended := c.ended.Load()
		if !life.sleep(quietPeriod, c.session.CloseChan()) || c.session.IsClosed() {
			return
		}
		// An answer may still be on its way, and a stream may begin during the ping.
		if c.begun.Load() == ended && c.ping() && c.begun.Load() == ended {
			return
		}
	}
}
