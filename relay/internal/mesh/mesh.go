// Package mesh is a relay's view of other relays: which of them are members of
// the network, where they are, and typed calls to and from them. [Mesh.Host] is
// what the relay's transport sees of it.
package mesh

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/neorpc"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/peer"
)

// maxRemembered bounds the unpinned relays whose addresses are remembered.
const maxRemembered = 2048

// Config sets up a [Mesh].
type Config struct {
	// Self returns this relay's current descriptor.
	Self func() protocol.Descriptor
	// Registry is nil on the open network.
	Registry *neorpc.Registry
	// Allow, unless it is empty, names the only relays to deal with.
	Allow, Deny []protocol.RelayID
	Guard       addrguard.Way
	// Find, unless it is nil, looks for a relay on the local network.
	Find func(context.Context, protocol.RelayID) []netip.AddrPort
	// Shared says that other processes serve the relay too.
	Shared bool
	// PinnedOnly keeps the relay from dialling any that is not pinned.
	PinnedOnly bool
	// PinnedRate limits each pinned relay's requests, and StrangerRate those of
	// all others in one subnet.
	PinnedRate, StrangerRate limiter.Rate
}

// Mesh is safe for concurrent use once its handlers and listeners are registered.
type Mesh struct {
	env                core.Env
	cfg                Config
	methods            map[string]handler
	notifications      map[string]handler
	onConnected        []func(protocol.RelayID)
	pinRate, otherRate *limiter.Limiter
	remembered         *lru.Cache[protocol.RelayID, Contact]

	term        atomic.Pointer[term]
	leaderCalls map[string]func(context.Context, []byte) (jsontext.Value, error)
	asked       sync.Map // the ID of each call to the leader that waits for its answer → chan []byte
	rules       atomic.Pointer[rules]

	mu        sync.Mutex
	pinned    map[protocol.RelayID]Contact
	connected map[protocol.RelayID]bool
}

// Contact is what is known of where a relay is. Any part may be missing.
type Contact struct {
	// Descriptor may have expired.
	Descriptor protocol.Descriptor `json:"descriptor,omitzero"`
	// FromLink and FromRoute are HTTPS endpoints. Anyone can put one in a route,
	// so that one is dialled only at a public address, even if the relay is pinned.
	FromLink  string `json:"from_link,omitzero"`
	FromRoute string `json:"from_route,omitzero"`
	// MoreFromLink are the link's other endpoints.
	MoreFromLink []string `json:"more_from_link,omitempty"`
}

// Linked returns what a link says of where its relay is.
func Linked(hint protocol.RelayHint) Contact {
	return Contact{FromLink: hint.Endpoint, MoreFromLink: hint.Others}
}

// Merge returns c with whatever is newer in other.
func (c Contact) Merge(other Contact) Contact {
	c.FromRoute = cmp.Or(other.FromRoute, c.FromRoute)
	if other.FromLink != "" {
		c.FromLink, c.MoreFromLink = other.FromLink, other.MoreFromLink
	}
	if !other.Descriptor.IsZero() && other.Descriptor.ExpiresAt >= c.Descriptor.ExpiresAt {
		c.Descriptor = other.Descriptor
	}
	return c
}

// New returns a mesh that knows no other relay.
func New(env core.Env, cfg Config) *Mesh {
	if cfg.Guard == nil {
		cfg.Guard = addrguard.Guard{}
	}
	m := &Mesh{
		env: env, cfg: cfg,
		leaderCalls:   map[string]func(context.Context, []byte) (jsontext.Value, error){},
		methods:       map[string]handler{},
		notifications: map[string]handler{},
		pinRate:       limiter.New(cfg.PinnedRate),
		otherRate:     limiter.New(cfg.StrangerRate),
		pinned:        map[protocol.RelayID]Contact{},
		connected:     map[protocol.RelayID]bool{},
	}
	m.remembered, _ = lru.New[protocol.RelayID, Contact](maxRemembered) // fails only without a size
	m.SetRules(nil, nil)
	return m
}

// Open reports whether the relay is on the open network, which has no registry.
func (m *Mesh) Open() bool { return m.cfg.Registry == nil }

// Contact returns what is known of a relay.
func (m *Mesh) Contact(id protocol.RelayID) Contact {
	c, _ := m.lookup(id)
	return c
}

func (m *Mesh) lookup(id protocol.RelayID) (c Contact, pinned bool) {
	if id == m.env.ID {
		return Contact{Descriptor: m.cfg.Self()}, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	c, pinned = m.pinned[id]
	if !pinned {
		c, _ = m.remembered.Get(id)
	}
	return c, pinned
}

// Remember adds to what is known of a relay. A descriptor must be verified.
func (m *Mesh) Remember(id protocol.RelayID, c Contact) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old, pinned := m.pinned[id]; pinned {
		m.pinned[id] = old.Merge(c)
		return
	}
	old, _ := m.remembered.Get(id)
	m.remembered.Add(id, old.Merge(c))
}

// Pin keeps a relay connected, and trusts its private addresses.
func (m *Mesh) Pin(id protocol.RelayID, c Contact) {
	if id == m.env.ID {
		return
	}
	m.mu.Lock()
	old, pinned := m.pinned[id]
	if !pinned {
		old, _ = m.remembered.Get(id)
	}
	c = old.Merge(c)
	m.pinned[id] = c
	m.mu.Unlock()
	if m.Allowed(id) == nil {
		m.Transport().Pin(relayOf(id, c.Descriptor, true))
	}
}

// Unpin makes a stranger of a relay.
func (m *Mesh) Unpin(id protocol.RelayID) {
	m.mu.Lock()
	if c, pinned := m.pinned[id]; pinned {
		delete(m.pinned, id)
		m.remembered.Add(id, c)
	}
	m.mu.Unlock()
	m.Transport().Unpin(string(id))
}

// OnConnected adds a listener for each new connection. It must not linger.
func (m *Mesh) OnConnected(fn func(protocol.RelayID)) { m.onConnected = append(m.onConnected, fn) }

// IsConnected reports whether a relay is this one or has a connection to it.
// It never waits for the transport, so a transaction may ask.
func (m *Mesh) IsConnected(id protocol.RelayID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return id == m.env.ID || m.connected[id]
}

// Peers lists the relays that have a connection.
func (m *Mesh) Peers() []protocol.RelayID {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.connected))
}

// Connected implements [peer.Host].
func (m *Mesh) Connected(r peer.Relay) {
	m.mu.Lock()
	m.connected[protocol.RelayID(r.ID)] = true
	m.mu.Unlock()
	for _, fn := range m.onConnected {
		fn(protocol.RelayID(r.ID))
	}
}

// Disconnected implements [peer.Host].
func (m *Mesh) Disconnected(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.connected, protocol.RelayID(id))
}

// Self implements [peer.Host].
func (m *Mesh) Self() peer.Relay { return relayOf(m.env.ID, m.cfg.Self(), false) }

func relayOf(id protocol.RelayID, d protocol.Descriptor, trusted bool) peer.Relay {
	return peer.Relay{
		ID: string(id), Descriptor: d.JSON(), Endpoints: d.Endpoints, Tunnel: d.Has(protocol.CapTunnel), Unlisted: d.Has(protocol.CapUnlisted),
		ExpiresAt: time.Unix(d.ExpiresAt, 0), Trusted: trusted,
	}
}
