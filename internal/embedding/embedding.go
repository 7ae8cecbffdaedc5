// Package embedding is what a client and the relay inside it know of each other. Neither side
// imports the other.
package embedding

import (
	"context"
	"net/netip"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
)

// CopiedMark is a file that a client leaves in its relay's folder when it finds that to be a copy.
const CopiedMark = "copied"

const (
	// StoreFile is the store in a relay's folder.
	StoreFile = "relay.db"
	// PartialPrefix starts the name of anything there that is still being written.
	PartialPrefix = "partial-"
)

// Relay is a relay running in a client's process. Until it is given a [Network] it dials nothing.
type Relay interface {
	// Link returns the link for the relay's own client. It admits accounts, and has the loopback
	// address, at which the relay answers whatever its descriptor lists.
	Link() string
	// Pending counts what the relay has yet to pass to other relays.
	Pending() int
	// Load says what the relay is still needed for.
	Load() (Load, error)
	// Port returns the one port for clients and other relays.
	Port() int
	// OnionTarget returns the loopback HOST:PORT for Tor's visitors, which it opens if need be.
	OnionTarget() (string, error)
	// SetNetwork takes effect before it returns. New addresses are shown to the connected relays.
	SetNetwork(Network) error
	// Descriptor returns the present descriptor.
	Descriptor() protocol.Descriptor
	// Redial ends the back-off of every pinned relay that is not connected.
	Redial()
	// Peers returns how the connections to the pinned relays stand.
	Peers() []Peer
	// Reseal moves all that the relay has stored to the newest of the keys that are lent to it.
	Reseal(context.Context) error
	Close() error
}

// Load is what an embedded relay holds for others.
type Load struct {
	// Chats counts its open groups and channels, and Deliveries the messages that it has yet to pass on.
	Chats, Deliveries int
	// FilesUntil is when its stored files will all have expired, or zero if it has none.
	FilesUntil time.Time
}

// Network is an embedded relay's way to the world.
type Network struct {
	// Guard makes every connection.
	Guard addrguard.Guard
	// Find, unless it is nil, looks on the local network for a pinned relay that is not at its known addresses.
	Find func(ctx context.Context, relay protocol.RelayID) []netip.AddrPort
	// Addresses are the HOST:PORTs that the descriptor lists, in this order. None means loopback.
	Addresses []string
	// Visitors is the widest class of address from which the direct port takes connections.
	Visitors addrguard.Class
	// PeersChanged, unless it is nil, is called when the result of Peers may have changed. It must not block.
	PeersChanged func()
}

// Peer is a pinned relay.
type Peer struct {
	ID        protocol.RelayID
	Connected bool
	// Err is why it is not connected. It is nil until a dial has failed or a connection was lost.
	Err error
}
