package link

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// Welcome is what a group's link does beyond letting its holder apply. It follows the host's other
// endpoints, under a tag at which a reader that does not know it stops.
type Welcome struct {
	Pass group.Pass
	// Approve says that an administrator's client lets the holder in unasked.
	Approve bool
	// Home is the relay on which the holder may open an account, if there is one.
	Home *protocol.RelayHint
}

// The bits of a welcome's first number.
const (
	approves = 1 << iota
	admits
	admitsElsewhere // than on the host
)

func (w *writer) welcome(welcome Welcome, host protocol.PublicKey) {
	var flags int64
	if welcome.Approve {
		flags |= approves
	}
	if welcome.Home != nil {
		flags |= admits
		if welcome.Home.Key != host {
			flags |= admitsElsewhere
		}
	}
	w.number(tagWelcome)
	w.number(flags)
	w.fixed(welcome.Pass[:])
	if flags&admitsElsewhere != 0 {
		w.fixed(welcome.Home.Key[:])
		w.bytes([]byte(shorten(welcome.Home.Endpoint)))
		w.others(welcome.Home.Others)
	}
}

// welcome reads what is left of a group's link, and returns nil if that is no welcome.
func (r *reader) welcome(host Relay) *Welcome {
	if r.err != nil || len(r.data) == 0 || r.number() != tagWelcome {
		return nil
	}
	flags := r.number()
	welcome := &Welcome{Pass: group.Pass(r.fixed(len(group.Pass{}))), Approve: flags&approves != 0}
	home := host
	if flags&admitsElsewhere != 0 {
		home.RelayHint = protocol.RelayHint{Key: protocol.PublicKey(r.fixed(len(host.Key))), Endpoint: lengthen(string(r.bytes()))}
		r.check(home.Check())
		r.check(r.others(&home))
	}
	if flags&admits != 0 {
		welcome.Home = &home.RelayHint
	}
	return welcome
}

// Home returns the relay on which the link's holder may open an account, with its token.
func (g Group) Home() (_ Relay, ok bool) {
	if g.Welcome == nil || g.Welcome.Home == nil {
		return Relay{}, false
	}
	return Relay{Network: g.Relay.Network, RelayHint: *g.Welcome.Home, Token: g.Welcome.Pass.Token()}, true
}
