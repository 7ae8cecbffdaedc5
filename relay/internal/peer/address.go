package peer

import (
	"errors"
	"net"
	"net/netip"
	"slices"

	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/godwit-im/godwit/internal/addrguard"
)

// maxAddresses bounds the addresses kept, and so dialled, for one peer.
const maxAddresses = 8

// address is a multiaddr of the one shape that is dialled: a host and a TCP port.
type address struct {
	network, host, port string
	binary              string // without a peer ID
}

func (a address) private() bool { return addrguard.ClassifyHost(a.host) != addrguard.Public }

var networks = map[int]string{
	multiaddr.P_IP4: "tcp4", multiaddr.P_DNS4: "tcp4",
	multiaddr.P_IP6: "tcp6", multiaddr.P_DNS6: "tcp6",
	multiaddr.P_DNS: "tcp",
}

// splitAddress also returns the peer ID at the end of m, if there is one.
func splitAddress(m multiaddr.Multiaddr) (a address, id p2p.ID, ok bool) {
	m, id = p2p.SplitAddr(m)
	if len(m) != 2 || networks[m[0].Code()] == "" || m[1].Code() != multiaddr.P_TCP {
		return address{}, id, false
	}
	return address{networks[m[0].Code()], m[0].Value(), m[1].Value(), string(m.Bytes())}, id, true
}

// contact is a peer ID and where to dial it.
type contact struct {
	id    p2p.ID
	addrs []address
}

// contactOf reads a descriptor's endpoints. It returns the zero contact if they name no peer.
func contactOf(r Relay) (contact, error) {
	var c contact
	for _, endpoint := range r.Endpoints {
		m, err := multiaddr.NewMultiaddr(endpoint)
		if err != nil {
			continue
		}
		if _, err := m.ValueForProtocol(multiaddr.P_TCP); err != nil {
			continue
		}
		a, id, ok := splitAddress(m)
		if id == "" || (c.id != "" && id != c.id) {
			return contact{}, errors.New("the descriptor's addresses do not all name one peer ID")
		}
		c.id = id
		if ok && len(c.addrs) < maxAddresses {
			c.addrs = append(c.addrs, a)
		}
	}
	return c, nil
}

// public returns c without the addresses that are never passed through the DHT.
func (c contact) public() contact {
	return contact{c.id, slices.DeleteFunc(slices.Clone(c.addrs), address.private)}
}

// subnetOf returns the unit by which a connection is limited. Loopback has none: behind a local
// proxy the whole world comes from there.
func subnetOf(remote net.Addr) netip.Prefix {
	ap, err := netip.ParseAddrPort(remote.String())
	if err != nil || addrguard.Classify(ap.Addr()) == addrguard.Loopback {
		return netip.Prefix{}
	}
	return addrguard.Subnet(ap.Addr())
}
