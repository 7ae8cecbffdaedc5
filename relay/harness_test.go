package relay_test

import (
	"bytes"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/addrguard/fakenet"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
	"github.com/godwit-im/godwit/test/testnet"
)

type object = raw.Object

const year = 365 * 24 * time.Hour

// world is one test's relays and users, which share a clock and a transport.
type world struct {
	testing.TB
	socket  bool
	network string
	// plain users put nothing of Godwit's in their routes.
	plain bool
	// postgres gives each served relay a database.
	postgres bool
	offset   atomic.Int64
	internet fakenet.Net
}

func newWorld(t testing.TB) *world {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	return &world{TB: t, socket: true, network: raw.OpenNetwork}
}

// onBothTransports runs a test of what the specification alone demands, and
// once more on the other back end.
func onBothTransports(t *testing.T, test func(w *world)) {
	t.Parallel()
	for name, socket := range map[string]bool{"HTTPS": false, "WebSocket": true, "PostgreSQL": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.socket, w.plain = socket, true
			w.postgres = name == "PostgreSQL"
			test(w)
		})
	}
}

func (w *world) now() time.Time       { return time.Now().Add(time.Duration(w.offset.Load())) }
func (w *world) pass(d time.Duration) { w.offset.Add(int64(d)) }

func (w *world) relay(opts ...testnet.Option) *testnet.Server {
	w.Helper()
	if w.postgres {
		database := pgtest.Shared(w.TB).URL(w.TB)
		opts = slices.Insert(opts, 0, func(o *relay.Options) { o.Database = database })
	}
	return testnet.Relay(w.TB, append([]testnet.Option{testnet.Registration("open"), testnet.Clock(w.now)}, opts...)...)
}

// public gives a relay a name on the world's pretend internet.
func (w *world) public(name string) testnet.Option {
	name += ".example.org"
	w.internet.AddPublic(name)
	return func(o *relay.Options) { o.Advertise, o.Hooks.Guard = []string{name}, w.internet.Guard() }
}

func (w *world) embed(opts relay.Options) *relay.Embedded {
	w.Helper()
	opts.Hooks.Now = w.now
	e, err := relay.EmbedWith(opts)
	w.check(err)
	w.Cleanup(func() { w.check(e.Close()) })
	w.check(e.SetNetwork(embedding.Network{Guard: opts.Hooks.Guard, Visitors: addrguard.Loopback}))
	return e
}

func limits(change func(*hooks.Limits)) testnet.Option {
	return func(o *relay.Options) { o.Hooks.Limits = change }
}

// place is a served or an embedded relay.
type place interface{ Link() string }

func (w *world) linkOf(p place) link.Relay {
	w.Helper()
	l, err := link.ParseRelay(p.Link(), "")
	w.check(err)
	return l
}

func (w *world) idOf(p place) string { return string(w.linkOf(p).Key.RelayID()) }

func (w *world) hintOf(p place) object {
	l := w.linkOf(p)
	return object{"public_key": protocol.Bytes(l.Key[:]).String(), "endpoint": l.Endpoint}
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func same[T any](w *world, what string, got, want T) {
	w.Helper()
	if g, x := raw.Canonical(got), raw.Canonical(want); !bytes.Equal(g, x) {
		w.Errorf("%s = %.600s, want %.600s", what, g, x)
	}
}

// conn fails its test when an answer is not as expected.
type conn struct {
	*raw.Conn
	w       *world
	relayID string
}

func (w *world) dial(p place) *conn {
	w.Helper()
	// A relay with a pretend public address listens on the same port of loopback.
	u, err := url.Parse(w.linkOf(p).Endpoint)
	w.check(err)
	c, err := raw.Dial("https://127.0.0.1:"+u.Port()+u.Path, relaytls.ClientConfigForID(w.idOf(p)), w.socket)
	w.check(err)
	c.Origin = "https://" + u.Host
	w.Cleanup(c.Close)
	return &conn{c, w, w.idOf(p)}
}

func (w *world) signIn(p place, a *raw.Account, d *raw.Device) *conn {
	w.Helper()
	c := w.dial(p)
	_, err := c.SignIn(c.relayID, a, d)
	w.check(err)
	return c
}

func (c *conn) ok(method string, params object) object {
	c.w.Helper()
	result, err := c.Call(method, params)
	if err != nil {
		c.w.Fatalf("%s: %v", method, err)
	}
	return result
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*raw.Refusal](err); ok {
		return refusal.Code
	} else if err != nil {
		return err.Error()
	}
	return "success"
}

// refused expects a refusal, and returns its data.
func (c *conn) refused(code, method string, params object) object {
	c.w.Helper()
	_, err := c.Call(method, params)
	refusal, _ := errors.AsType[*raw.Refusal](err)
	if codeOf(err) != code {
		c.w.Errorf("%s: got %v, want %s", method, err, code)
		return nil
	}
	return refusal.Data
}

