package client_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// wakeWorld is a group of Alice, who writes, and of Bob and Carol, whose phones are asleep.
// Carol is the witness: she is always woken.
type wakeWorld struct {
	*testing.T
	clock             testnet.Option
	forward           func(time.Duration)
	host              *testnet.Server
	alice, bob, carol *testclient.User
	group             string
	his, hers         *atomic.Int32
}

// newWakeWorld puts Bob and Carol on the host, or on another relay.
func newWakeWorld(t *testing.T, apart bool) *wakeWorld {
	t.Parallel()
	now, forward := jump()
	w := &wakeWorld{T: t, clock: testnet.Clock(now), forward: forward}
	w.host = testnet.Relay(t, w.clock)
	home := w.host
	if apart {
		home = testnet.Relay(t, w.clock)
	}
	w.populate(w.host.Link(), home.Link())
	return w
}

func (w *wakeWorld) populate(host, home string) {
	w.alice, w.bob, w.carol = testclient.New(w, "Alice", host), testclient.New(w, "Bob", home), testclient.New(w, "Carol", home)
	crew, err := w.alice.CreateGroup(w.Context(), client.NewGroup{Name: "crew"})
	w.alice.Must(err)
	w.group = crew.ID
	w.his, w.hers = sleeper(w.bob, w.T), sleeper(w.carol, w.T)
	w.admit(w.bob) // while the phones are asleep
	w.admit(w.carol)
}

func (w *wakeWorld) admit(u *testclient.User) {
	invite, err := w.alice.InviteToGroup(w.Context(), w.group, client.GroupInviteOptions{})
	u.Must(err)
	_, err = u.JoinGroup(w.Context(), invite.Link)
	u.Must(err)
	u.Must(w.alice.ManageGroup(w.Context(), w.group, client.GroupApprove, u.ID))
	wait.Until(w, u.Name+" is a member", func() bool {
		info, _ := u.Group(w.Context(), w.group)
		return info.State == client.GroupJoined
	})
	syncNow(u, w.T)
}

// expect has a member write, and demands that Carol is woken, and Bob as often as want.
func (w *wakeWorld) expect(from *testclient.User, what string, want int32) string {
	w.Helper()
	his, hers := w.his.Load(), w.hers.Load()
	// Carol's second wake-up comes from a later round of calls than anything for Bob.
	var id string
	for round := range 2 - want {
		w.forward(11 * time.Second)
		id = from.Deliver(w.group, what)
		wait.Until(w, what+": Carol is woken", func() bool { return w.hers.Load() > hers+round })
	}
	wait.Until(w, what+": Bob is woken", func() bool { return w.his.Load() >= his+want })
	if got := w.his.Load() - his; got != want {
		w.Fatalf("%s: Bob was woken %d times, want %d", what, got, want)
	}
	return id
}

func (w *wakeWorld) mute(on bool) {
	w.bob.Must(w.bob.Organize(w.Context(), w.group, client.Organizing{Muted: &on}))
}

func TestAGroupWakesADevice(t *testing.T) {
	for name, apart := range map[string]bool{"on one relay": false, "across two": true} {
		t.Run(name, func(t *testing.T) {
			w := newWakeWorld(t, apart)
			said := w.expect(w.alice, "a message", 1)
			w.forward(11 * time.Second)
			_, err := w.alice.React(w.Context(), said, "👍", true)
			w.alice.Must(err)
			w.alice.Must(w.alice.SetGroupNickname(w.Context(), w.group, "Skipper"))
			syncNow(w.alice, t)
			w.expect(w.bob, "his own", 0)
			if got := w.his.Load(); got != 1 {
				t.Fatalf("Bob was woken %d times for one message", got)
			}

			w.mute(true)
			syncNow(w.bob, t)
			w.expect(w.alice, "muted", 0)
			w.mute(false)
			syncNow(w.bob, t)
			w.expect(w.alice, "unmuted", 1)

			w.alice.Must(w.alice.ManageGroup(w.Context(), w.group, client.GroupBan, w.bob.ID))
			w.expect(w.alice, "banned", 0)
		})
	}
}

