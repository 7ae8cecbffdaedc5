package relay_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

const month = 30 * 24 * time.Hour

func TestSendAndSync(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		alice, bob := w.user(r), w.user(r)
		box := raw.Boxes(bob.device)[0].With("unknown", "kept")
		m := alice.message(bob, "unknown", 1).With("recipient_boxes", []object{box}, "sender_boxes", raw.Boxes(alice.device))
		status := alice.ok("message.send", m)
		same(w, "the status", status.Str("status"), "target_accepted")
		same(w, "the status, asked for", alice.settled(idOf(m)), status)
		bob.refused("not_found", "message.delivery.status", object{"message_id": idOf(m)})
		if w.socket {
			same(w, "the notified head", bob.notified("message.timeline.changed"), object{"head": 0})
		}
		same(w, "the page", bob.ok("message.timeline.sync", nil), object{
			"items":        []object{{"sequence": 0, "envelope": m["envelope"], "key_box": box, "accepted_at": status["accepted_at"]}},
			"certificates": []object{alice.device.Certificate},
			"has_more":     false,
		})
		alice.send(bob, 1) // without sender boxes it leaves no copy
		alice.holds([]string{idOf(m)}, alice.send(alice, 1))
	})
}

func TestRefusedMessagesLeaveNothing(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		alice, bob := w.user(r), w.user(r)
		id, unlisted := "msg_"+raw.Random(16), bob.account.NewDevice(year)
		message := func(fields ...any) object {
			return alice.message(bob, append(fields, "message_id", id)...).With("sender_boxes", raw.Boxes(alice.device))
		}
		m := message()
		for _, c := range []struct {
			code   string
			params object
		}{
			{"forbidden", m.With("authorization", nil)},
			{"forbidden", m.With("authorization", bob.device.Invite(-time.Second))},
			{"forbidden", m.With("authorization", unlisted.Grant(alice.account))},
			{"forbidden", m.With("authorization", alice.device.Grant(bob.account))},
			{"forbidden", bob.message(alice)},
			{"invalid_signature", m.With("envelope", m.Obj("envelope").With("x", 1))},
			{"invalid_signature", m.With("authorization", m.Obj("authorization").With("x", 1))},
			{"device_unknown", m.With("recipient_boxes", raw.Boxes(unlisted))},
			{"device_unknown", m.With("sender_boxes", raw.Boxes(unlisted))},
			{"clock_skew", message("created_at", w.now().Unix()+600)},
			{"message_expired", message("created_at", w.now().Add(-month).Unix())},
			{"bad_request", m.With("recipient_boxes", raw.Boxes())},
			{"bad_request", m.With("sender_boxes", raw.Boxes())},
			{"bad_request", m.With("recipient_boxes", raw.Boxes(bob.device, bob.device))},
			{"bad_request", message("to", raw.NewAccount("neo:1:0x").ID)},
			{"bad_request", alice.message(alice).With("sender_boxes", raw.Boxes(alice.device))},
			{"request_too_large", m.With("envelope", alice.device.Envelope(bob.account, 200_000))},
		} {
			alice.refused(c.code, "message.send", c.params)
		}
		alice.refused("not_found", "message.delivery.status", object{"message_id": id})
		alice.refused("bad_request", "message.timeline.sync", object{"after": 0})
		bob.holds()

		bob.ok("profile.publish", bob.device.Profile(true))
		alice.refused("forbidden", "message.send", m.With("authorization", bob.device.Invite(-time.Second)))
		alice.ok("message.send", m.With("authorization", nil, "recipient_boxes", raw.Boxes(unlisted, bob.device)))
		bob.holds([]string{id})
	})
}

func TestRepeatsGetTheFirstAnswer(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		alice, bob := w.user(r), w.user(r)
		m := alice.message(bob, "created_at", w.now().Add(time.Hour-month).Unix()).With("authorization", bob.device.Invite(time.Hour))
		var copies sync.WaitGroup
		for range 8 {
			copies.Go(func() {
				_, err := alice.Call("message.send", m)
				same(w, "a concurrent copy", codeOf(err), "success")
			})
		}
		copies.Wait()
		first := alice.settled(idOf(m))

		// By now the invite has expired, and the message is past the age limit.
		r.Stop()
		w.pass(2 * time.Hour)
		r.Start()
		alice.reconnect()
		bob.reconnect()
		same(w, "a late repeat", alice.ok("message.send", m), first)
		alice.refused("state_conflict", "message.send", m.With("x", 1))
		alice.refused("state_conflict", "message.send", m.With("recipient_boxes", raw.Boxes(bob.device)))
		bob.holds([]string{idOf(m)})
	})
}

func TestPagesShowOnlyWhatADeviceMayRead(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay()
		u := w.user(r)
		second, later := u.account.NewDevice(year), u.account.NewDevice(year)
		u.ok("device.state.publish", u.account.State(u.device, second))
		var shared []string
		for range 3 {
			m := u.message(u).With("recipient_boxes", raw.Boxes(u.device, second, later))
			u.ok("message.send", m)
			shared = append(shared, idOf(m))
			u.send(u, 20)
		}
		u.ok("device.state.publish", u.account.State(u.device, second, later))
		w.signIn(r, u.account, later).holds()

		c := w.signIn(r, u.account, second)
		c.holds(shared)
		for _, want := range []struct {
			after, limit, items int
			more                bool
		}{{-1, 2, 2, true}, {-1, 3, 3, false}, {21, 1, 1, false}, {42, 1, 0, false}, {62, 1e6, 0, false}} {
			page := c.ok("message.timeline.sync", object{"after": want.after, "limit": want.limit})
			same(w, "items, certificates and has_more", []any{len(page.List("items")), len(page.List("certificates")), page["has_more"]},
				[]any{want.items, min(want.items, 1), want.more})
		}
		for _, params := range []object{{"after": 63}, {"after": -2}, {"limit": 0}, {"limit": "many"}} {
			c.refused("bad_request", "message.timeline.sync", params)
		}
	})
}

