package channelhost

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	network = protocol.OpenNetwork
	day     = 24 * time.Hour
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is the module on the relay's real transports and store, with a clock and limits that the
// test sets. Sessions are handed out without a challenge.
type rig struct {
	*testing.T
	socket    bool
	path      string
	id        protocol.RelayID
	limits    limits
	retention time.Duration
	visitor   protocol.AccountID // may not create
	clock     atomic.Int64
	diskFull  atomic.Bool

	host   *module.Host
	server *httptest.Server
	stop   func()
}

// onBothTransports runs a test over HTTPS and over WebSocket, which must behave alike.
func onBothTransports(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("https", func(t *testing.T) { test(newRig(t, false)) })
	t.Run("websocket", func(t *testing.T) { test(newRig(t, true)) })
}

func newRig(t *testing.T, socket bool) *rig {
	r := &rig{T: t, socket: socket, path: filepath.Join(t.TempDir(), "relay.db"), limits: defaultLimits, retention: 30 * day}
	r.id, r.stop = protocol.RelayIDOf(neo.GenerateKey().Public()), func() {}
	r.clock.Store(time.Now().Unix())
	r.restart()
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) now() time.Time { return time.Unix(r.clock.Load(), 0) }

var signIn = protocol.Method{Name: "test.session", Verb: "POST"}

type signInParams struct {
	Certificate protocol.Certificate `json:"certificate"`
	Mode        protocol.Mode        `json:"mode"`
}

// restart starts the host on what is stored, with the rig's present settings.
func (r *rig) restart() {
	r.stop()
	store := must(relaystore.Open(r.path, relaystore.Options{Now: r.now, BeforeCommit: func() error {
		if r.diskFull.Load() {
			return errors.New("no space left")
		}
		return nil
	}}))
	log, fast := slog.New(slog.DiscardHandler), limiter.Rate{PerSecond: 1e6, Burst: 1e6}
	server := api.New(api.Config{Now: r.now, Log: log, WebSocket: true, PingInterval: time.Hour, AnonymousRate: fast, AccountRate: fast})
	store.Watch(server.Woken)
	api.Handle(server, signIn, api.Public, func(_ context.Context, call *api.Call, p signInParams) (protocol.Credentials, error) {
		c := p.Certificate
		return call.SignIn(api.Session{Account: c.Account, Mode: p.Mode, Device: c.ID(network), Certificate: c, ExpiresAt: r.now().Add(300 * day).Unix()})
	})
	r.host = &module.Host{
		Env: module.Env{Store: store, API: server, Network: network, ID: r.id, Now: r.now, Log: log, Retention: r.retention},
		MayCreate: func(_ relaystore.Reader, account protocol.AccountID) error {
			if account == r.visitor {
				return protocol.Errorf(protocol.Forbidden, "not at home here")
			}
			return nil
		},
	}
	register(r.host, r.limits)
	r.server = httptest.NewTLSServer(server)
	server.SetOrigins([]string{r.server.URL})
	r.stop = func() { server.Drain(time.Second); r.server.Close(); _ = store.Close() }
}

// pass moves the clock on, and sweeps.
func (r *rig) pass(d time.Duration) {
	r.clock.Add(int64(d / time.Second))
	for must(r.host.Sweeps[0](r.Context())) {
	}
}

// want fails the test unless err has this code; "" wants success.
func (r *rig) want(code protocol.Code, err error, what string) {
	r.Helper()
	if protocol.CodeOf(err) != code || code == "" && err != nil {
		r.Fatalf("%s: got %v, want %q", what, err, code)
	}
}

// user is one device, with one session.
type user struct {
	*rig
	key    *neo.Key
	device *protocol.Device
	cert   protocol.Certificate
	mode   protocol.Mode

	at      *httptest.Server // where it has signed in
	token   string
	conn    *websocket.Conn
	changes []channel.Changed
}

func (r *rig) user() *user { return r.deviceOf(neo.GenerateKey()) }

