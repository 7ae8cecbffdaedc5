package relay_test

import (
	"strings"
	"testing"
	"time"

	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

func TestStagingAndRoutePublication(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		a, d := w.newAccount()
		owner, id := w.signIn(r, a, nil), object{"account": a.ID}
		route := func(fields ...any) object { return a.Route(owner.relayID, fields...) }
		owner.refused("not_found", "account.route.resolve", id)
		owner.refused("state_conflict", "account.route.publish", route())

		older, state := a.State(d), a.State(d)
		staged := owner.ok("device.state.publish", state)
		same(w, "the status", staged.Str("status"), "staged")
		w.pass(time.Minute)
		same(w, "a repeat", owner.ok("device.state.publish", state), staged)
		owner.refused("stale_state", "device.state.publish", older)
		owner.refused("state_conflict", "device.state.publish", a.Sign(state.With("x", 1), "account_signature"))
		owner.refused("target_not_local", "device.state.resolve", id)
		_, err := w.dial(r).SignIn(owner.relayID, a, d)
		same(w, "a staged device's sign-in", codeOf(err), "device_unknown")

		other, _ := w.newAccount()
		owner.refused("forbidden", "account.route.publish", other.Route(owner.relayID))
		owner.refused("bad_request", "account.route.publish", a.Route(other.RelayID))
		owner.refused("bad_request", "account.route.publish", route().With("relay_signature", raw.Random(64)))
		owner.refused("bad_request", "account.route.publish", route("expires_at", w.now().AddDate(11, 0, 0).Unix()))
		owner.refused("invalid_signature", "account.route.publish", route().With("revision", 999))
		owner.refused("clock_skew", "account.route.publish", route("updated_at", w.now().Unix()+600))
		// The draft fits in 4 KiB, but not with the relay's signature.
		owner.refused("request_too_large", "account.route.publish", route("x", strings.Repeat("x", 4090-len(raw.Canonical(route("x", ""))))))
		owner.refused("not_found", "account.route.resolve", id)

		earlier, draft := route(), route("unknown", object{"kept": true})
		final := owner.ok("account.route.publish", draft)
		same(w, "the route without the relay's signature", final.With("relay_signature", nil), draft)
		same(w, "a repeat", owner.ok("account.route.publish", draft), final)
		owner.refused("stale_state", "account.route.publish", earlier)
		owner.refused("state_conflict", "account.route.publish", route("revision", draft["revision"]))
		same(w, "the route", owner.ok("account.route.resolve", id), final)
		same(w, "the staged state, repeated", owner.ok("device.state.publish", state), object{"status": "accepted"})
	})
}

func TestStagedStateAndRoutesExpire(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		a, d := w.newAccount()
		until := w.signIn(r, a, nil).ok("device.state.publish", a.State(d)).Int("staged_until")
		w.pass(time.Unix(until+1, 0).Sub(w.now()))
		owner := w.signIn(r, a, nil)
		owner.refused("state_conflict", "account.route.publish", a.Route(owner.relayID))

		owner.ok("device.state.publish", a.State(d))
		long := a.Route(owner.relayID)
		owner.ok("account.route.publish", long)
		owner.ok("account.route.publish", a.Route(owner.relayID, "expires_at", w.now().Unix()+60))
		w.pass(2 * time.Minute)
		owner.refused("not_found", "account.route.resolve", object{"account": a.ID})
		owner.refused("stale_state", "account.route.publish", long)
		owner.ok("account.route.publish", a.Route(owner.relayID))
		w.signIn(r, a, d).holds()
	})
}