// ended reports whether the session is over: refused, or closed a moment later.
func (c *conn) ended() bool {
	_, err := c.Call("message.timeline.sync", nil)
	_, answered := errors.AsType[*raw.Refusal](err)
	return codeOf(err) == "unauthorized" || err != nil && !answered && c.Socket != nil
}

// notified waits for a notification, skipping others, and returns its parameters.
func (c *conn) notified(method string) object {
	c.w.Helper()
	for timeout := time.After(raw.Patience); ; {
		select {
		case n, open := <-c.Notifications:
			if !open {
				c.w.Fatalf("the connection closed before %s", method)
			} else if n.Str("method") == method {
				return n.Obj("params")
			}
		case <-timeout:
			c.w.Fatalf("no %s", method)
		}
	}
}

// timeline returns the IDs of the messages that the session's device can read.
func (c *conn) timeline() []string {
	c.w.Helper()
	ids := []string{}
	for after, more := int64(-1), true; more; {
		page := c.ok("message.timeline.sync", object{"after": after})
		for _, item := range page.List("items") {
			ids, after = append(ids, item.Obj("envelope").Str("message_id")), item.Int("sequence")
		}
		more = page["has_more"] == true
	}
	return ids
}

// settled waits for a message's final status.
func (c *conn) settled(id string) (status object) {
	c.w.Helper()
	wait.Until(c.w, "the delivery has ended", func() bool {
		status = c.ok("message.delivery.status", object{"message_id": id})
		return status.Str("status") != "delivering"
	})
	return status
}

func (c *conn) delivered(ids ...string) {
	c.w.Helper()
	for _, id := range ids {
		if status := c.settled(id); status.Str("status") != "target_accepted" {
			c.w.Fatalf("the delivery ended as %v", status)
		}
	}
}

// user is an account with a device that is signed in at its home.
type user struct {
	*conn
	account *raw.Account
	device  *raw.Device
	home    place
	route   object
}

func (w *world) newAccount() (*raw.Account, *raw.Device) {
	a := raw.NewAccount(w.network)
	a.Now = w.now
	return a, a.NewDevice(year)
}

func (w *world) user(home place) *user {
	w.Helper()
	u := &user{conn: &conn{w: w}}
	u.account, u.device = w.newAccount()
	u.moveTo(home)
	return u
}

func (u *user) draft(home place, fields ...any) object {
	if hint := u.w.hintOf(home); !u.w.plain {
		if !strings.Contains(hint.Str("endpoint"), ".example.org") {
			delete(hint, "endpoint") // it is not public
		}
		fields = append(fields, "godwit_relay", hint)
	}
	return u.account.Route(u.w.idOf(home), fields...)
}

// moveTo takes the specification's steps, and tells nobody else.
func (u *user) moveTo(home place, fields ...any) {
	u.w.Helper()
	owner := u.w.signIn(home, u.account, nil)
	if token := u.w.linkOf(home).Token; len(token) > 0 {
		owner.ok("godwit.account.admit", object{"token": protocol.Bytes(token).String()})
	}
	owner.ok("device.state.publish", u.account.State(u.device))
	u.route, u.home = owner.ok("account.route.publish", u.draft(home, fields...)), home
	owner.Close()
	u.reconnect()
}

func (u *user) reconnect() {
	u.w.Helper()
	u.conn = u.w.signIn(u.home, u.account, u.device)
}

func (u *user) id() object { return object{"account": u.account.ID} }

func (u *user) card() object {
	return object{"route": u.route, "descriptor": u.ok("relay.descriptor", nil)}
}

// meet has two users introduce each other's relays, as contacts do.
func (u *user) meet(other *user) {
	u.w.Helper()
	u.ok("godwit.relay.introduce", object{"relay": u.w.hintOf(other.home), "account": other.account.ID})
	other.ok("godwit.relay.introduce", object{"card": u.card()})
}

// message returns the parameters of a message.send under the recipient's grant.
func (u *user) message(to *user, fields ...any) object {
	params := object{"envelope": u.device.Envelope(to.account, 1024, fields...), "recipient_boxes": raw.Boxes(to.device)}
	if to != u {
		params["authorization"] = to.device.Grant(u.account)
	}
	return params
}

func idOf(message object) string { return message.Obj("envelope").Str("message_id") }

// send submits n messages, and returns their IDs.
func (u *user) send(to *user, n int) (ids []string) {
	u.w.Helper()
	for range n {
		m := u.message(to)
		u.ok("message.send", m)
		ids = append(ids, idOf(m))
	}
	return ids
}

// holds expects exactly these messages in the timeline, in order.
func (c *conn) holds(ids ...[]string) {
	c.w.Helper()
	same(c.w, "the timeline", c.timeline(), append([]string{}, slices.Concat(ids...)...))
}
