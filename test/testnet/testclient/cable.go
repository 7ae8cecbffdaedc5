package testclient

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client"
)

// Cable is a client's network. It loses the next [Large] request, or the answer to it, and is then
// down until it is mended.
type Cable struct {
	LosesRequest, LosesAnswer, Down atomic.Bool
	// StaysUp lets the client reconnect at once.
	StaysUp bool
	// Lost, if set, runs at each loss.
	Lost func()
}

const largeSize = 3500

// Large makes a text that a [Cable] notices.
func Large(text string) string { return text + strings.Repeat(".", largeSize) }

var errCut = errors.New("the cable is cut")

// Plug is an [Option].
func (c *Cable) Plug(o *client.Options) {
	o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if c.Down.Load() {
			return nil, errCut
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &cableConn{Conn: conn, cable: c}, err
	}
}

type cableConn struct {
	net.Conn
	cable  *Cable
	unread atomic.Int64 // bytes written since the last read
}

func (c *cableConn) cut(armed *atomic.Bool, written int64) bool {
	if written < largeSize || !armed.CompareAndSwap(true, false) {
		return false
	}
	c.cable.Down.Store(!c.cable.StaysUp)
	if c.cable.Lost != nil {
		c.cable.Lost()
	}
	_ = c.Close()
	return true
}

func (c *cableConn) Write(p []byte) (int, error) {
	if c.cut(&c.cable.LosesRequest, c.unread.Add(int64(len(p)))) {
		return 0, errCut
	}
	return c.Conn.Write(p)
}

func (c *cableConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	written := c.unread.Swap(0)
	if written >= largeSize && c.cable.LosesAnswer.Load() {
		time.Sleep(200 * time.Millisecond) // this may answer another request, with the large one not yet carried out
	}
	if c.cut(&c.cable.LosesAnswer, written) {
		return 0, errCut
	}
	return n, err
}
