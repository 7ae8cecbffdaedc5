package reach

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client/internal/portmap"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/tor"
)

func TestEachChoiceListsOnlyItsOwnAddresses(t *testing.T) {
	lan, vpn, global := netip.MustParseAddr("192.168.1.2"), netip.MustParseAddr("100.64.0.9"), netip.MustParseAddr("2a01::2")
	all := []netip.Addr{vpn, lan, netip.MustParseAddr("10.0.0.1"), global}
	everything := facts{
		port: 7, network: way.Network{Main4: lan, Main6: global, All: all, Shared: all}, onion: "a.onion",
		mapping: portmap.State{Addr: netip.MustParseAddrPort("11.0.0.1:8")}, tor: tor.State{Percent: 100, Reachable: true},
	}
	behindNAT := func(f *facts) { f.mapping, f.network.Main6 = portmap.State{Err: portmap.ErrNotPublic}, netip.Addr{} }
	for _, c := range []struct {
		choice    Choice
		change    func(*facts)
		reach     Choice
		addresses string
	}{
		{Loopback, func(*facts) {}, Loopback, ""},
		{LAN, func(*facts) {}, LAN, "192.168.1.2:7 100.64.0.9:7"},
		{LAN, func(f *facts) { f.network = way.Network{} }, Loopback, ""},
		{Onion, func(*facts) {}, Onion, "a.onion:443"},
		{Onion, func(f *facts) { f.tor.Reachable = false }, Loopback, "a.onion:443"},
		{Public, func(*facts) {}, Public, "11.0.0.1:8 192.168.1.2:7 100.64.0.9:7 [2a01::2]:7 a.onion:443"},
		{Public, behindNAT, Onion, "192.168.1.2:7 100.64.0.9:7 a.onion:443"},
		{Public, func(f *facts) { behindNAT(f); f.noTor = &Problem{} }, LAN, "192.168.1.2:7 100.64.0.9:7"},
	} {
		f := everything
		f.choice = c.choice
		c.change(&f)
		if s := f.state(); s.Reach != c.reach || strings.Join(s.Addresses, " ") != c.addresses {
			t.Errorf("%s: got %+v, want %s at %q", c.choice, s, c.reach, c.addresses)
		}
	}
}
