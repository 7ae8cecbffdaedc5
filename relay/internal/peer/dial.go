package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/relay/internal/tunnel"
)

// dialTimeout bounds resolving and connecting.
const dialTimeout = 10 * time.Second

var (
	errNoAddress = errors.New("no address is known for that relay")
	errNotPinned = errors.New("this relay dials only relays that it was introduced to")
)

func (n *node) Connect(ctx context.Context, r Relay) error {
	if err := n.running(ctx); err != nil {
		return err
	}
	given, err := contactOf(r)
	if err != nil {
		return err
	}
	n.mu.Lock()
	if e := n.relays[r.ID]; e != nil {
		n.learn(r, given)
		r.Trusted = r.Trusted || e.pin != nil
	}
	n.mu.Unlock()
	if n.IsConnected(r.ID) {
		return nil
	}
	_, err = n.redial(ctx, r.ID, r.Trusted, given)
	return err
}

// reach returns a connection to a relay, dialling if there is none.
func (n *node) reach(ctx context.Context, relayID string) (*conn, error) {
	if err := n.running(ctx); err != nil {
		return nil, err
	}
	n.mu.Lock()
	e := n.relays[relayID]
	c, pinned := n.usable(e), e != nil && e.pin != nil
	n.mu.Unlock()
	switch {
	case c != nil:
		return c, nil
	case n.PinnedOnly && !pinned:
		return nil, errNotPinned
	}
	return n.redial(ctx, relayID, false, contact{})
}

// attempt is one way to dial a relay. Without addresses, the Host is asked for them.
type attempt struct {
	to      contact
	trusted bool
}

// repeats reports whether a can reach nothing that one of the earlier attempts cannot.
func (a attempt) repeats(earlier []attempt) bool {
	return len(a.to.addrs) == 0 || slices.ContainsFunc(earlier, func(b attempt) bool {
		return a.to.key() == b.to.key() && (b.trusted || !a.trusted)
	})
}

// tabled is a connection in a race. One that comes second stays in the table.
type tabled struct{ *conn }

func (tabled) Close() error { return nil }

// redial tries a relay at the addresses given, at those in the table, and at those that the Host can
// find. Dead addresses do not hold up the next for long.
func (n *node) redial(ctx context.Context, relayID string, trusted bool, given contact) (*conn, error) {
	var known entry
	n.mu.Lock()
	if e := n.relays[relayID]; e != nil {
		known = *e
	}
	n.mu.Unlock()
	trusted = trusted || known.pin != nil
	var attempts []attempt
	for _, a := range []attempt{{given, trusted}, {known.contact, trusted || known.relay.Trusted}} {
		if !a.repeats(attempts) {
			attempts = append(attempts, a)
		}
	}
	won, err := addrguard.InTurn(ctx, append(attempts, attempt{}), func(ctx context.Context, a attempt) (_ tabled, err error) {
		if c := n.connected(relayID); c != nil && !c.retired.Load() {
			return tabled{c}, nil // it has dialled us meanwhile
		}
		if len(a.to.addrs) == 0 {
			if a, err = n.locate(ctx, relayID, trusted); err != nil {
				return tabled{}, err
			} else if a.repeats(attempts) {
				return tabled{}, errNoAddress
			}
		}
		c, err := n.dial(ctx, relayID, a.to, a.trusted)
		return tabled{c}, err
	})
	return won.conn, err
}

func (n *node) locate(ctx context.Context, relayID string, trusted bool) (attempt, error) {
	found, err := n.Host.Locate(ctx, relayID)
	if err != nil {
		return attempt{}, err
	}
	to, err := contactOf(found)
	return attempt{to, trusted || found.Trusted}, err
}

// key tells apart contacts that differ in any address.
func (c contact) key() string {
	key := string(c.id)
	for _, a := range c.addrs {
		key += a.binary + a.tunnel
	}
	return key
}

// dial opens a new connection. Callers that want the same one share the attempt, which goes on when
// one of them gives up. relayID is empty for a DHT candidate.
func (n *node) dial(ctx context.Context, relayID string, to contact, trusted bool) (*conn, error) {
	if len(to.addrs) == 0 {
		return nil, errNoAddress
	}
	result := n.dials.DoChan(fmt.Sprint(relayID, trusted, to.key()), func() (any, error) {
		var c *conn
		err, done := errStopped, make(chan struct{})
		if n.goTask(func() { c, err = n.dialNow(goal{to.id, relayID}, to.addrs, trusted); close(done) }) {
			<-done
		}
		if err != nil && relayID == "" { // even if no lookup has waited this long
			n.mu.Lock()
			defer n.mu.Unlock()
			n.pause(to)
		}
		return c, err
	})
	select {
	case r := <-result:
		return r.Val.(*conn), r.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (n *node) dialNow(g goal, addrs []address, trusted bool) (*conn, error) {
	policy := addrguard.PublicOnly
	if trusted {
		policy = addrguard.PolicyFor(n.ownClass(), trusted)
	}
	type reached struct {
		net.Conn
		at address
	}
	connect := func(ctx context.Context, a address) (reached, error) {
		ctx, cancel := context.WithTimeout(ctx, addrguard.Patience(a.class(), dialTimeout))
		defer cancel()
		if a.tunnel != "" {
			raw, err := tunnel.Dial(ctx, n.Guard.Dialer(policy), a.tunnel, g.relayID)
			return reached{raw, a}, err
		}
		raw, err := n.Guard.Dialer(policy)(ctx, a.network, net.JoinHostPort(a.host, a.port))
		return reached{raw, a}, err
	}
	var refusal error
	for addrs = slices.Clone(addrs); len(addrs) > 0; {
		raw, err := addrguard.Nearest(n.ctx, addrs, address.class, connect)
		if err != nil {
			return nil, cmp.Or(refusal, err)
		}
		c, err := n.upgrade(raw.Conn, g)
		if err == nil {
			return c, nil
		}
		// Someone else may have answered: another machine's private address is often in use here too.
		refusal = err
		addrs = slices.DeleteFunc(addrs, func(a address) bool { return a == raw.at })
	}
	return nil, refusal
}

// ownClass returns the class of the addresses that this relay advertises.
func (n *node) ownClass() addrguard.Class {
	ctx, cancel := context.WithTimeout(n.ctx, dialTimeout)
	defer cancel()
	self := n.Host.Self()
	n.mu.Lock()
	cached := n.class
	n.mu.Unlock()
	if cached.descriptor != string(self.Descriptor) {
		own, _ := contactOf(self) // without addresses, it is not public
		var hosts []string
		for _, a := range own.addrs {
			hosts = append(hosts, a.host)
		}
		cached.descriptor, cached.value = string(self.Descriptor), n.Guard.ClassOf(ctx, hosts...)
		n.mu.Lock()
		n.class = cached
		n.mu.Unlock()
	}
	return cached.value
}

// withStream runs talk on a new stream to a relay. If the connection proves dead before talk has
// started, it tries another.
func (n *node) withStream(ctx context.Context, relayID, protocol string, talk func(*yamux.Stream) error) error {
	for tries := 0; ; tries++ {
		c, err := n.reach(ctx, relayID)
		if err != nil {
			return err
		}
		n.touch(c)
		talked := false
		err = c.exchange(ctx, protocol, func(s *yamux.Stream) error { talked = true; return talk(s) })
		if talked || !c.session.IsClosed() || ctx.Err() != nil || tries == maxConns {
			return err
		}
	}
}
