package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestAHistoryThatHasExpiredOnTheRelayStartsAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first, linked testclient.Option
		capsules      int
	}{
		"with X-Wing":       {withLayers, withLayers, 1},
		"the first without": {beforeLayers, withLayers, 0},
		"the other without": {withLayers, beforeLayers, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			now, forward := jump()
			server := testnet.Relay(t, testnet.Clock(now))
			var first, again testclient.Calls
			alice := testclient.New(t, "Alice", server.Link(), c.first, first.Watch)
			notes := withNotes(alice, 3)
			laptop := alice.Link("laptop", c.linked, func(o *client.Options) {
				o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
					if method == uploadwire.MethodFind.Name {
						return errors.New("the answer was lost")
					}
					return nil
				}
			})
			laptop.Stop()
			alice.AwaitHistory().Stop()
			server.Stop()
			forward(40 * 24 * time.Hour)
			server.Start()

			alice.Open(withClock(now), again.Watch)
			laptop.Open(withClock(now), func(o *client.Options) { o.Hooks.Answered = nil })
			laptop.AwaitHistory().Expect(alice.ID, notes...)
			if got, parts := again.Of(uploadwire.MethodLease), first.Of(uploadwire.MethodLease); got != parts+c.capsules {
				t.Errorf("it took %d uploads for %d parts", got, parts)
			}
		})
	}
}
