package groups_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func refusal[T any](_ T, err error) error { return err }

func offline(o *client.Options) { o.Offline = true }
func online(o *client.Options)  { o.Offline = false }

func wantError(t testing.TB, err error, code, says string) {
	t.Helper()
	if client.ErrorCode(err) != code || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v (%s), want %s with %q", err, client.ErrorCode(err), code, says)
	}
}

// member is one user's view of one group.
type member struct {
	*testclient.User
	t     testing.TB
	group string
}

func create(t testing.TB, u *testclient.User) member {
	t.Helper()
	info, err := u.CreateGroup(testclient.Context(t), client.NewGroup{Name: "crew"})
	u.Must(err)
	return member{u, t, info.ID}
}

// crew returns a host, with a group of Alice, who owns it, and others.
func crew(t *testing.T, others ...string) (*testnet.Server, []member) {
	t.Helper()
	return crewWith(t, online, others...)
}

// noCards is for a test that counts a group's events.
func noCards(o *client.Options) { o.Hooks.NoCards = true }

func crewWith(t *testing.T, option testclient.Option, others ...string) (*testnet.Server, []member) {
	t.Helper()
	t.Parallel()
	host := testnet.Relay(t)
	all := []member{create(t, testclient.New(t, "Alice", host.Link(), option))}
	for _, name := range others {
		all = append(all, all[0].admit(testclient.New(t, name, host.Link(), option)))
	}
	return host, all
}

func (m member) invite(options client.GroupInviteOptions) client.GroupInvite {
	m.t.Helper()
	invite, err := m.InviteToGroup(testclient.Context(m.t), m.group, options)
	m.Must(err)
	return invite
}

func (m member) link() string { return m.invite(client.GroupInviteOptions{}).Link }

// applicant has u apply with a link of m's.
func (m member) applicant(u *testclient.User) member {
	m.t.Helper()
	u.Must(refusal(u.JoinGroup(testclient.Context(m.t), m.link())))
	return member{u, m.t, m.group}
}

func (m member) admit(u *testclient.User) member {
	m.t.Helper()
	newcomer := m.applicant(u)
	m.do(client.GroupApprove, newcomer)
	newcomer.awaitState(client.GroupJoined)
	return newcomer
}

func (m member) try(action client.GroupAction, other member) error {
	return m.ManageGroup(testclient.Context(m.t), m.group, action, other.ID)
}

func (m member) do(action client.GroupAction, other member) {
	m.t.Helper()
	m.Must(m.try(action, other))
}

func (m member) info() client.GroupInfo { return must(m.Group(m.t.Context(), m.group)) }
func (m member) chat() client.Chat      { return must(m.Chat(m.t.Context(), m.group)) }
func (m member) sync()                  { m.Must(refusal(m.Sync(testclient.Context(m.t)))) }
func (m member) say(text string) string { m.t.Helper(); return m.Deliver(m.group, text) }

// sees also waits for the order, as the user's own message takes its place only once it is read back.
func (m member) sees(want ...string) {
	m.t.Helper()
	defer m.Expect(m.group, want...)
	wait.Until(m.t, m.Name+" has the messages in order", func() bool { return slices.Equal(m.Texts(m.group), want) })
}

func (m member) await(what string, done func(client.GroupInfo) bool) (info client.GroupInfo) {
	m.t.Helper()
	defer func() {
		if !done(info) {
			m.t.Logf("%s has %+v", m.Name, info)
		}
	}()
	wait.Until(m.t, m.Name+" "+what, func() bool { info = m.info(); return done(info) })
	return info
}

func (m member) awaitState(state client.GroupState) client.GroupInfo {
	m.t.Helper()
	return m.await("is "+string(state), func(info client.GroupInfo) bool { return info.State == state })
}

func (m member) awaitMessage(id string, done func(client.Message) bool) (message client.Message) {
	m.t.Helper()
	wait.Until(m.t, m.Name+"'s message is as expected", func() bool {
		message = must(m.Message(m.t.Context(), id))
		return done(message)
	})
	return message
}

func (m member) find(text string) (found client.Message) {
	m.t.Helper()
	wait.Until(m.t, m.Name+" has "+text, func() bool {
		history := m.History(m.group)
		i := slices.IndexFunc(history, func(message client.Message) bool { return message.Text == text })
		if i >= 0 {
			found = history[i]
		}
		return i >= 0
	})
	return found
}

// roles describes the members, such as "Alice owner, Bob member".
func roles(info client.GroupInfo) string {
	var list []string
	for _, m := range info.Members {
		list = append(list, m.Name+" "+string(m.Role))
	}
	return strings.Join(list, ", ")
}

// inProfile stops the user's client, and runs fn on its profile.
func (m member) inProfile(fn func(*profile.Tx, *account.Self)) {
	m.Stop()
	store := must(must(profile.Unlock(m.Options.Dir, nil)).Open())
	defer store.Close()
	self := must(account.Load(store, time.Now))
	m.Must(store.Update(func(tx *profile.Tx) error { fn(tx, self); return nil }))
}

// hostStore is a stopped host's own record of one group.
type hostStore struct {
	relaystore.Tx
	t   testing.TB
	log relaystore.Log
}

// asOperator stops a host, lets fn do as it likes with its store, and starts it again.
func asOperator(t testing.TB, host *testnet.Server, id string, fn func(hostStore)) {
	host.Stop()
	store := must(relaystore.Open(filepath.Join(host.Dir(), "relay.db"), relaystore.Options{}))
	h := hostStore{t: t, log: relaystore.Log{Kind: "group", ID: id}}
	h.check(store.Update(t.Context(), nil, func(tx relaystore.Tx) error { h.Tx = tx; fn(h); return nil }))
	h.check(store.Close())
	host.Start()
}

func (h hostStore) check(err error) {
	if err != nil {
		h.t.Error(err)
	}
}

func (h hostStore) events() (events []group.Event) {
	for _, entry := range must(h.Read(h.log, relaystore.Span{})) {
		var e group.Event
		h.check(json.Unmarshal(entry.Value, &e))
		events = append(events, e)
	}
	return events
}

// last returns the latest event whose type ends in kind.
func (h hostStore) last(kind string) group.Event {
	for _, e := range slices.Backward(h.events()) {
		if strings.HasSuffix(must(e.Payload.Type()), kind) {
			return e
		}
	}
	panic("no event is of the kind " + kind)
}

// put stores an event at its sequence, which may be the next one.
func (h hostStore) put(e group.Event) {
	entry := relaystore.Entry{Seq: e.Sequence, Class: 1, Value: must(json.Marshal(e))}
	if e.Sequence > must(h.Head(h.log)) {
		h.check(refusal(h.Append(h.log, entry)))
	} else {
		h.check(h.Replace(h.log, entry))
	}
}

// add stores an event as the next one.
func (h hostStore) add(e group.Event) {
	e.Sequence = must(h.Head(h.log)) + 1
	h.put(e)
}

// released has the group ratchet left out, for tests of what lies beneath it.
func released(o *client.Options) { o.Hooks.Released = true }

// said returns the events, less the messages that are not for people to read.
func (h hostStore) said() []group.Event {
	return slices.DeleteFunc(h.events(), func(e group.Event) bool { return e.Payload.Is(group.TypeMessage) && e.Payload.Get("notify") == nil })
}
