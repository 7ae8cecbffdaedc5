package connect

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
)

// introduceTimeout bounds the wait for the home relay before signing in elsewhere.
const introduceTimeout = 10 * time.Second

// introduce has the home relay meet another, which must ask it about this device before it lets that
// sign in. If the two cannot be introduced now, they may know each other already. It returns the
// other's addresses, as the home relay may have heard from it at a new one.
func (c *Connector) introduce(ctx context.Context, target session.Target) []string {
	timed, cancel := context.WithTimeout(ctx, introduceTimeout)
	defer cancel()
	intro, _ := c.Introduce(timed, protocol.IntroduceParams{Relay: new(target.Hint())})
	if d := intro.Descriptor; d.RelayID == target.ID && d.VerifySignature(c.Network) == nil {
		return d.HTTPS()
	}
	return nil
}

// introduceMeanwhile starts an introduction, and returns what waits for its result.
func (c *Connector) introduceMeanwhile(ctx context.Context, target session.Target) func() []string {
	var found []string
	done := make(chan struct{})
	go func() {
		defer close(done)
		found = c.introduce(ctx, target)
	}()
	result := func() []string {
		<-done
		return found
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.introductions[target.ID] = result
	return result
}

// takeIntroduction returns what waits for the introduction that began with a relay's dial, or nil.
func (c *Connector) takeIntroduction(relay protocol.RelayID) func() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	result := c.introductions[relay]
	delete(c.introductions, relay)
	return result
}