func (r *rig) deviceOf(key *neo.Key) *user {
	device := protocol.NewDevice(protocol.Key32(protocol.Random(32)), protocol.Key32(protocol.Random(32)))
	cert := must(protocol.NewCertificate(network, key, device, r.now(), r.now().Add(day)))
	return &user{rig: r, key: key, device: device, cert: cert, mode: protocol.DeviceMode}
}

func (u *user) connect() {
	if u.at = u.server; u.socket {
		dialer := websocket.Dialer{TLSClientConfig: u.server.Client().Transport.(*http.Transport).TLSClientConfig}
		conn, response, err := dialer.Dial("wss"+strings.TrimPrefix(u.server.URL, "https")+protocol.BasePath, nil)
		u.want("", err, "dialling")
		u.conn = conn
		u.Cleanup(func() { conn.Close(); response.Body.Close() })
	}
	if u.mode != "" {
		u.token = must(ask[protocol.Credentials](u, signIn, signInParams{u.cert, u.mode})).Token
	}
}

func (u *user) call(m protocol.Method, params any) (protocol.Doc, error) {
	if u.at != u.server {
		u.connect()
	}
	doc := protocol.MustEncode(params)
	if !u.socket {
		return u.callHTTP(m, doc)
	}
	if err := u.conn.WriteMessage(websocket.TextMessage, protocol.Request{ID: protocol.RequestID(1), Method: m.Name, Params: doc}.Frame()); err != nil {
		return nil, err
	}
	for {
		if res := u.receive(); res.Err != nil {
			return nil, res.Err
		} else if res.ID != nil {
			return res.Result, nil
		}
	}
}

func (u *user) receive() protocol.Response {
	_ = u.conn.SetReadDeadline(time.Now().Add(time.Minute))
	_, frame, err := u.conn.ReadMessage()
	if len(frame) > protocol.MaxFrameSize {
		u.Errorf("a frame has %d bytes", len(frame))
	}
	res := must(protocol.ParseResponse(must(frame, err)))
	if res.Notification.Method == channel.NotifyChanged {
		var changed channel.Changed
		u.want("", protocol.Decode(res.Notification.Params, &changed), "a notification")
		u.changes = append(u.changes, changed)
	}
	return res
}

