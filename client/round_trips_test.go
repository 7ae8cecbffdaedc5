package client_test

import (
	"context"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// traffic counts a client's calls by method, and its connections as "dial".
type traffic struct {
	mu     sync.Mutex
	counts map[string]int
}

func (tr *traffic) note(what string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.counts[what]++
}

// watch is an option that starts the count afresh, for a client that connects only when it must.
func (tr *traffic) watch(o *client.Options) {
	tr.counts = map[string]int{}
	o.Offline = true
	o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		tr.note("dial")
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
		tr.note(method)
		return nil
	}
}

func TestCreatingAnAccountSignsInOnceWithEachKey(t *testing.T) {
	t.Parallel()
	var seen traffic
	testclient.New(t, "Alice", testnet.Relay(t).Link(), seen.watch).Stop()
	for what, want := range map[string]int{"dial": 2, protocol.AuthAccountVerify.Name: 1, protocol.AccountAdmit.Name: 1, protocol.AuthDeviceVerify.Name: 1} {
		if seen.counts[what] != want {
			t.Errorf("%s: %d times, want %d", what, seen.counts[what], want)
		}
	}
}

func TestAnIdleSyncRepeatsNothingOfSigningIn(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	_, err := alice.Sync(testclient.Context(t))
	alice.Must(err)
	var seen traffic
	alice.Open(seen.watch)
	_, err = alice.Sync(testclient.Context(t))
	alice.Must(err)
	alice.Stop()
	want := map[string]int{
		"dial": 1, protocol.RelayDescriptor.Name: 1, protocol.AuthChallenge.Name: 1, protocol.AuthDeviceVerify.Name: 1,
		protocol.DeviceStateResolve.Name: 1, protocol.RouteResolve.Name: 1, protocol.KeysPublish.Name: 1,
		protocol.RelayInfo.Name:    2, // without the session, and with it
		protocol.TimelineSync.Name: 2, // before sending, and after
	}
	if !maps.Equal(seen.counts, want) {
		t.Errorf("it made %v, want %v", seen.counts, want)
	}
}

func TestAKnownHostIsSignedInAtWithoutWaitingForHome(t *testing.T) {
	t.Parallel()
	host := testnet.Relay(t, func(o *relay.Options) { o.VisitorsCreate = true })
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	_, err := alice.CreateGroup(testclient.Context(t), client.NewGroup{Name: "Elsewhere", Relay: host.Link()})
	alice.Must(err)
	ctx, dialled := testclient.Context(t), make(chan struct{})
	note := sync.OnceFunc(func() { close(dialled) })
	alice.Open(func(o *client.Options) {
		o.Hooks.Dial = func(_ context.Context, network, address string) (net.Conn, error) {
			if strings.Contains(host.Endpoint(), address+"/") {
				note()
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
			if method == protocol.RelayIntroduce.Name {
				select {
				case <-dialled:
				case <-ctx.Done():
				}
			}
			return nil
		}
	})
	_, err = alice.Sync(ctx)
	alice.Must(err)
}
