package relay_test

import (
	"testing"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/internal/relaytls"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

func TestWhatFollowsASignInIsServedAfterIt(t *testing.T) {
	w := newWorld(t)
	r := w.relay()
	u, c := w.user(r), w.dial(r)
	for want, device := range map[string]*raw.Device{"result": u.device, "error": u.account.NewDevice(year)} {
		socket, err := raw.DialSocket(r.Endpoint(), relaytls.ClientConfigForID(c.relayID))
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		nonce := c.ok("auth.challenge", object{"account": u.account.ID}).Str("nonce")
		method, params := "auth.device.verify", device.Proof(c.relayID, c.Origin, nonce)
		const requests = 100 // more than the relay serves at once
		for id := range requests {
			if err := socket.WriteMessage(websocket.TextMessage, raw.Canonical(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params})); err != nil {
				t.Fatal(err)
			}
			method, params = "message.timeline.sync", object{}
		}
		for i := range requests {
			var answer map[string]any
			if err := socket.ReadJSON(&answer); err != nil || answer[want] == nil || i == 0 && answer["id"] != 0.0 {
				t.Fatalf("answer %d is %v, %v", i, answer, err)
			}
		}
	}
}
