package client_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestMessagesThatComeOneByOneAreNotAskedFor(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	link := testnet.Relay(t).Link()
	alice, bob := testclient.New(t, "Alice", link), testclient.New(t, "Bob", link, func(o *client.Options) {
		o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
			if method == protocol.TimelineSync.Name {
				asked.Add(1)
			}
			return nil
		}
	})
	alice.Befriend(bob)
	var said []string
	before := asked.Load()
	for i := range 20 {
		said = append(said, fmt.Sprint("message ", i))
		alice.Deliver(bob.ID, said[i])
		bob.Expect(alice.ID, said...)
	}
	// Housekeeping may share a notification with one of them.
	if n := asked.Load() - before; n > 5 {
		t.Errorf("Bob asked %d times for 20 messages", n)
	}
}
