package session

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/protocol"
)

// upgrade switches to the WebSocket at an endpoint. Where there is none, or a proxy breaks it, HTTPS
// does the work. So it fails only if no server with a good certificate is there at all.
func (c *Conn) upgrade(ctx context.Context, endpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, c.dialer.Patience(c.Endpoint(), dialTimeout))
	defer cancel()
	var secured bool
	keep := func() bool { return true }
	dialer := websocket.Dialer{NetDialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := c.https.dialTLS(ctx, network, address)
		if err != nil {
			return nil, err
		}
		secured, keep = true, context.AfterFunc(ctx, func() { conn.NetConn().Close() })
		return conn, nil
	}}
	c.triedSocket = endpoint
	ws, _, err := dialer.DialContext(ctx, endpoint, nil) //nolint:bodyclose // the dialer leaves no body to close
	if !secured {
		return err
	}
	if keep() && err == nil {
		c.audience.Origin, _ = protocol.Origin(endpoint)
		c.https.client.CloseIdleConnections()
		c.socket = startSocket(c, ws)
	}
	return nil
}

func (t *httpsTransport) dialTLS(ctx context.Context, network, address string) (*tls.Conn, error) {
	plain, err := t.client.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	config := t.client.TLSClientConfig.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	conn := tls.Client(plain, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		plain.Close()
		return nil, err
	}
	return conn, nil
}

// listedSocket returns the WebSocket that a descriptor lists at the origin of an endpoint, or "".
func listedSocket(d protocol.Descriptor, endpoint string) string {
	return atOrigin(d.WSS(), endpoint)
}

// usualSocket returns where a Godwit relay has the WebSocket that goes with an HTTPS endpoint.
func usualSocket(endpoint string) string { return "wss" + strings.TrimPrefix(endpoint, "https") }

// atOrigin returns the first of listed that has the origin of endpoint, or "".
func atOrigin(listed []string, endpoint string) string {
	origin, _ := protocol.Origin(endpoint)
	i := slices.IndexFunc(listed, func(candidate string) bool {
		other, _ := protocol.Origin(candidate)
		return other == origin
	})
	if i < 0 {
		return ""
	}
	return listed[i]
}
