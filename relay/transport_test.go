package relay_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
	"github.com/godwit-im/godwit/test/testnet"
)

const mebibyte = 1 << 20

// padded returns a JSON object of exactly size bytes.
func padded(o object, size int) []byte {
	return raw.Canonical(o.With("pad", strings.Repeat("x", size-len(raw.Canonical(o.With("pad", ""))))))
}

func TestHTTPRequests(t *testing.T) {
	w := newWorld(t)
	w.socket = false
	u := w.user(w.relay())
	account, body := url.QueryEscape(u.account.ID), string(raw.Canonical(u.id()))
	const jsonType = "application/json"
	for _, c := range []struct{ verb, path, contentType, body, want string }{
		{"POST", "auth/challenge", `Application/JSON ; Charset="UTF-8"`, body, "success"},
		{"POST", "auth/challenge", "application/json; charset=latin1", body, "bad_request"},
		{"POST", "auth/challenge", "text/plain", body, "bad_request"},
		{"POST", "auth/challenge", "", body, "bad_request"},
		{"POST", "auth/challenge?account=" + account, jsonType, "", "bad_request"},
		{"POST", "auth/challenge", jsonType, body + " {}", "bad_request"},
		{"POST", "auth/challenge", jsonType, "[" + body + "]", "bad_request"},
		{"POST", "auth/challenge", jsonType, `{"account":null}`, "bad_request"},
		{"POST", "auth/challenge", jsonType, body[:len(body)-1] + "," + body[1:], "bad_request"},
		{"POST", "auth/challenge", jsonType, body[:len(body)-1] + `,"x":"` + "\xff" + `"}`, "bad_request"},
		{"POST", "auth/challenge", jsonType, string(padded(u.id(), mebibyte)), "success"},
		{"POST", "auth/challenge", jsonType, string(padded(u.id(), mebibyte+1)), "request_too_large"},
		{"GET", "auth/challenge?account=" + account, "", "", "method_not_found"},
		{"GET", "message/timeline/sync?%61fter=%2D1&limit=9007199254740991&x=1&x=%zz;", "", "", "success"},
		{"GET", "message/timeline/sync?after=-1&after=-1", "", "", "bad_request"},
		{"GET", "message/timeline/sync?limit=01", "", "", "bad_request"},
		{"GET", "message/timeline/sync?limit=1.0", "", "", "bad_request"},
		{"GET", "message/timeline/sync?limit=", "", "", "bad_request"},
		{"GET", "message/timeline/sync?limit=9007199254740992", "", "", "bad_request"},
		{"GET", "device/state/resolve?account=" + account, "", "", "success"},
		{"GET", "device/state/resolve?account=" + url.QueryEscape(account), "", "", "bad_request"},
		{"GET", "device/state/resolve?account=" + account + "&created_at=1", "", "", "bad_request"},
		{"GET", "device/state/resolve?account=%ff", "", "", "bad_request"},
		{"GET", "device/state/resolve", "", "", "bad_request"},
		{"POST", "device/state/resolve", jsonType, body, "bad_request"},
		{"GET", "channel/subscribe", "", "", "method_not_found"},
	} {
		if _, err := u.HTTP(c.verb, c.path, c.contentType, []byte(c.body)); codeOf(err) != c.want {
			t.Errorf("%s %s %q %.80s: got %v, want %s", c.verb, c.path, c.contentType, c.body, err, c.want)
		}
	}
	same(w, "the result of profile.publish", u.ok("profile.publish", u.device.Profile(false)), nil)
}

func (w *world) bareSocket(r *testnet.Server) *websocket.Conn {
	socket, err := raw.DialSocket(r.Endpoint(), relaytls.ClientConfigForID(string(r.ID())))
	w.check(err)
	w.Cleanup(func() { socket.Close() })
	w.check(socket.SetReadDeadline(time.Now().Add(raw.Patience)))
	return socket
}

// bareSignIn returns a device's connection that nothing reads any more.
func (w *world) bareSignIn(r *testnet.Server, u *user, d *raw.Device) *websocket.Conn {
	socket := w.bareSocket(r)
	call := func(method string, params object) object {
		var answer object
		w.check(socket.WriteJSON(object{"jsonrpc": "2.0", "id": 0, "method": method, "params": params}))
		w.check(socket.ReadJSON(&answer))
		return answer.Obj("result")
	}
	call("auth.device.verify", d.Proof(u.relayID, u.Origin, call("auth.challenge", u.id()).Str("nonce")))
	return socket
}

func closeCode(socket *websocket.Conn) int {
	for {
		_, _, err := socket.ReadMessage()
		if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
			return closed.Code
		} else if err != nil {
			return 0
		}
	}
}

