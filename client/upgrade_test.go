package client_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func release(version, operations string) testclient.Option {
	return func(o *client.Options) { o.Hooks.Version, o.Hooks.Operations = version, operations }
}

func stopped(t *testing.T) *testclient.User {
	t.Parallel()
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	alice.Stop()
	return alice
}

// service runs a profile as one build, and as the installed one after each restart, which it counts.
func service(t *testing.T, options client.Options, running, installed testclient.Option) *atomic.Int32 {
	var restarts atomic.Int32
	asked := make(chan struct{}, 1)
	options.Standby, options.Restart = true, func() { asked <- struct{}{} }
	c, err := join(t, options, running)
	if err != nil {
		t.Fatal(err)
	}
	var loop sync.WaitGroup
	t.Cleanup(loop.Wait)
	installed(&options)
	loop.Go(func() {
		for err == nil && t.Context().Err() == nil {
			select {
			case <-asked:
				restarts.Add(1)
				_ = c.Close()
				c, err = client.Open(t.Context(), options)
			case <-t.Context().Done():
			}
		}
		if err == nil {
			_ = c.Close()
		}
	})
	return &restarts
}

func TestANewerGuestRestartsTheService(t *testing.T) {
	for _, operations := range []string{"old", "new"} {
		t.Run(operations, func(t *testing.T) {
			alice, newer := stopped(t), release("v1.1.0", "new")
			restarts := service(t, alice.Options, release("v1.0.0", operations), newer)
			guest, err := join(t, alice.Options, newer, offline)
			alice.Must(err)
			_, err = guest.Chats(t.Context(), 0)
			alice.Must(err)
			if owner, _ := client.Running(t.Context(), alice.Options.Dir); !owner.Service || owner.Version != "v1.1.0" || restarts.Load() != 1 {
				t.Errorf("the owner is %+v, after %d restarts", owner, restarts.Load())
			}
		})
	}
}

func TestARestartThatDoesNotHelpIsNotRepeated(t *testing.T) {
	alice, old := stopped(t), release("v1.0.0", "old")
	restarts := service(t, alice.Options, old, old)
	for range 3 {
		_, err := join(t, alice.Options, release("v1.1.0", "new"), offline)
		wantError(t, err, client.CodeProfileLocked, "an older Godwit (v1.0.0)")
	}
	_, err := join(t, alice.Options, release("v0.9.0", "older"), offline)
	wantError(t, err, client.CodeProfileLocked, "a newer Godwit (v1.0.0)")
	if n := restarts.Load(); n != 1 {
		t.Errorf("it restarted %d times", n)
	}
}

func TestAnOwnerWithNoVersionIsNamed(t *testing.T) {
	alice := stopped(t)
	server, err := control.Listen(alice.Options.Dir)
	alice.Must(err)
	go server.Serve(t.Context(), map[string]control.Handler{"hello": control.Handle(func(context.Context, struct{}) (map[string]int, error) {
		return map[string]int{"PID": 4242}, nil
	})})
	_, err = join(t, alice.Options)
	wantError(t, err, client.CodeProfileLocked, "an older Godwit (version unknown), in process 4242")
}
