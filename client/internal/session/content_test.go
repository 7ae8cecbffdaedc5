package session

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
)

func TestContentGoesThroughTheProxy(t *testing.T) {
	fake := func(name string) addrguard.DialFunc {
		return func(context.Context, string, string) (net.Conn, error) { return nil, errors.New(name) }
	}
	d := &Dialer{Dial: fake("direct"), Proxy: fake("proxy"), Local: func(id protocol.RelayID) bool { return id == "embedded" }}
	for _, c := range []struct{ relay, host, want string }{
		{"embedded", "127.0.0.1", "direct"},
		{"embedded", "192.168.1.4", "direct"},
		{"embedded", "relay.example.org", "proxy"},
		{"other", "127.0.0.1", "proxy"},
	} {
		if _, err := d.DialFor(protocol.RelayID(c.relay), c.host)(t.Context(), "tcp", ""); err.Error() != c.want {
			t.Errorf("%+v goes by %v", c, err)
		}
	}
}
