package mdns

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	tries = 3
	// tryTimeout is the wait after each query.
	tryTimeout = 500 * time.Millisecond
	// stragglers is how long the relay's other addresses may come after its first.
	stragglers = 20 * time.Millisecond
	maxFound   = 8
)

// Find asks the LAN where the relay with this ID listens. It returns as soon as there is an answer,
// and returns nothing after 1.5 s or when ctx ends. An address is only a hint: anyone who knows the
// ID can answer.
func Find(ctx context.Context, relayID string) []netip.AddrPort {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	k := newKeys(relayID)
	var (
		asking sync.WaitGroup
		mu     sync.Mutex
		found  []netip.AddrPort
	)
	note := func(addr netip.AddrPort) {
		mu.Lock()
		defer mu.Unlock()
		if len(found) == 0 {
			time.AfterFunc(stragglers, cancel)
		}
		if len(found) < maxFound && !slices.Contains(found, addr) {
			found = append(found, addr)
		}
	}
	for _, l := range links() {
		asking.Go(func() { ask(ctx, k, l, note) })
	}
	asking.Wait()
	return found
}

// ask queries one link. Its socket is bound to the link's address: over IPv6 the system would
// choose a link-local one, and the answer would come from such an address too.
func ask(ctx context.Context, k keys, l link, note func(netip.AddrPort)) {
	f := l.family()
	conn, err := net.ListenUDP(f.network, net.UDPAddrFromAddrPort(netip.AddrPortFrom(l.addr, 0)))
	if err != nil {
		return
	}
	var receiving sync.WaitGroup
	defer receiving.Wait()
	defer conn.Close()
	if f.options(conn).SetMulticastInterface(&l.iface) != nil {
		return
	}
	// Each repeat has its own nonce, since none is answered twice.
	var queries [tries][]byte
	var sent [tries]nonce
	for i := range tries {
		queries[i], sent[i], err = k.newQuery(l.addr, time.Now())
		if err != nil {
			return
		}
	}
	receiving.Go(func() {
		receive(conn, func(packet []byte, from netip.AddrPort) {
			if port, n, ok := k.readAnswer(packet); ok && slices.Contains(sent[:], n) && isLAN(from.Addr()) {
				note(netip.AddrPortFrom(from.Addr(), port))
			}
		})
	})
	for i := 0; i < tries && ctx.Err() == nil; i++ {
		_, _ = conn.WriteToUDPAddrPort(queries[i], f.group) // as good as lost
		select {
		case <-time.After(tryTimeout):
		case <-ctx.Done():
		}
	}
}
