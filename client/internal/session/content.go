package session

import (
	"net/netip"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
)

// ContentDial returns how to reach the host of an upload's address. Whoever wrote that address chose
// the relay's ID in it too, so naming the embedded relay does not take a public host past the proxy.
func (d *Dialer) ContentDial(relay protocol.RelayID, host string) addrguard.DialFunc {
	if ip, err := netip.ParseAddr(host); d.Proxy != nil && (err != nil || addrguard.Classify(ip) == addrguard.Public) {
		return d.Proxy
	}
	return d.dialFor(relay)
}