func (u *user) callHTTP(m protocol.Method, doc protocol.Doc) (protocol.Doc, error) {
	address := protocol.MethodURL(u.server.URL+protocol.BasePath, m.Name)
	if m.Verb == "GET" {
		query := url.Values{}
		for name, value := range doc.Members() {
			query.Set(name, strings.Trim(string(value), `"`))
		}
		address, doc = address+"?"+query.Encode(), nil
	}
	request := must(http.NewRequest(m.Verb, address, bytes.NewReader(doc)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(protocol.SessionHeader, u.token)
	response, err := u.server.Client().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, refusal := must(io.ReadAll(response.Body)), new(protocol.Error)
	switch response.StatusCode {
	case http.StatusOK:
		return body, nil
	case http.StatusNoContent:
		return protocol.Doc("null"), nil
	}
	return nil, protocol.First(protocol.Decode(body, refusal), refusal)
}

func ask[R any](u *user, m protocol.Method, params any) (result R, err error) {
	doc, err := u.call(m, params)
	if err == nil {
		err = protocol.DecodeNullable(doc, &result, channel.Page{}.Nullable)
	}
	return result, err
}

// do calls a method that has no result.
func (u *user) do(m protocol.Method, params any) error {
	doc, err := u.call(m, params)
	if err == nil && string(doc) != "null" {
		u.Errorf("%s has the result %s", m.Name, doc)
	}
	return err
}

// sign signs doc with some members replaced: a name and then its JSON, or "" to remove it.
func (u *user) sign(doc protocol.Doc, changes ...string) protocol.Doc {
	for change := range slices.Chunk(changes, 2) {
		if doc = doc.Without(change[0]); change[1] != "" {
			doc = doc.With(change[0], must(protocol.Canonical([]byte(change[1]))))
		}
	}
	return network.Sign(doc, u.device, "device_signature")
}

func quote[T any](v T) string { return string(protocol.MustEncode(v)) }
func text(s string) string    { return quote(protocol.Body{ContentType: protocol.PlainText, Text: s}) }

func (u *user) describe(moderators ...*user) channel.Descriptor {
	settings := channel.Settings{Name: "news"}
	for _, m := range moderators {
		settings.Moderators = append(settings.Moderators, m.cert.Account)
	}
	return must(channel.NewDescriptor(network, u.device, channel.Origin{Nonce: protocol.Random(16), Creator: u.cert.Account, RelayID: u.id}, settings, u.now()))
}

func (u *user) create(moderators ...*user) channel.ID {
	u.Helper()
	d := u.describe(moderators...)
	u.want("", u.do(channel.MethodCreate, d), "creating")
	return d.ChannelID
}

func (u *user) resolve(id channel.ID, revision *int64) (channel.Descriptor, error) {
	asked := channel.ResolveParams{ChannelID: id, Revision: revision}
	resolved, err := ask[channel.Resolved](u, channel.MethodResolve, asked)
	return resolved.Descriptor, protocol.First(err, resolved.Verify(network, u.id, asked))
}

func (u *user) current(id channel.ID) channel.Descriptor { return must(u.resolve(id, nil)) }

// rename also dismisses every moderator.
func (u *user) rename(id channel.ID, name string) error {
	return u.do(channel.MethodUpdate, must(u.current(id).Revise(network, u.device, channel.Settings{Name: name}, u.now())))
}

func (u *user) close(id channel.ID) error {
	return u.do(channel.MethodClose, must(u.current(id).Close(network, u.device, u.now())))
}

func (u *user) newPost(id channel.ID, changes ...string) protocol.Doc {
	return u.sign(protocol.Doc("{}"), append([]string{"$type", quote(channel.TypePost), "channel_id", quote(id),
		"message_id", quote(protocol.NewMessageID()), "body", text("hello")}, changes...)...)
}

func (u *user) send(post protocol.Doc) (int64, error) {
	posted, err := ask[channel.Posted](u, channel.MethodPost, post)
	return posted.Sequence, err
}

func (u *user) post(id channel.ID, changes ...string) error {
	_, err := u.send(u.newPost(id, changes...))
	return err
}

func (u *user) about(typ string, id channel.ID, sequence int64, changes ...string) protocol.Doc {
	return u.sign(must(protocol.Typed(typ, channel.Target{ChannelID: id, Sequence: sequence})), changes...)
}

func (u *user) edit(id channel.ID, sequence int64, changes ...string) error {
	return u.do(channel.MethodEdit, u.about(channel.TypeEdit, id, sequence, changes...))
}

func (u *user) delete(id channel.ID, sequence int64, changes ...string) error {
	return u.do(channel.MethodDelete, u.about(channel.TypeDelete, id, sequence, changes...))
}

func (u *user) report(id channel.ID, sequence int64, reason string) error {
	return u.do(channel.MethodReport, channel.ReportParams{Target: channel.Target{ChannelID: id, Sequence: sequence}, Reason: reason})
}

// read verifies every event as a reader does.
func (u *user) read(asked channel.ReadParams) (events []channel.Verified, more bool) {
	u.Helper()
	page, err := ask[channel.Page](u, channel.MethodRead, asked)
	u.want("", err, "reading")
	events, err = channel.Verifier{Network: network, Host: u.id, Resolve: func(revision int64) (channel.Descriptor, error) {
		return u.resolve(asked.ChannelID, &revision)
	}}.Verify(asked, page, 0)
	u.want("", err, "verifying the page")
	for _, e := range events {
		u.want("", e.Fault, "verifying an event")
	}
	return events, page.HasMore
}

func (u *user) timeline(id channel.ID) []channel.Verified {
	u.Helper()
	events, _ := u.read(channel.ReadParams{ChannelID: id})
	return events
}

func sequences(events []channel.Verified) (list []int64) {
	for _, e := range events {
		list = append(list, e.Sequence)
	}
	return list
}

func (u *user) wantTimeline(id channel.ID, want ...int64) {
	u.Helper()
	if got := sequences(u.timeline(id)); !slices.Equal(got, want) {
		u.Fatalf("the timeline is %v, want %v", got, want)
	}
}
