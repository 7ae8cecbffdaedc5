package portmap

import (
	"context"
	"iter"
	"net"
	"net/netip"
	"time"

	"github.com/libp2p/go-netroute"
)

type mapping struct {
	inside, outside uint16
	lease           time.Duration
}

// A router is the gateway, spoken to in one protocol. Its errors are of this package's kinds.
type router interface {
	// outside returns the router's address on the provider's side.
	outside(ctx context.Context) (netip.Addr, error)
	// add makes or renews a mapping. The outside port and the lease may differ from those wanted.
	add(ctx context.Context, want mapping) (mapping, error)
	// remove takes away what add made. If that fails, the lease runs out instead.
	remove(ctx context.Context, inside uint16)
}

// A route is this computer's way to the internet.
type route struct {
	iface          *net.Interface
	local, gateway netip.Addr
}

func defaultRoute() (route, bool) {
	table, err := netroute.New()
	if err != nil {
		return route{}, false
	}
	// An address kept for documentation has no route of its own. Nothing is sent to it.
	iface, via, from, err := table.Route(net.IPv4(203, 0, 113, 1))
	gateway, _ := netip.AddrFromSlice(via.To4())
	local, _ := netip.AddrFromSlice(from.To4())
	return route{iface, local, gateway}, err == nil && gateway.IsValid() && !gateway.IsUnspecified() && local.IsValid()
}

// routers asks the gateway in both protocols at once, and yields each in which it answers.
func routers(ctx context.Context) iter.Seq[router] {
	return func(yield func(router) bool) {
		way, ok := defaultRoute()
		if !ok {
			return
		}
		search, cancel := context.WithTimeout(ctx, searchTimeout)
		defer cancel()
		found := make(chan router, 2) // nil for no answer
		go func() { found <- findPMP(search, way) }()
		go func() { found <- findUPnP(search, way) }()
		for range cap(found) {
			select {
			case r := <-found:
				if r != nil && !yield(r) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}
