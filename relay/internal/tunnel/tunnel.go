// Package tunnel carries a connection between two relays inside a WebSocket, so that it passes
// wherever HTTPS does. The binary messages, end to end, are the bytes of the connection.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
)

// Dial opens a tunnel to the relay at an HTTPS endpoint.
func Dial(ctx context.Context, dial addrguard.DialFunc, endpoint, relayID string) (net.Conn, error) {
	keep := func() bool { return true }
	dialer := websocket.Dialer{
		TLSClientConfig: relaytls.ClientConfigForID(relayID),
		// The library honours a context's deadline, but not its end.
		NetDialContext: func(dialling context.Context, network, address string) (net.Conn, error) {
			raw, err := dial(dialling, network, address)
			if err == nil {
				keep = context.AfterFunc(ctx, func() { raw.Close() })
			}
			return raw, err
		},
	}
	address := "wss" + strings.TrimSuffix(strings.TrimPrefix(endpoint, "https"), "/") + protocol.TunnelPath
	ws, res, err := dialer.DialContext(ctx, address, nil)
	if res != nil {
		res.Body.Close()
	}
	switch {
	case !keep():
		return nil, ctx.Err()
	case errors.Is(err, websocket.ErrBadHandshake):
		return nil, fmt.Errorf("the tunnel at %s was refused with HTTP status %d", endpoint, res.StatusCode)
	case err != nil:
		return nil, err
	}
	return &conn{Conn: ws, remote: ws.RemoteAddr()}, nil
}

// Nothing rests on cookies, and the handshake inside says who is there.
var upgrader = websocket.Upgrader{HandshakeTimeout: addrguard.HandshakeTimeout, CheckOrigin: func(*http.Request) bool { return true }}

// Accept turns a request into a tunnel that comes from remote. If it fails, it has answered.
func Accept(w http.ResponseWriter, r *http.Request, remote net.Addr) (net.Conn, error) {
	ws, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: ws, remote: remote}, nil
}

// conn takes one reader and one writer at a time.
type conn struct {
	*websocket.Conn
	remote  net.Addr
	message io.Reader // nil between messages
}

func (c *conn) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if c.message == nil {
			_, c.message, err = c.NextReader()
			if err != nil {
				return 0, err
			}
		}
		n, err = c.message.Read(p)
		if errors.Is(err, io.EOF) {
			c.message, err = nil, nil
		}
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.WriteMessage(websocket.BinaryMessage, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}
