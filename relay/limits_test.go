package relay_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
	"github.com/godwit-im/godwit/test/testnet"
)

// knock opens a WebSocket connection, and returns the status of its handshake.
func (w *world) knock(r *testnet.Server, forwardedFor string) (*websocket.Conn, int) {
	dialer := websocket.Dialer{TLSClientConfig: relaytls.ClientConfigForID(string(r.ID()))}
	socket, res, _ := dialer.Dial("wss"+strings.TrimPrefix(r.Endpoint(), "https"), http.Header{"X-Forwarded-For": {forwardedFor}})
	if res == nil {
		return nil, 0
	}
	res.Body.Close()
	if socket != nil {
		w.Cleanup(func() { socket.Close() })
	} else if res.Header.Get("Retry-After") == "" {
		w.Errorf("status %d came without Retry-After", res.StatusCode)
	}
	return socket, res.StatusCode
}

func (w *world) knocks(r *testnet.Server, forwardedFor string) int {
	_, status := w.knock(r, forwardedFor)
	return status
}

func TestConnectionsPerAddress(t *testing.T) {
	w := newWorld(t)
	r := w.relay(func(o *relay.Options) { o.Limits.ConnectionsPerAddress = 2 })
	first, _ := w.knock(r, "192.0.2.1")
	same(w, "the second and third", []int{w.knocks(r, "192.0.2.2"), w.knocks(r, "192.0.2.3")}, []int{101, 429})
	first.Close()
	wait.Until(w, "there is room again", func() bool { return w.knocks(r, "") == 101 })
}

func TestTrustedProxyNamesItsClients(t *testing.T) {
	w := newWorld(t)
	r := w.relay(func(o *relay.Options) {
		o.Limits.ConnectionsPerAddress, o.TrustedProxies = 1, []string{"127.0.0.1", " 10.0.0.0/8"}
	})
	for _, c := range []struct {
		forwardedFor string
		want         int
	}{
		{"192.0.2.1", 101}, {"192.0.2.2", 101}, {"192.0.2.1", 429},
		{"192.0.2.9, 192.0.2.1", 429}, // the client made up the first
		{"192.0.2.1, 10.1.2.3", 429},
		{"2001:db8::1", 101}, {"2001:db8::2", 429}, {"2001:db8:1::1", 101},
	} {
		same(w, "the status for "+c.forwardedFor, w.knocks(r, c.forwardedFor), c.want)
	}
}

func TestConnectionsThatDoNotSignIn(t *testing.T) {
	w := newWorld(t)
	r := w.relay(func(o *relay.Options) { o.Limits.AnonymousConnections = 1 })
	u := w.user(r)
	same(w, "the first and second", []int{w.knocks(r, ""), w.knocks(r, "")}, []int{101, 429})
	u.holds()

	// Asking for public things does not keep one open.
	c := w.dial(w.relay(func(o *relay.Options) { o.Limits.SignInSeconds = 1 }))
	wait.Until(w, "the connection is closed", func() bool {
		_, err := c.Call("relay.info", nil)
		return err != nil
	})
}

func TestAnonymousRateSparesSessions(t *testing.T) {
	w := newWorld(t)
	r := w.relay(limits(func(l *hooks.Limits) { l.AnonymousRate = limiter.Rate{PerSecond: 0.001, Burst: 8} }))
	u, c := w.user(r), w.dial(r) // three connections and two sign-ins
	c.ok("relay.info", nil)
	c.refused("rate_limited", "relay.info", nil)
	u.ok("relay.info", nil)
}

func TestOperatorsLimits(t *testing.T) {
	w := newWorld(t)
	r := w.relay(func(o *relay.Options) { o.Limits = relay.Limits{Subscriptions: 1, MailboxOwn: 4000} })
	u := w.user(r)
	same(w, "the announced limit", u.ok("relay.info", nil).Obj("limits").Int("max_group_subscriptions"), 1)
	u.refused("not_found", "group.subscribe", object{"group_ids": []string{"grp_" + raw.Random(16)}})
	u.refused("bad_request", "group.subscribe", object{"group_ids": []string{"grp_" + raw.Random(16), "grp_" + raw.Random(16)}})
	u.send(u, 1)
	u.refused("rate_limited", "message.send", u.message(u))

	for _, o := range []relay.Options{{Limits: relay.Limits{AccountRate: -1}}, {TrustedProxies: []string{"proxy"}}, {Database: "://"}} {
		o.DataDir = t.TempDir()
		if _, err := relay.Open(o); !errors.Is(err, relay.ErrOptions) {
			t.Errorf("%+v: got %v, want ErrOptions", o, err)
		}
	}
}
