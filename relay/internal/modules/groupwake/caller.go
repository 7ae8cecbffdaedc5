package groupwake

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/internal/wakewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// homes has, on an embedded relay, the descriptors of the homes of members who have asked. Such a
	// relay looks up no other, and behind NAT no other can dial it.
	homes relaystore.Table[protocol.Descriptor] = "wake.home" // relay

	// rest is how long a home that was out of reach is left alone, so that its accounts hold up no others.
	rest       = 15 * time.Second
	maxResting = 1024
)

// Caller reaches the members' homes for the groups that this relay hosts.
type Caller struct {
	home      *Home
	mesh      *mesh.Mesh
	routes    *routes.Table
	forwarder *accounts.Forwarder
	embedded  bool
	failedAt  *lru.Cache[protocol.RelayID, time.Time]
}

// NewCaller also registers the method by which other hosts reach home.
func NewCaller(home *Home, m *mesh.Mesh, table *routes.Table, forwarder *accounts.Forwarder, embedded bool) *Caller {
	mesh.Handle(m, wakewire.Wake, func(ctx context.Context, from mesh.Call, call wakewire.Call) (wakewire.Answer, error) {
		return home.wake(ctx, from.From, call)
	})
	failedAt, _ := lru.New[protocol.RelayID, time.Time](maxResting) // fails only without a size
	return &Caller{home, m, table, forwarder, embedded, failedAt}
}

// Remember keeps the way to the home of an account that is signed in, or whose home has just answered.
func (c *Caller) Remember(ctx context.Context, account protocol.AccountID) error {
	if !c.embedded {
		return nil
	}
	route, err := c.routes.Stored(ctx, account)
	if err != nil || route.Relay == c.home.ID {
		return err
	}
	latest := c.mesh.Contact(route.Relay).Descriptor
	stored, err := c.stored(ctx, route.Relay)
	if err != nil || latest.ExpiresAt <= stored.ExpiresAt {
		return err
	}
	return c.home.Store.Update(ctx, nil, func(tx relaystore.Tx) error {
		return homes.PutUntil(tx, string(route.Relay), latest, c.home.Now().Add(life))
	})
}

func (c *Caller) stored(ctx context.Context, id protocol.RelayID) (protocol.Descriptor, error) {
	return core.View(ctx, c.home.Store, func(r relaystore.Reader) (protocol.Descriptor, error) {
		d, _, err := homes.Get(r, string(id))
		return d, err
	})
}

// Wake calls an account's present home, and reports whether it wants further calls. After an error
// the call is worth repeating. It runs in the elected process.
func (c *Caller) Wake(ctx context.Context, call wakewire.Call) (wanted bool, _ error) {
	route, err := c.routes.Stored(ctx, call.Account)
	if err != nil {
		return false, err
	}
	if !c.mesh.IsConnected(route.Relay) {
		if at, failed := c.failedAt.Get(route.Relay); failed && c.home.Now().Sub(at).Abs() < rest {
			return false, mesh.Unreachable(nil)
		}
		if d, _ := c.stored(ctx, route.Relay); !d.IsZero() {
			_ = c.mesh.CallBack(ctx, d) // the account may have moved, which the call finds out
		}
	}
	answer, err := accounts.AskHome(ctx, c.forwarder, call.Account, wakewire.Wake, protocol.MustEncode(call),
		func() (wakewire.Answer, error) { return c.home.wake(ctx, c.home.ID, call) },
		func(wakewire.Answer) error { return nil })
	switch code := protocol.CodeOf(err); {
	case err == nil:
		return answer.Wanted, c.Remember(ctx, call.Account)
	case code == protocol.BadGateway || code == protocol.Forbidden: // it lacks the method, or is denied
		return false, nil
	case route.Relay != "" && !c.mesh.IsConnected(route.Relay):
		c.failedAt.Add(route.Relay, c.home.Now())
	}
	return false, err
}
