//go:build linux

package lab

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
)

// Home is a LAN, 192.168.N.0/24, behind a router that does NAT.
type Home struct {
	Router *Host // its IP is the home's outer address

	lab *Lab
	lan *network
}

// Home adds a home whose router has a public address.
func (l *Lab) Home(name string, options ...Option) *Home {
	l.t.Helper()
	return l.newHome(name, l.internet, combine(options))
}

// Home adds a home behind this one, so behind two NATs. It has no IPv6.
func (home *Home) Home(name string, options ...Option) *Home {
	home.lab.t.Helper()
	return home.lab.newHome(name, home.lan, combine(options)&^IPv6)
}

// Computer adds a host to the LAN.
func (home *Home) Computer(name string) *Host {
	home.lab.t.Helper()
	h := home.lab.newHost(name)
	h.plug(home.lan, home.lan.ip6.IsValid())
	return h
}

// The chains named after miniupnpd are the ones that it fills.
const routerRules = `table inet filter {
	chain miniupnpd {}
	chain prerouting_miniupnpd {}
	chain postrouting_miniupnpd {}
	chain input {
		type filter hook input priority 0
		iifname eth0 meta l4proto { tcp, udp } ct state new drop
	}
	chain forward {
		type filter hook forward priority 0
		jump miniupnpd
		ct status dnat accept
		iifname eth0 %s ct state new drop
	}
	chain prerouting {
		type nat hook prerouting priority -100
		jump prerouting_miniupnpd
	}
	chain postrouting {
		type nat hook postrouting priority 100
		jump postrouting_miniupnpd
		oifname eth0 meta nfproto ipv4 masquerade
	}
}`

func (l *Lab) newHome(name string, outer *network, options Option) *Home {
	l.t.Helper()
	number := l.next(&l.homes)
	router := l.newHost(name)
	router.plug(outer, options&IPv6 != 0)
	router.enable("ipv4/ip_forward")
	var ip6 netip.Addr
	if options&IPv6 != 0 {
		ip6 = netip.MustParseAddr(fmt.Sprintf("2a00:1122:33:%d::1", number))
		router.upstream().ip("route add %s via %s", netip.PrefixFrom(ip6, 64).Masked(), router.IP6)
	}
	home := &Home{router, l, newNetwork(router, netip.AddrFrom4([4]byte{192, 168, byte(number), 1}), ip6)}
	guarded := "meta nfproto ipv4"
	if options&Firewall6 != 0 {
		guarded = ""
	}
	router.nft(routerRules, guarded)
	if options&(UPnP|NATPMP) != 0 {
		home.mapPorts(options)
	}
	return home
}

const (
	upnpPort   = 5000
	natpmpPort = 5351
)

func (home *Home) mapPorts(options Option) {
	home.lab.t.Helper()
	home.lab.need("miniupnpd")
	yes := map[bool]string{true: "yes", false: "no"}
	config := home.Router.file("miniupnpd.conf", fmt.Sprintf(`ext_ifname=eth0
listening_ip=br0
http_port=%d
enable_upnp=%s
enable_natpmp=%s
secure_mode=yes
uuid=3d3cec3a-8cf0-11e0-98ee-001a6bd2d07b
allow 1024-65535 192.168.0.0/16 1024-65535
deny 0-65535 0.0.0.0/0 0-65535
`, upnpPort, yes[options&UPnP != 0], yes[options&NATPMP != 0]))
	home.Router.daemon("miniupnpd", "-d", "-f", config, "-P", config+".pid")
	if options&UPnP != 0 {
		home.Router.awaitPort(upnpPort)
	}
	if options&NATPMP != 0 {
		home.Router.awaitPort(natpmpPort)
	}
}

// Mapping is a port of the router that leads to a computer.
type Mapping struct {
	Port int
	To   netip.AddrPort
}

var mappingRule = regexp.MustCompile(`dport (\d+) .*dnat ip to (\S+)`)

// Mappings returns what the router has been asked to map, and still does.
func (home *Home) Mappings() (mappings []Mapping) {
	home.lab.t.Helper()
	rules := home.Router.Run("nft", "list", "chain", "inet", "filter", "prerouting_miniupnpd")
	for _, match := range mappingRule.FindAllStringSubmatch(rules, -1) {
		port, err := strconv.Atoi(match[1])
		home.lab.check(err)
		to, err := netip.ParseAddrPort(match[2])
		home.lab.check(err)
		mappings = append(mappings, Mapping{port, to})
	}
	return mappings
}
