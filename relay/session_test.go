package relay_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

func TestDescriptorAndInfo(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		c := w.dial(r)
		descriptor, info := c.ok("relay.descriptor", nil), c.ok("relay.info", object{})
		same(w, "$type", descriptor.Str("$type"), "meshline.relay.descriptor")
		same(w, "the IDs", []string{descriptor.Str("relay_id"), info.Str("relay_id")}, []string{c.relayID, c.relayID})
		for _, prefix := range []string{r.Endpoint(), "wss" + strings.TrimPrefix(r.Endpoint(), "https"), "/ip4/127.0.0.1/tcp/"} {
			if !slices.ContainsFunc(descriptor["endpoints"].([]any), func(e any) bool { return strings.HasPrefix(e.(string), prefix) }) {
				w.Errorf("no endpoint starts with %s", prefix)
			}
		}
		same(w, "the retention", info.Obj("limits").Int("message_retention"), 30*24*3600)

		w.pass(8 * 24 * time.Hour)
		if c.ok("relay.descriptor", nil).Int("expires_at") <= w.now().Unix() {
			w.Error("an expired descriptor was served")
		}
		c.refused("method_not_found", "relay.Info", object{})
	})
}

func TestChallengeIsUsedOnce(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		u, c := w.user(r), w.dial(r)
		nonce := func(a *raw.Account) string { return c.ok("auth.challenge", object{"account": a.ID}).Str("nonce") }
		proof := func() object { return u.device.Proof(c.relayID, c.Origin, nonce(u.account)) }

		for code, spoil := range map[string]object{
			"invalid_signature": {"device_signature": raw.Random(64)},
			"bad_request":       {"timestamp": "now"},
			"clock_skew":        {"timestamp": w.now().Unix() - 600},
		} {
			good := proof()
			for name, value := range spoil {
				c.refused(code, "auth.device.verify", good.With(name, value))
			}
			c.refused("unauthorized", "auth.device.verify", good)
		}
		late := nonce(u.account)
		w.pass(3 * time.Minute)
		c.refused("unauthorized", "auth.device.verify", u.device.Proof(c.relayID, c.Origin, late))

		stranger, strangerDevice := w.newAccount()
		c.refused("unauthorized", "auth.device.verify", u.device.Proof(c.relayID, c.Origin, nonce(stranger)))
		c.refused("unauthorized", "auth.account.verify", u.account.Proof(c.relayID, c.Origin, nonce(stranger)))
		c.refused("invalid_signature", "auth.device.verify", u.device.Proof(c.relayID, "https://other.example.org", nonce(u.account)))
		c.refused("invalid_signature", "auth.account.verify", u.account.Proof(stranger.RelayID, c.Origin, nonce(u.account)))
		c.refused("device_unknown", "auth.device.verify", u.account.NewDevice(year).Proof(c.relayID, c.Origin, nonce(u.account)))
		c.refused("device_unknown", "auth.device.verify", strangerDevice.Proof(c.relayID, c.Origin, nonce(stranger)))
		c.refused("bad_request", "auth.challenge", object{"account": raw.NewAccount("neo:1:0x").ID})

		good := proof()
		same(w, "the mode", c.ok("auth.device.verify", good).Str("mode"), "device")
		c.refused("unauthorized", "auth.device.verify", good)
	})
}

func TestSessionModes(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		u, other := w.user(r), w.user(r)
		nobody, owner := w.dial(r), w.signIn(r, u.account, nil)
		for method, params := range map[string]object{
			"profile.publish":         u.device.Profile(true),
			"profile.resolve":         u.id(),
			"device.state.resolve":    other.id(),
			"message.send":            u.message(u),
			"message.delivery.status": {"message_id": "msg_" + raw.Random(16)},
			"message.timeline.sync":   {},
		} {
			nobody.refused("unauthorized", method, params)
			owner.refused("forbidden", method, params)
		}
		u.refused("forbidden", "account.route.publish", u.draft(r))
		same(w, "the owner's read", owner.ok("device.state.resolve", u.id()), u.ok("device.state.resolve", u.id()))
		same(w, "the public route", nobody.ok("account.route.resolve", u.id()), u.route)
		nobody.Token = "not a token"
		nobody.refused("unauthorized", "message.timeline.sync", object{})
	})
}

func TestSessionEnds(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		u := w.user(r)
		brief, removed := u.account.NewDevice(10*time.Minute), u.account.NewDevice(year)
		u.ok("device.state.publish", u.account.State(u.device, brief, removed))
		c := w.dial(r)
		credentials, err := c.SignIn(c.relayID, u.account, brief)
		w.check(err)
		same(w, "the session's end", credentials.Int("expires_at"), brief.Certificate.Int("expires_at"))

		gone := w.signIn(r, u.account, removed)
		u.ok("device.state.publish", u.account.State(u.device, brief))
		same(w, "the removed device's session has ended", gone.ended(), true)
		c.ok("device.state.resolve", u.id())
		w.pass(10 * time.Minute)
		c.refused("unauthorized", "device.state.resolve", u.id())
		u.ok("device.state.resolve", u.id())
	})
}

func TestWebSocketKeepsItsIdentity(t *testing.T) {
	w := newWorld(t)
	r := w.relay()
	u, other := w.user(r), w.user(r)
	second := u.account.NewDevice(year)
	u.ok("device.state.publish", u.account.State(u.device, second))
	signIn := func(a *raw.Account, d *raw.Device) string {
		_, err := u.SignIn(u.relayID, a, d)
		return codeOf(err)
	}
	same(w, "another account", signIn(other.account, other.device), "forbidden")
	same(w, "another mode", signIn(u.account, nil), "forbidden")
	same(w, "another device", signIn(u.account, second), "forbidden")

	w.pass(11 * time.Hour)
	same(w, "a renewal", signIn(u.account, u.device), "success")
	w.pass(11 * time.Hour)
	u.send(u, 1)
	same(w, "the head after a renewal", u.notified("message.timeline.changed").Int("head"), 0)
	w.pass(2 * time.Hour)
	same(w, "a late renewal", signIn(u.account, u.device), "unauthorized")
}

func TestRateLimitSlowsOnlyItsCause(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay(limits(func(l *hooks.Limits) { l.AccountRate = limiter.Rate{PerSecond: 0.001, Burst: 4} }))
		u, other := w.user(r), w.user(r) // moving in took two requests
		u.ok("message.timeline.sync", nil)
		u.ok("message.timeline.sync", nil)
		if wait := u.refused("rate_limited", "message.timeline.sync", nil).Int("retry_after"); wait < 900 || wait > 1000 {
			w.Errorf("retry_after = %d, want nearly 1000", wait)
		}
		other.ok("message.timeline.sync", nil)
	})
}