func TestJSONRPCFrames(t *testing.T) {
	w := newWorld(t)
	socket := w.bareSocket(w.relay())
	info := `"jsonrpc":"2.0","method":"relay.info"`
	longest := `"` + strings.Repeat("i", 128) + `"`
	for _, c := range []struct {
		frame, id string
		code      int
	}{
		{`{"id":1,` + info + `}`, `1`, 0},
		{`{"id":` + longest + `,"params":{},"extra":[null],` + info + `}`, longest, 0},
		{string(padded(object{"jsonrpc": "2.0", "id": 2, "method": "relay.info"}, mebibyte)), `2`, 0},
		{`{"id":1,`, `null`, -32700},
		{`{"id":1,` + info + `}{}`, `null`, -32700},
		{`[{"id":1,` + info + `}]`, `null`, -32600},
		{`7`, `null`, -32600},
		{`{` + info + `}`, `null`, -32600},
		{`{"id":null,` + info + `}`, `null`, -32600},
		{`{"id":1.5,` + info + `}`, `null`, -32600},
		{`{"id":9007199254740992,` + info + `}`, `null`, -32600},
		{`{"id":"i` + longest[1:] + `,` + info + `}`, `null`, -32600},
		{`{"id":3,"jsonrpc":"1.0","method":"relay.info"}`, `3`, -32600},
		{`{"id":4,"jsonrpc":"2.0","method":5}`, `4`, -32600},
		{`{"id":5,"jsonrpc":"2.0","method":"relay.nothing"}`, `5`, -32601},
		{`{"id":6,"params":null,` + info + `}`, `6`, -32602},
		{`{"id":7,"params":[],` + info + `}`, `7`, -32602},
	} {
		var answer struct {
			ID    json.RawMessage
			Error struct{ Code int }
		}
		w.check(socket.WriteMessage(websocket.TextMessage, []byte(c.frame)))
		w.check(socket.ReadJSON(&answer))
		if string(answer.ID) != c.id || answer.Error.Code != c.code {
			t.Errorf("%.80s: got id %s and code %d, want %s and %d", c.frame, answer.ID, answer.Error.Code, c.id, c.code)
		}
	}
}

func TestCloseCodes(t *testing.T) {
	w := newWorld(t)
	r := w.relay()
	for _, c := range []struct {
		kind int
		data []byte
		code int
	}{
		{websocket.BinaryMessage, []byte("{}"), 1003},
		{websocket.TextMessage, []byte("\"\xff\""), 1007},
		{websocket.TextMessage, bytes.Repeat([]byte(" "), mebibyte+1), 1009},
	} {
		socket := w.bareSocket(r)
		w.check(socket.WriteMessage(c.kind, c.data))
		same(w, "the close code", closeCode(socket), c.code)
	}
	socket := w.bareSocket(r)
	wait.Until(w, "only one connection is left", func() bool { return r.Status().Connections == 1 })
	r.Stop()
	same(w, "the close code of a relay that stops", closeCode(socket), 1001)
}

func TestPings(t *testing.T) {
	w := newWorld(t)
	r := w.relay(limits(func(l *hooks.Limits) { l.PingInterval = 2 * time.Second }))
	u := w.user(r)
	w.bareSocket(r) // never read, so it answers no ping
	same(w, "the close code of an idle connection without a session", closeCode(w.bareSocket(r)), 1008)
	wait.Until(w, "the silent connection is gone", func() bool { return r.Status().Connections == 1 })
	u.ok("message.timeline.sync", nil)
}

func TestRelayWithoutWebSocket(t *testing.T) {
	w := newWorld(t)
	w.socket = false
	r := w.relay(testnet.NoWebSocket)
	u := w.user(r)
	u.holds(u.send(u, 1))
	if bytes.Contains(raw.Canonical(u.ok("relay.descriptor", nil)), []byte("wss:")) {
		t.Error("the descriptor lists a WebSocket endpoint")
	}
	if _, err := raw.DialSocket(r.Endpoint(), relaytls.ClientConfigForID(u.relayID)); !errors.Is(err, websocket.ErrBadHandshake) {
		t.Errorf("a WebSocket handshake gave %v", err)
	}
}

// A client that asks for large pages and never reads holds up nobody, not even a stop.
func TestSlowReader(t *testing.T) {
	w := newWorld(t)
	r := w.relay()
	u := w.user(r)
	for range 3 {
		u.ok("message.send", u.message(u).With("envelope", u.device.Envelope(u.account, 190_000)))
	}
	socket := w.bareSignIn(r, u, u.device)
	for id := range 200 {
		w.check(socket.WriteJSON(object{"jsonrpc": "2.0", "id": id, "method": "message.timeline.sync"}))
	}
	u.delivered(u.send(u, 5)...)
	r.Stop()
}

func TestRevokedConnectionIsClosed(t *testing.T) {
	w := newWorld(t)
	r := w.relay()
	u := w.user(r)
	removed := u.account.NewDevice(year)
	u.ok("device.state.publish", u.account.State(u.device, removed))
	socket := w.bareSignIn(r, u, removed)
	u.ok("device.state.publish", u.account.State(u.device))
	same(w, "the close code", closeCode(socket), 1008)
}
