package presence

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/addrguard/fakenet"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// world is a relay with one account, whose phone the test moves by hand.
type world struct {
	*moduletest.Rig
	host        *Service
	desk, phone *moduletest.User
	net         fakenet.Net
	// The push server, under its port, answers with status and counts its posts.
	port          string
	status, posts atomic.Int32
}

func setup(t *testing.T) *world {
	t.Parallel()
	w := &world{}
	w.Rig = moduletest.New(t, false, func(r *moduletest.Rig) {
		r.Accounts.DevicesFunc = func(_ relaystore.Reader, account protocol.AccountID) (protocol.Devices, error) {
			if account != w.desk.Cert.Account {
				return nil, nil
			}
			return protocol.Devices{w.desk.Cert.ID(w.Network): w.desk.Cert, w.id(): w.phone.Cert}, nil
		}
		w.host = New(r.Env, r.Accounts, w.net.Guard().Dialer(addrguard.PublicOnly))
	})
	w.desk = w.DeviceOf(neo.GenerateKey())
	w.phone = w.DeviceOf(w.desk.Key)

	w.status.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, _ *http.Request) {
		w.posts.Add(1)
		res.Header().Set("Location", "/elsewhere")
		res.WriteHeader(int(w.status.Load()))
	}))
	w.port = moduletest.Must(url.Parse(server.URL)).Port()
	w.net.AddPublic("push.example.org")
	t.Cleanup(server.Close)
	return w
}

func (w *world) id() protocol.DeviceID { return w.phone.Cert.ID(w.Network) }

// see has a process learn of the phone, and store that.
func (w *world) see(h *Service, connection string, state api.Liveness) {
	h.note(api.Presence{Account: w.phone.Cert.Account, Device: w.id(), Connection: connection, State: state})
	w.Want("", h.flush(w.Context()), "storing")
}

func (w *world) presence(asker *moduletest.User) devicewire.Presence {
	var list devicewire.Presences
	w.Want("", protocol.Decode(moduletest.Must(asker.Call(devicewire.DevicePresence, nil)), &list), "asking")
	return list.Devices[w.id()]
}

func (w *world) wantPresence(state devicewire.State, seenAt int64) {
	w.Helper()
	if got := w.presence(w.desk); got != (devicewire.Presence{State: state, SeenAt: seenAt}) {
		w.Fatalf("the phone is %+v, want %s since %d", got, state, seenAt)
	}
}

func TestPresenceFollowsTheConnections(t *testing.T) {
	w := setup(t)
	w.wantPresence("", 0)
	w.see(w.host, "a", api.Heard)
	w.wantPresence(devicewire.Online, 0)
	if got := w.presence(w.DeviceOf(neo.GenerateKey())); got.State != "" {
		t.Errorf("another account is told %+v", got)
	}
	heard := w.Now().Unix()
	w.Pass(38 * time.Second)
	w.see(w.host, "a", api.Late)
	w.wantPresence(devicewire.MaybeOffline, heard)
	w.see(w.host, "b", api.Heard)
	w.see(w.host, "a", api.Gone)
	w.wantPresence(devicewire.Online, 0)
	w.see(w.host, "b", api.Gone)
	w.wantPresence(devicewire.Offline, w.Now().Unix())

	w.see(w.host, "", api.Heard)
	w.wantPresence(devicewire.Online, 0)
	w.Pass(time.Minute)
	w.wantPresence(devicewire.Offline, w.Now().Unix()-60)
}

func TestPresenceIsSharedBetweenProcessesAndEndsWithThem(t *testing.T) {
	w := setup(t)
	other, heard := newService(w.Env, w.Accounts, nil), w.Now().Unix()
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { other.RunTracker(ctx) })
	defer running.Wait()
	defer stop()
	other.note(api.Presence{Account: w.phone.Cert.Account, Device: w.id(), Connection: "a"})
	wait.Until(w, "the phone is online", func() bool { return w.presence(w.desk).State == devicewire.Online })
	w.see(w.host, "old", api.Gone)
	w.wantPresence(devicewire.Online, 0)

	w.DiskFull.Store(true) // as good as dead
	w.Pass(time.Minute)
	w.wantPresence(devicewire.Offline, heard)
}

