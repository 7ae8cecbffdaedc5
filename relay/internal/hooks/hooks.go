// Package hooks holds what tests and the simulator replace in a relay. Its types
// are internal, so none of this is part of the relay's API.
package hooks

import (
	"net"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/peer"
)

// Hooks are all optional.
type Hooks struct {
	// Listen binds both of the relay's ports.
	Listen func(network, address string) (net.Listener, error)
	// Guard resolves and dials.
	Guard addrguard.Guard
	// Interfaces lists the machine's addresses.
	Interfaces func() ([]net.Addr, error)
	// Transport makes the relay-to-relay transport.
	Transport func(peer.Config) peer.Transport
	// Now is the relay's clock. It must keep moving.
	Now func() time.Time
	// BeforeCommit runs before each commit of the store, and can fail it.
	BeforeCommit func() error
	// BeforeItem runs before each item of a client's batch but the first, and can refuse it.
	BeforeItem func() error
	// NoSocket opens no control socket, which would hold a fake clock still.
	NoSocket bool
	// NoWebSocket leaves the relay with HTTPS alone.
	NoWebSocket bool
	// Without lists capabilities that the relay does not announce, as an older one would not.
	Without []string
	// Limits changes the limits, which start at their defaults.
	Limits func(*Limits)
}

// Limits are the relay's bounds and intervals.
type Limits struct {
	Quotas mail.Quotas

	// These four are described in relay.Limits. Subscriptions is 0 for each module's own.
	ConnectionsPerAddress, AnonymousConnections, SignInSeconds, Subscriptions int

	// Client requests: for each address without a session, and for each account with one.
	AnonymousRate, AccountRate limiter.Rate
	// Other relays' requests: for each pinned one, and for all strangers in a subnet.
	PinnedRate, StrangerRate limiter.Rate
	// StrangerRouteRate limits the routes that strangers in a subnet offer, and
	// MaxStrangerRoutes the accounts known only through strangers.
	StrangerRouteRate limiter.Rate
	MaxStrangerRoutes int
	// MaxPins bounds the contacts and hosts that one account introduces.
	MaxPins int

	PingInterval, SweepInterval, AddressInterval time.Duration
	// VisitorInterval is how often visitors' devices are checked at their homes.
	VisitorInterval time.Duration
}

// DefaultLimits are set well above real use.
func DefaultLimits() Limits {
	return Limits{
		Quotas: mail.Quotas{
			Mailbox: 2 << 30, Contact: 256 << 20, Strangers: 32 << 20, Stranger: 1 << 20, Own: 1 << 30, Outgoing: 256 << 20,
		},
		ConnectionsPerAddress: 1000,
		AnonymousConnections:  10000,
		SignInSeconds:         60,
		AnonymousRate:         limiter.Rate{PerSecond: 200, Burst: 4000},
		AccountRate:           limiter.Rate{PerSecond: 2000, Burst: 20000},
		PinnedRate:            limiter.Rate{PerSecond: 10000, Burst: 20000},
		StrangerRate:          limiter.Rate{PerSecond: 1000, Burst: 5000},
		StrangerRouteRate:     limiter.Rate{PerSecond: 20, Burst: 1000},
		MaxStrangerRoutes:     250_000,
		MaxPins:               5000,
		PingInterval:          30 * time.Second,
		SweepInterval:         time.Minute,
		AddressInterval:       15 * time.Second,
		VisitorInterval:       time.Minute,
	}
}
