package peer

import (
	"crypto/ed25519"
	"fmt"
	"net/netip"

	"github.com/libp2p/go-libp2p/core/crypto"
	p2p "github.com/libp2p/go-libp2p/core/peer"
)

// SeedSize is the length of the secret that a Key is made from.
const SeedSize = ed25519.SeedSize

// Key is a relay's libp2p identity, which is separate from its relay key.
type Key struct {
	private crypto.PrivKey
	id      p2p.ID
}

// NewKey returns the Ed25519 key of a secret seed, which the relay keeps across starts.
func NewKey(seed []byte) (Key, error) {
	if len(seed) != SeedSize {
		return Key{}, fmt.Errorf("a peer key has %d bytes, not %d", SeedSize, len(seed))
	}
	private, err := crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed))
	if err != nil {
		return Key{}, err
	}
	id, err := p2p.IDFromPrivateKey(private)
	return Key{private, id}, err
}

// ID returns the peer ID in its text form.
func (k Key) ID() string { return k.id.String() }

// Endpoint returns the multiaddr by which a descriptor names this peer at a host name or IP address.
func (k Key) Endpoint(host string, port int) string {
	kind := "dns"
	if ip, err := netip.ParseAddr(host); err == nil {
		kind, host = "ip6", ip.Unmap().String()
		if ip.Unmap().Is4() {
			kind = "ip4"
		}
	}
	return fmt.Sprintf("/%s/%s/tcp/%d/p2p/%s", kind, host, port, k.id)
}