func TestDeviceStateUpdates(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		u, other := w.user(r), w.user(r)
		devices := []*raw.Device{u.device}
		for range 8 {
			devices = append(devices, u.account.NewDevice(year))
		}
		u.refused("bad_request", "device.state.publish", u.account.State(devices...))
		u.refused("bad_request", "device.state.publish", u.account.State(u.device, u.device))
		u.refused("bad_request", "device.state.publish", u.account.State(u.account.NewDevice(721*24*time.Hour)))
		u.refused("forbidden", "device.state.publish", other.account.State(other.device))
		u.refused("invalid_signature", "device.state.publish", u.account.State(u.device).With("revision", 99))
		u.refused("request_too_large", "device.state.publish", u.account.State(u.device).With("x", strings.Repeat("x", 128<<10)))

		older, state := u.account.State(u.device), u.account.State(devices[:8]...)
		same(w, "the result", u.ok("device.state.publish", state), object{"status": "accepted"})
		u.refused("stale_state", "device.state.publish", older)
		u.refused("state_conflict", "device.state.publish", u.account.Sign(state.With("x", 1), "account_signature"))
		same(w, "the state", u.ok("device.state.resolve", u.id()), state)
		if w.socket {
			same(w, "the notified revision", u.notified("device.state.changed").Int("revision"), state.Int("revision"))
		}
	})
}

// checkQueries holds whether or not the two share a relay.
func checkQueries(w *world, u, target *user) {
	state := target.ok("device.state.resolve", target.id())
	query := func(auth object) object { return u.device.Query(target.account, auth) }
	resolve := "device.state.resolve"
	stranger, _ := w.newAccount()

	u.refused("forbidden", resolve, target.id())
	u.refused("not_found", "profile.resolve", target.id())
	same(w, "by grant", u.ok(resolve, query(target.device.Grant(u.account))), state)
	same(w, "by invite", u.ok(resolve, query(target.device.Invite(time.Hour))), state)

	profile := target.device.Profile(true, "nickname", "Bob", "unknown", 1)
	target.ok("profile.publish", profile)
	same(w, "the profile", u.ok("profile.resolve", target.id()), object{"profile": profile, "signer_certificate": target.device.Certificate})
	same(w, "by discovery", u.ok(resolve, target.id()), state)

	// None of these falls back to discovery.
	good := query(target.device.Grant(u.account))
	u.refused("forbidden", resolve, query(target.device.Grant(stranger)))
	u.refused("forbidden", resolve, query(target.device.Invite(-time.Second)))
	u.refused("forbidden", resolve, query(target.account.NewDevice(year).Invite(time.Hour)))
	u.refused("forbidden", resolve, target.device.Query(u.account, u.device.Grant(target.account)))
	u.refused("forbidden", resolve, u.device.Query(u.account, u.device.Invite(time.Hour)))
	u.refused("invalid_signature", resolve, query(target.device.Invite(time.Hour).With("device_signature", raw.Random(64))))
	u.refused("invalid_signature", resolve, good.With("x", 1))
	u.refused("clock_skew", resolve, u.device.Sign(good.With("created_at", w.now().Unix()-3600)))
	u.refused("bad_request", resolve, good.With("device_signature", nil))
	u.refused("route_not_found", resolve, object{"account": stranger.ID})
}

func TestQueriesOnOneRelay(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		checkQueries(w, w.user(r), w.user(r))
	})
}

func TestQueriesAcrossRelays(t *testing.T) {
	onBothTransports(t, func(w *world) {
		u, target := w.user(w.relay()), w.user(w.relay())
		u.meet(target)
		checkQueries(w, u, target)
	})
}

func TestProfileRules(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		u, other := w.user(r), w.user(r)
		now := w.now().Unix()
		profile := func(fields ...any) object {
			return u.device.Profile(false, append([]any{"updated_at", now}, fields...)...)
		}
		u.ok("profile.publish", profile("nickname", "first"))
		last := profile("nickname", strings.Repeat("n", 256))
		u.ok("profile.publish", last)
		u.refused("stale_state", "profile.publish", profile("updated_at", now-1))
		u.refused("clock_skew", "profile.publish", profile("updated_at", now+600))
		u.refused("bad_request", "profile.publish", profile("nickname", strings.Repeat("n", 257)))
		u.refused("bad_request", "profile.publish", profile("nickname", "  "))
		u.refused("request_too_large", "profile.publish", profile("x", strings.Repeat("x", 8<<10)))
		u.refused("invalid_signature", "profile.publish", profile().With("public_discovery", true))
		u.refused("forbidden", "profile.publish", other.device.Profile(true))
		same(w, "the profile", other.ok("profile.resolve", u.id()).Obj("profile"), last)
	})
}
