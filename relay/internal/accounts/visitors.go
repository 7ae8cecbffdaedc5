package accounts

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/worker"
)

// CheckVisitors asks the home of each device that is signed in here whether it
// is still current, once in each interval, until ctx ends. A home need not send
// device.status.changed, and one that it sends can be lost. Every process runs
// this for its own sessions.
//
// A home is asked one question at a time, and a slow one holds up no other.
func (c *DeviceChecker) CheckVisitors(ctx context.Context, interval time.Duration) {
	var wg sync.WaitGroup
	defer wg.Wait()
	var busy sync.Map
	for worker.Nudge(nil).Wait(ctx, worker.Jitter(interval)) {
		for home, devices := range c.visitorsByHome(ctx) {
			if _, taken := busy.LoadOrStore(home, nil); !taken {
				wg.Go(func() {
					defer busy.Delete(home)
					c.confirmAll(ctx, devices)
				})
			}
		}
	}
}

// visitorsByHome goes by routes, so it includes the sessions of accounts that
// have moved away since they signed in.
func (c *DeviceChecker) visitorsByHome(ctx context.Context) map[protocol.RelayID][]deviceParams {
	visitors := map[protocol.RelayID][]deviceParams{}
	for account, devices := range c.API.DevicesSignedIn() {
		known, err := c.routes.Stored(ctx, account)
		if err != nil || known.Relay == c.ID {
			continue
		}
		for _, device := range devices {
			visitors[known.Relay] = append(visitors[known.Relay], deviceParams{account, device})
		}
	}
	return visitors
}

// confirmAll checks the devices of one home. It leaves the rest to the next
// round if the home cannot be reached.
func (c *DeviceChecker) confirmAll(ctx context.Context, devices []deviceParams) {
	for _, device := range devices {
		_, err := c.confirm(ctx, device)
		if ctx.Err() != nil || protocol.CodeOf(err) == protocol.TemporarilyUnavailable {
			return
		}
	}
}