func TestABlockedMemberWakesNobody(t *testing.T) {
	w := newWakeWorld(t, true)
	dave := testclient.New(t, "Dave", w.host.Link())
	w.admit(dave)
	w.bob.Must(w.bob.Block(w.Context(), dave.ID))
	syncNow(w.bob, t)
	w.expect(dave, "blocked", 0)
	w.expect(w.alice, "another member", 1)
	w.bob.Must(w.bob.Unblock(w.Context(), dave.ID))
	syncNow(w.bob, t)
	w.expect(dave, "unblocked", 1)
}

func TestWakeUpsEndWhileTheHostIsAway(t *testing.T) {
	for name, end := range map[string]func(*wakeWorld){
		"muted by a command": func(w *wakeWorld) {
			w.bob.Open(offline)
			w.mute(true)
		},
		"forgotten": func(w *wakeWorld) {
			syncNow(w.bob, w.T) // which finds the host out of reach
			w.bob.Must(w.bob.ForgetGroup(w.Context(), w.group))
		},
		"the phone is removed": func(w *wakeWorld) {
			devices := devicesOf(w.bob, w.T)
			w.bob.Must(w.bob.RemoveDevice(w.Context(), devices[slices.IndexFunc(devices, func(d client.Device) bool { return d.Name == "phone" })].ID))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWakeWorld(t, true)
			w.expect(w.alice, "before", 1)
			w.host.Stop()
			end(w)
			w.bob.Stop()
			w.host.Start()
			syncNow(w.alice, t)
			w.expect(w.alice, "after", 0)
		})
	}
}

func TestWakeUpsFollowAMoveAndThePushAddress(t *testing.T) {
	w := newWakeWorld(t, true)
	var posts atomic.Int32
	ntfy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	defer ntfy.Close()
	w.his = &posts
	w.bob.Must(w.bob.SetPushAddress(w.Context(), ntfy.URL))
	syncNow(w.bob, t)
	w.expect(w.alice, "online", 0)

	w.host.Stop()
	w.bob.Must(w.bob.Move(w.Context(), testnet.Relay(t, w.clock).Link()))
	w.bob.Must(w.bob.SetPushAddress(w.Context(), ntfy.URL))
	w.bob.Stop()
	w.host.Start()
	syncNow(w.alice, t)
	w.expect(w.alice, "moved", 1)

	w.bob.Open()
	w.bob.Must(w.bob.SetPushAddress(w.Context(), ""))
	w.bob.Stop()
	w.expect(w.alice, "no address", 0)

	w.bob.Open()
	w.bob.Must(w.bob.SetPushAddress(w.Context(), ntfy.URL))
	w.bob.Stop()
	before := posts.Load()
	wait.Until(t, "Bob is woken again", func() bool { // his relay may not have seen him go yet
		w.forward(11 * time.Second)
		w.alice.Deliver(w.group, "an address again")
		return posts.Load() > before
	})
}

func TestAnEmbeddedHostWakesADevice(t *testing.T) {
	t.Parallel()
	now, forward := jump()
	w := &wakeWorld{T: t, forward: forward}
	w.populate("", testnet.Relay(t, testnet.Clock(now)).Link())
	w.bob.Stop()
	w.carol.Stop()
	w.alice.Open()
	w.expect(w.alice, "after a restart", 1)
}

func TestSeveralProcessesWakeADevice(t *testing.T) {
	t.Parallel()
	now, forward := jump()
	w, server := &wakeWorld{T: t, forward: forward}, pgtest.Start(t)
	// cluster returns a relay whose clients are served by the process that is not elected.
	cluster := func() *testnet.Server {
		database := server.URL(t)
		shared := func(o *relay.Options) { o.Database = database }
		front := testnet.Relay(t, testnet.Clock(now), shared)
		address := strings.TrimSuffix(strings.TrimPrefix(front.Endpoint(), "https://"), protocol.BasePath)
		front.Stop()
		testnet.Relay(t, testnet.Clock(now), shared, func(o *relay.Options) {
			o.Advertise = []string{address}
			o.Listen, o.PeerListen, o.Hooks.Listen = "localhost:0", "127.0.0.1:0", func(network, at string) (net.Listener, error) {
				if strings.HasPrefix(at, "localhost:") { // which is the other process's port
					at = "127.0.0.1:0"
				}
				return net.Listen(network, at)
			}
		})
		front.Start(func(o *relay.Options) { o.Listen = address })
		return front
	}
	w.populate(cluster().Link(), cluster().Link())
	w.expect(w.alice, "a message", 1)
	w.mute(true)
	syncNow(w.bob, t)
	w.expect(w.alice, "muted", 0)
}
