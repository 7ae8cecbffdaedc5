//go:build linux

package lab

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
)

// filter drops packets on the far side of the host's cable, where the host cannot tell.
// Each argument is an nftables match, for what the host sends and for what it is sent.
func (h *Host) filter(sent, received string) (undo func()) {
	h.lab.t.Helper()
	gateway, table := h.upstream(), fmt.Sprint("bridge fault", h.lab.next(&h.lab.ports))
	gateway.nft(`table %s {
		chain sent { type filter hook prerouting priority 0; iifname %[2]s %[3]s; }
		chain received { type filter hook postrouting priority 0; oifname %[2]s %[4]s; }
	}`, table, h.port, sent, received)
	return func() { gateway.nft("delete table %s", table) }
}

// Blackhole drops every packet to and from the host, whose link stays up.
func (h *Host) Blackhole() (undo func()) {
	h.lab.t.Helper()
	return h.filter("drop", "drop")
}

// OpenOnly drops TCP connections to the host at every other port.
func (h *Host) OpenOnly(ports ...int) (undo func()) {
	h.lab.t.Helper()
	open := "0"
	for _, port := range ports {
		open += fmt.Sprint(", ", port)
	}
	return h.filter("accept", "tcp flags & (syn | ack) == syn tcp dport != { "+open+" } drop")
}

// ReachOnly drops the TCP and UDP that the host sends to anyone else, the name server included.
func (h *Host) ReachOnly(other *Host) (undo func()) {
	h.lab.t.Helper()
	return h.filter("meta l4proto { tcp, udp } ip daddr != "+other.IP.String()+" drop", "accept")
}

// Slow limits the host's link, in each direction. Its queue holds two seconds.
func (h *Host) Slow(bytesPerSecond int) (undo func()) {
	h.lab.t.Helper()
	ends := map[string]*Host{"eth0": h, h.port: h.upstream()}
	for device, end := range ends {
		end.Run("tc", "qdisc", "replace", "dev", device, "root", "tbf", "rate", fmt.Sprint(bytesPerSecond, "bps"),
			"burst", strconv.Itoa(max(3200, bytesPerSecond/50)), "latency", "2s")
	}
	return func() {
		for device, end := range ends {
			end.Run("tc", "qdisc", "del", "dev", device, "root")
		}
	}
}

// Traffic is a record of the TCP and UDP packets that have left a host.
type Traffic struct {
	host  *Host
	table string
}

// Watch begins a record.
func (h *Host) Watch() *Traffic {
	h.lab.t.Helper()
	traffic := &Traffic{h, fmt.Sprint("watch", h.lab.next(&h.lab.ports))}
	h.nft(`table inet %s {
		set to4 { type ipv4_addr . inet_service; flags dynamic; size 65535; }
		set to6 { type ipv6_addr . inet_service; flags dynamic; size 65535; }
		chain sent {
			type filter hook postrouting priority 0
			oifname eth0 meta l4proto { tcp, udp } add @to4 { ip daddr . th dport counter }
			oifname eth0 meta l4proto { tcp, udp } add @to6 { ip6 daddr . th dport counter }
		}
	}`, traffic.table)
	return traffic
}

var counted = regexp.MustCompile(`([0-9a-f.:]+) \. (\d+) counter packets (\d+)`)

// Packets returns how many went to each destination, except to the given addresses.
func (traffic *Traffic) Packets(except ...netip.Addr) map[netip.AddrPort]int {
	l := traffic.host.lab
	l.t.Helper()
	packets := map[netip.AddrPort]int{}
	for _, match := range counted.FindAllStringSubmatch(traffic.host.Run("nft", "-n", "list", "table", "inet", traffic.table), -1) {
		to, err := netip.ParseAddrPort(net.JoinHostPort(match[1], match[2]))
		l.check(err)
		if !slices.Contains(except, to.Addr()) {
			packets[to], err = strconv.Atoi(match[3])
			l.check(err)
		}
	}
	return packets
}
