package way

import (
	"context"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/addrguard"
)

const (
	// lookEvery is how often the computer's addresses are read.
	lookEvery = 2 * time.Second
	// sleptFor is the gap between two looks which means that the computer was suspended.
	sleptFor = 30 * time.Second
)

// Network is where the computer is. Loopback and link-local addresses are left out.
type Network struct {
	// Main4 and Main6 are the addresses from which the default routes leave, if there are any.
	Main4, Main6 netip.Addr
	// All has every address, and Shared those that are not on a network of containers or virtual machines.
	All, Shared []netip.Addr
}

var virtual = regexp.MustCompile(`^(docker|br-|veth|virbr|vmnet|vboxnet|podman|cni|lxc|lxd)`)

// Look returns where the computer is now. It sends nothing.
func Look() (n Network) {
	interfaces, _ := net.Interfaces() // then there are none to use
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning == 0 {
			continue
		}
		addrs, _ := i.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil && addrguard.Classify(prefix.Addr()) > addrguard.Loopback {
				n.All = append(n.All, prefix.Addr())
				if !virtual.MatchString(i.Name) {
					n.Shared = append(n.Shared, prefix.Addr())
				}
			}
		}
	}
	// Connecting a UDP socket only asks the routing table.
	source := func(to string) netip.Addr {
		socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(to)))
		if err != nil {
			return netip.Addr{}
		}
		defer socket.Close()
		if from := socket.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(); slices.Contains(n.All, from) {
			return from
		}
		return netip.Addr{}
	}
	n.Main4, n.Main6 = source("192.0.2.1:9"), source("[2001:db8::1]:9")
	return n
}

// Look returns where the computer is on this way's network.
func (w *Way) Look() Network {
	if ip := w.config.Address; ip.IsValid() {
		return Network{Main4: ip, All: []netip.Addr{ip}, Shared: []netip.Addr{ip}}
	}
	return Look()
}

// Watch follows the computer from one network to the next until ctx ends. It ends the connections
// that cannot have survived, and then calls changed. moved says that the way out is another one.
func (w *Way) Watch(ctx context.Context, changed func(moved bool)) {
	if w.config.Dial != nil {
		return
	}
	for before, looked := Look(), time.Now().Round(0); wake.Sleep(ctx, lookEvery, nil); looked = time.Now().Round(0) {
		now, slept := Look(), time.Since(looked) > sleptFor
		if !slept && now.Main4 == before.Main4 && now.Main6 == before.Main6 && slices.Equal(now.All, before.All) {
			continue
		}
		gone := func(ip netip.Addr) bool {
			return ip.IsValid() && slices.Contains(before.All, ip) && !slices.Contains(now.All, ip)
		}
		moved := slept || now.Main4 != before.Main4 || gone(before.Main6) || now.Main6.IsValid() && !before.Main6.IsValid() && !now.Main4.IsValid()
		w.HangUp(func(from netip.Addr) bool { return slept || gone(from) || from == before.Main4 && from != now.Main4 })
		before = now
		if moved {
			w.Tor.NetworkChanged()
		}
		changed(moved)
	}
}
