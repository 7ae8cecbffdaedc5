package client_test

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/godwit-im/godwit/client"
)

// wire stands between a client and its relays. While deaf it loses what they send, and while mute,
// what the client sends. It closes nothing.
type wire struct{ deaf, mute atomic.Bool }

func (w *wire) option(o *client.Options) {
	o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return wireConn{conn, w}, nil
	}
}

type wireConn struct {
	net.Conn
	*wire
}

func (c wireConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.deaf.Load() {
			return n, err
		}
	}
}

func (c wireConn) Write(p []byte) (int, error) {
	if c.mute.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}