// pushing registers the phone's address, and runs the worker.
func (w *world) pushing(host string) {
	w.Want("", w.phone.Do(devicewire.PushSet, devicewire.PushParams{Address: "http://" + host + ":" + w.port + "/topic"}), "registering")
	var running sync.WaitGroup
	running.Go(func() { w.host.RunPush(w.Context()) })
	w.Cleanup(running.Wait)
}

func (w *world) update(fn func(relaystore.Tx) error) {
	w.Want("", w.Env.Store.Update(w.Context(), nil, fn), "writing")
}

func (w *world) message(from protocol.AccountID) {
	w.arrives(protocol.Header{From: from, Notify: true})
}

func (w *world) arrives(message protocol.Header) {
	w.update(func(tx relaystore.Tx) error {
		return w.host.Appended(tx, w.phone.Cert.Account, message, []protocol.DeviceID{w.desk.Cert.ID(w.Network), w.id()})
	})
}

// after moves the clock on, lets the worker do what is due, and wants so many posts in all.
func (w *world) after(d time.Duration, posts int32, waiting bool) {
	w.Helper()
	w.Pass(d)
	w.update(func(tx relaystore.Tx) error { return wakeups.Schedule(tx, "nobody", time.Time{}) }) // as its timer would
	wait.Until(w, "the wake-up is settled", func() (settled bool) {
		_ = w.Env.Store.View(w.Context(), func(r relaystore.Reader) error {
			task, found, err := wakeups.Oldest(r, device{w.phone.Cert.Account, w.id()}.key())
			settled = found == waiting && (!found || task.Due.After(w.Now()))
			return err
		})
		return settled && w.posts.Load() >= posts
	})
	if got := w.posts.Load(); got != posts {
		w.Fatalf("%d posts, want %d", got, posts)
	}
}

func TestOnlyADeviceThatIsNotAnsweringIsWoken(t *testing.T) {
	w := setup(t)
	w.pushing("push.example.org")
	w.message(w.phone.Cert.Account)
	w.after(0, 0, false)
	w.arrives(protocol.Header{From: "bob"})
	w.after(0, 0, false)

	w.see(w.host, "a", api.Heard)
	w.message("bob")
	w.after(0, 0, true)
	w.see(w.host, "a", api.Gone) // it took the message, and left
	w.after(secondLook, 0, false)

	w.see(w.host, "b", api.Heard)
	w.message("bob")
	w.after(0, 0, true)
	w.see(w.host, "b", api.Late) // its link was dead all along
	w.after(0, 1, false)

	for range 3 {
		w.message("bob")
	}
	w.after(0, 1, true)
	w.after(pushGap, 2, false)

	w.Want("", w.host.DeviceEnded(t.Context(), w.phone.Cert.Account, w.id()), "removing the device")
	w.message("bob")
	w.after(pushGap, 2, false)
}

func TestAWakeupIsRetriedAFewTimesAndNeverRedirected(t *testing.T) {
	w := setup(t)
	w.pushing("push.example.org")
	w.status.Store(http.StatusServiceUnavailable)
	w.message("bob")
	w.after(0, 1, true)
	w.after(time.Minute, 2, true)
	w.status.Store(http.StatusTemporaryRedirect)
	w.after(2*time.Minute, 3, false)
}

func TestAPublicRelayPostsToNoPrivateAddress(t *testing.T) {
	w := setup(t)
	w.net.Add("inside.example.org", netip.MustParseAddr("10.0.0.7"))
	w.pushing("inside.example.org")
	w.message("bob")
	w.after(0, 0, true)
	if dialed := w.net.Dialed(); len(dialed) > 0 {
		t.Errorf("it dialled %v", dialed)
	}
}
