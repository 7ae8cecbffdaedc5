// Package reach makes the embedded relay reachable as far as its user has chosen: it lists the
// computer's addresses, answers on the local network, has the router map a port, and publishes an
// onion service.
package reach

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client/internal/portmap"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/tor"
)

// Choice is how far the user wants to be reached, or how far something reaches.
type Choice string

// The choices. The empty one means Loopback.
const (
	Loopback Choice = "loopback"
	LAN      Choice = "lan"
	Onion    Choice = "onion"
	Public   Choice = "public"
)

// Of returns how far the widest of a relay's endpoints reaches.
func Of(endpoints []string) Choice { return ofClass(addrguard.Widest(endpoints)) }

func ofClass(c addrguard.Class) Choice {
	return cmp.Or(map[addrguard.Class]Choice{addrguard.LAN: LAN, addrguard.Onion: Onion, addrguard.Public: Public}[c], Loopback)
}

// visitors returns the widest class of address that may connect directly.
func (c Choice) visitors() addrguard.Class {
	return cmp.Or(map[Choice]addrguard.Class{LAN: addrguard.LAN, Public: addrguard.Public}[c], addrguard.Loopback)
}

// Direct reports whether other computers connect without Tor.
func (c Choice) Direct() bool { return c.visitors() > addrguard.Loopback }

// Met reports whether the people whom the choice is for can connect to something that reaches so far.
func (c Choice) Met(reach Choice) bool { return reach == c || c == Public && reach == Onion }

// Problem is something that does not work, and what would mend it.
type Problem struct{ Message, Hint string }

// State is how far the relay can be reached.
type State struct {
	// Reach is the widest that works now.
	Reach Choice
	// Addresses are the HOST:PORTs that the descriptor lists. None means loopback.
	Addresses []string
	// Progress says what is still being set up.
	Progress string
	Problems []Problem
	// Settled says that Addresses has all that it will have.
	Settled bool
}

// Trouble says in one why the choice is not met.
func (s State) Trouble() Problem {
	all := Problem{Hint: "the choice is stored, and is set up whenever Godwit is running"}
	var messages []string
	for _, p := range s.Problems {
		messages, all.Hint = append(messages, p.Message), cmp.Or(p.Hint, all.Hint)
	}
	if s.Progress != "" {
		messages = append(messages, s.Progress)
	}
	all.Message = strings.Join(messages, "; ")
	return all
}

// maxLAN bounds the private addresses, so that all addresses fit a link.
const maxLAN = 2

// facts are what a state follows from.
type facts struct {
	choice  Choice
	port    int
	network way.Network
	// hidden says that the router may not be asked. mapping is zero until it has answered.
	hidden  bool
	mapping portmap.State
	// onion is the service's name, unless noTor says why there is none.
	onion string
	noTor *Problem
	tor   tor.State
}

func (f facts) state() State {
	s := State{Reach: Loopback, Settled: true}
	if f.choice.Direct() {
		f.addDirect(&s)
	}
	if f.choice == Public || f.choice == Onion {
		f.addOnion(&s)
	}
	return s
}

func (f facts) addDirect(s *State) {
	widest := addrguard.Loopback
	add := func(at netip.AddrPort) {
		if !slices.Contains(s.Addresses, at.String()) {
			s.Addresses, widest = append(s.Addresses, at.String()), max(widest, addrguard.Classify(at.Addr()))
		}
	}
	own := func(class addrguard.Class, most int, ips ...netip.Addr) {
		for before := len(s.Addresses); len(ips) > 0 && len(s.Addresses) < before+most; ips = ips[1:] {
			if addrguard.Classify(ips[0]) == class {
				add(netip.AddrPortFrom(ips[0], uint16(f.port)))
			}
		}
	}
	ipv4 := slices.DeleteFunc(append([]netip.Addr{f.network.Main4}, f.network.Shared...), netip.Addr.Is6)
	if f.choice == Public {
		own(addrguard.Public, 1, ipv4...)
		if f.mapping.Addr.IsValid() {
			add(f.mapping.Addr)
		}
	}
	behindRouter := widest < addrguard.Public
	own(addrguard.LAN, maxLAN, ipv4...)
	if f.choice == Public {
		own(addrguard.Public, 1, f.network.Main6)
	}
	s.Reach = ofClass(widest)
	switch {
	case len(f.network.All) == 0:
		s.Problems = append(s.Problems, Problem{"this computer is on no network", "connect it to one"})
	case f.choice == LAN && widest < addrguard.LAN:
		s.Problems = append(s.Problems, Problem{"this computer has no address on a local network", "choose the reach `public`"})
	case f.choice == LAN || !behindRouter:
	case f.hidden:
		s.Problems = append(s.Problems, Problem{Message: "with a proxy set, the router is not asked for a port"})
	case f.mapping.Err != nil:
		s.Problems = append(s.Problems, Problem{Message: f.mapping.Err.Error()})
	default:
		s.Progress, s.Settled = "Asking the router for a port", false
	}
}

func (f facts) addOnion(s *State) {
	if f.noTor != nil {
		if s.Reach != Public {
			s.Problems = append(s.Problems, *f.noTor)
		}
		return
	}
	s.Addresses = append(s.Addresses, net.JoinHostPort(f.onion, strconv.Itoa(tor.Port)))
	switch {
	case !f.tor.Reachable:
		s.Progress = cmp.Or(s.Progress, f.tor.String())
	case s.Reach != Public:
		s.Reach = Onion
	}
}

// Far reports whether people in other homes are within the reach.
func (c Choice) Far() bool { return c == Onion || c == Public }
