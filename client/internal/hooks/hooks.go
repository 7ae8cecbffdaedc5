// Package hooks lets tests and simulations replace what a client takes from the outside world.
package hooks

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// Hooks holds the replacements. Each that is nil has its usual meaning.
type Hooks struct {
	// Dial opens every connection to a relay.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Address is the computer's one address on the network of Dial.
	Address netip.Addr
	// Now is the wall clock.
	Now func() time.Time
	// Commit runs just before each commit of the profile. An error fails that commit.
	Commit func() error
	// Step runs before each step of establishing, moving or recovering, and again, with "-done"
	// added to its name, between its network call and its commit. An error fails that try.
	Step func(name string) error
	// Answered runs after each call that a relay has carried out. repeat sends the same request
	// again. An error loses the answer, and the connection with it.
	Answered func(method string, repeat func(context.Context) error) error
	// NoSocket opens no control socket, which would hold a fake clock still. There can be no guests.
	NoSocket bool
	// Version and Operations stand for those of another build.
	Version, Operations string
	// NoRatchet makes a new device one that has only the standard encryption.
	NoRatchet bool
	// Released makes a device that has the ratchet for direct chats, but neither of the layers that came after it.
	Released bool
	// NoCards makes a client that neither posts nor reads members' cards.
	NoCards bool
}

// Features returns what a device's certificates declare.
func (h Hooks) Features() []string {
	if h.NoRatchet {
		return nil
	}
	if h.Released {
		return []string{protocol.FeatureRatchet}
	}
	return []string{protocol.FeatureRatchet, protocol.FeaturePostQuantum, protocol.FeatureGroupRatchet}
}