func TestPagesFitAFrame(t *testing.T) {
	w := newWorld(t)
	u := w.user(w.relay())
	var ids []string
	for range 5 {
		m := u.message(u).With("envelope", u.device.Envelope(u.account, 196_000))
		u.ok("message.send", m)
		ids = append(ids, idOf(m))
	}
	if size := len(raw.Canonical(u.ok("message.timeline.sync", nil))); size > mebibyte-1024 {
		t.Errorf("a page has %d bytes", size)
	}
	u.holds(ids)
}

func TestRetentionLeavesGaps(t *testing.T) {
	onBothTransports(t, func(w *world) {
		r := w.relay(limits(func(l *hooks.Limits) { l.SweepInterval = 10 * time.Millisecond }))
		u := w.user(r)
		second := u.account.NewDevice(year)
		u.ok("device.state.publish", u.account.State(u.device, second))
		expired := u.send(u, 2)
		w.pass(10 * 24 * time.Hour)
		u.reconnect()
		kept := u.send(u, 1)

		// A shorter retention does not cut short what was promised.
		r.Stop()
		w.pass(22 * 24 * time.Hour)
		r.Start(func(o *relay.Options) { o.Retention = time.Hour })
		u.reconnect()
		wait.Until(w, "the old messages are swept", func() bool { return len(u.timeline()) < 3 })
		u.holds(kept)
		gap := func(c *conn, after int) bool {
			return c.ok("message.timeline.sync", object{"after": after})["has_retention_gap"] == true
		}
		same(w, "gaps after -1, 0 and 1", []bool{gap(u.conn, -1), gap(u.conn, 0), gap(u.conn, 1)}, []bool{true, true, false})
		same(w, "a gap for a device that could read none", gap(w.signIn(r, u.account, second), -1), false)
		u.refused("not_found", "message.delivery.status", object{"message_id": expired[0]})

		w.pass(month)
		u.reconnect()
		wait.Until(w, "everything is swept", func() bool { return len(u.timeline()) == 0 })
		u.send(u, 1)
		same(w, "the next sequence", u.ok("message.timeline.sync", nil).List("items")[0].Int("sequence"), 3)
	})
}

func TestNobodyFillsAnothersMailbox(t *testing.T) {
	w := newWorld(t)
	r := w.relay(limits(func(l *hooks.Limits) {
		// A stored message takes between 2.5 and 3 kB.
		l.Quotas.Contact, l.Quotas.Stranger, l.Quotas.Strangers, l.SweepInterval = 7000, 4000, 7000, 10*time.Millisecond
	}))
	bob, loud, quiet := w.user(r), w.user(r), w.user(r)
	ids := loud.send(bob, 2)
	same(w, "the reason", loud.refused("rate_limited", "message.send", loud.message(bob)).Str("godwit_reason"), "mailbox_full")

	request := func(from *user) object { return from.message(bob).With("authorization", bob.device.Invite(time.Hour)) }
	for range 2 {
		stranger := w.user(r)
		m := request(stranger)
		stranger.ok("message.send", m)
		stranger.refused("rate_limited", "message.send", request(stranger))
		ids = append(ids, idOf(m))
	}
	third := w.user(r)
	third.refused("rate_limited", "message.send", request(third))
	bob.holds(ids, quiet.send(bob, 2))

	w.pass(month + time.Second)
	bob.reconnect()
	loud.reconnect()
	wait.Until(w, "everything is swept", func() bool { return len(bob.timeline()) == 0 })
	bob.holds(loud.send(bob, 2))
}

func TestFullDiskAcknowledgesNothing(t *testing.T) {
	onBothTransports(t, func(w *world) {
		var full atomic.Bool
		u := w.user(w.relay(func(o *relay.Options) {
			o.Logger = nil
			o.Hooks.BeforeCommit = func() error {
				if full.Load() {
					return errors.New("no space left on device")
				}
				return nil
			}
		}))
		m := u.message(u)
		full.Store(true)
		u.refused("internal_error", "message.send", m)
		u.holds()
		full.Store(false)
		u.ok("message.send", m)
		u.holds([]string{idOf(m)})
	})
}

func TestAnEntryComesWithItsNotificationOnRequest(t *testing.T) {
	w := newWorld(t)
	w.socket = true
	r := w.relay()
	alice, bob := w.user(r), w.user(r)
	bob.ok("message.timeline.sync", object{"godwit_stream": true})
	alice.send(bob, 1)
	same(w, "the notification", bob.notified("message.timeline.changed"),
		object{"head": 0, "godwit_page": bob.ok("message.timeline.sync", nil)})

	alice.ok("message.send", alice.message(bob).With("envelope", alice.device.Envelope(bob.account, 40<<10)))
	same(w, "that of a large entry", bob.notified("message.timeline.changed"), object{"head": 1})
}
