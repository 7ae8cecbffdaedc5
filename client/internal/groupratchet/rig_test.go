package groupratchet_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

const day = 24 * time.Hour

var network = protocol.OpenNetwork

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func offline(o *client.Options)  { o.Offline = true }
func online(o *client.Options)   { o.Offline = false }
func released(o *client.Options) { o.Hooks.Released = true }
func upgraded(o *client.Options) { o.Hooks.Released = false }

// world is a host with one group, and a clock that a test can put forward. Its members are online one at a time, so
// the test decides who has read what.
type world struct {
	t       testing.TB
	host    *testnet.Server
	group   string
	ahead   atomic.Int64
	members []*member
	tape    tape
}

// member is one device in the group.
type member struct {
	*testclient.User
	w *world
}

// newWorld returns a group that its owner is alone in.
func newWorld(t testing.TB, opts ...testclient.Option) (*world, *member) {
	w := &world{t: t}
	// Early in a step, so that no test runs across the end of one by chance.
	w.ahead.Store(int64(time.Until(time.Now().Truncate(time.Hour).Add(time.Hour + 25*time.Minute))))
	w.host = testnet.Relay(t, testnet.Clock(w.now))
	owner := w.user("Alice", opts...)
	w.group = must(owner.CreateGroup(t.Context(), client.NewGroup{Name: "crew"})).ID
	owner.turn()
	return w, owner
}

// trio returns a group of Alice, who owns it, Bob and Carol.
func trio(t *testing.T, opts ...testclient.Option) (w *world, alice, bob, carol *member) {
	t.Parallel()
	w, alice = newWorld(t, opts...)
	bob, carol = alice.admit("Bob", opts...), alice.admit("Carol", opts...)
	w.settle(alice, bob, carol)
	return w, alice, bob, carol
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

func (w *world) options(opts ...testclient.Option) []testclient.Option {
	return append([]testclient.Option{offline, func(o *client.Options) { o.Hooks.Now = w.now }}, opts...)
}

func (w *world) add(u *testclient.User) *member {
	m := &member{u, w}
	w.members = append(w.members, m)
	return m
}

func (w *world) user(name string, opts ...testclient.Option) *member {
	return w.add(testclient.New(w.t, name, w.host.Link(), w.options(opts...)...))
}

// later lets time pass with nobody online. The host's traffic is recorded first, as it may then expire.
func (w *world) later(d time.Duration) {
	w.asOperator(func(o operator) {
		w.ahead.Add(int64(d))
		o.expire()
	})
	for _, m := range w.members {
		m.Open()
	}
}

// round gives each a turn, a little later than the last.
func (w *world) round(members ...*member) {
	w.t.Helper()
	w.ahead.Add(int64(15 * time.Second))
	for _, m := range members {
		m.turn()
	}
}

func (w *world) settle(members ...*member) {
	w.t.Helper()
	w.round(members...)
	w.round(members...)
}

// until has members take turns until something holds.
func (w *world) until(what string, done func() bool, members ...*member) {
	w.t.Helper()
	for rounds := 0; !done(); rounds++ {
		if rounds == 12 {
			for _, m := range members {
				w.t.Logf("%s has %q and the outbox %+v", m.Name, m.lines(), must(m.Outbox(w.t.Context())))
			}
			w.t.Fatalf("it never came about that %s", what)
		}
		w.round(members...)
	}
}

// turn goes online, does what is due, and goes offline again.
func (m *member) turn() {
	m.w.t.Helper()
	_, err := m.Sync(testclient.Context(m.w.t))
	m.Must(err)
	m.Open()
}

// apply has a new user ask to join.
func (m *member) apply(name string, opts ...testclient.Option) *member {
	m.w.t.Helper()
	ctx, newcomer := testclient.Context(m.w.t), m.w.user(name, opts...)
	link := must(m.InviteToGroup(ctx, m.w.group, client.GroupInviteOptions{})).Link
	m.Open()
	must(newcomer.JoinGroup(ctx, link))
	newcomer.Open()
	return newcomer
}

func (m *member) admit(name string, opts ...testclient.Option) *member {
	m.w.t.Helper()
	newcomer := m.apply(name, opts...)
	m.do(client.GroupApprove, newcomer)
	newcomer.turn()
	return newcomer
}

func (m *member) do(action client.GroupAction, other *member) {
	m.w.t.Helper()
	m.Must(m.ManageGroup(testclient.Context(m.w.t), m.w.group, action, other.ID))
	m.turn()
}

// link adds a device to the member's account.
func (m *member) link(name string, opts ...testclient.Option) *member {
	m.w.t.Helper()
	m.Open(online)
	device := m.w.add(m.Link(name, append(m.w.options(opts...), online)...).AwaitHistory())
	device.Open(offline)
	m.Open(offline)
	m.w.settle(m, device)
	return device
}

// say sends a text, which must leave at once, and reads it back.
func (m *member) say(text string) string {
	m.w.t.Helper()
	id := m.Deliver(m.w.group, text)
	m.turn()
	return id
}

// change waits for an edit, a reaction or the like to leave, and reads it back.
func (m *member) change(sent string, err error) {
	m.w.t.Helper()
	m.Must(err)
	must(m.Wait(testclient.Context(m.w.t), sent, client.TargetAccepted))
	m.turn()
}

func (m *member) texts() []string { return m.Texts(m.w.group) }

// lines has the notices too.
func (m *member) lines() (lines []string) {
	for _, message := range m.History(m.w.group) {
		lines = append(lines, message.Text)
	}
	return lines
}

func (m *member) find(text string) client.Message {
	m.w.t.Helper()
	history := m.History(m.w.group)
	i := slices.IndexFunc(history, func(message client.Message) bool { return message.Text == text })
	if i < 0 {
		m.w.t.Fatalf("%s lacks %q, and has %q", m.Name, text, m.lines())
	}
	return history[i]
}

// reads takes one turn, and must then have exactly these messages.
func (m *member) reads(want ...string) {
	m.w.t.Helper()
	m.turn()
	if got := m.texts(); !slices.Equal(got, want) {
		m.w.t.Fatalf("%s has %q, want %q", m.Name, got, want)
	}
}

// heals takes turns with some helpers until it has exactly these messages.
func (m *member) heals(helpers []*member, want ...string) {
	m.w.t.Helper()
	m.w.until(m.Name+" has the messages", func() bool { return slices.Equal(m.texts(), want) }, append(helpers, m)...)
}

func with(members ...*member) []*member { return members }

func (m *member) wantLocked(locked bool, texts ...string) {
	m.w.t.Helper()
	for _, text := range texts {
		if got := m.find(text).ForwardSecret; got != locked {
			m.w.t.Errorf("for %s, %q is forward secret: %v", m.Name, text, got)
		}
	}
}
