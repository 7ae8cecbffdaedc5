package peer

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/godwit-im/godwit/internal/addrguard"
)

// maxAddresses bounds the addresses kept, and so dialled, for one peer.
const maxAddresses = 8

// address is a multiaddr of the one shape that is dialled, a host and a TCP port, or else a tunnel.
type address struct {
	network, host, port string
	binary              string // the multiaddr, without a peer ID
	tunnel              string // the HTTPS endpoint
	unlisted            bool
}

func (a address) class() addrguard.Class { return addrguard.ClassifyHost(a.host) }
func (a address) private() bool          { return a.unlisted || a.class() != addrguard.Public }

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
	return address{network: networks[m[0].Code()], host: m[0].Value(), port: m[1].Value(), binary: string(m.Bytes())}, id, true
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
		c.id, a.unlisted = id, r.Unlisted
		if ok && len(c.addrs) < maxAddresses {
			c.addrs = append(c.addrs, a)
		}
	}
	if r.Tunnel && c.id != "" {
		c.addTunnels(r.Endpoints)
	}
	return c, nil
}

// addTunnels leaves out an endpoint whose port takes libp2p connections as they are.
func (c *contact) addTunnels(endpoints []string) {
	for _, endpoint := range endpoints {
		u, err := url.Parse(endpoint)
		if err != nil || !strings.HasPrefix(endpoint, "https://") || len(c.addrs) == 2*maxAddresses {
			continue
		}
		a := address{host: u.Hostname(), port: cmp.Or(u.Port(), "443"), tunnel: endpoint}
		if !slices.ContainsFunc(c.addrs, func(b address) bool { return a.host == b.host && a.port == b.port }) {
			c.addrs = append(c.addrs, a)
		}
	}
}

// libp2p returns c without its tunnels.
func (c contact) libp2p() contact {
	return contact{c.id, slices.DeleteFunc(slices.Clone(c.addrs), func(a address) bool { return a.tunnel != "" })}
}

// public returns c without the addresses that are never passed through the DHT.
func (c contact) public() contact {
	return contact{c.id, slices.DeleteFunc(c.libp2p().addrs, address.private)}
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
