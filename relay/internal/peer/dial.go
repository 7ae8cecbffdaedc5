package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/relay/internal/tunnel"
)

// dialTimeout bounds resolving and connecting.
const dialTimeout = 10 * time.Second

var (
	errNoAddress = errors.New("no address is known for that relay")
	errNotPinned = errors.New("this relay dials only relays that it was introduced to")
)

// dialer finds or opens connections, each through the address guard.
type dialer struct {
	cfg   Config
	life  *lifetime
	table *table
	// upgrade runs the handshake on a new connection, and puts it in the table.
	upgrade func(net.Conn, dialTarget) (*conn, error)
	dials   singleflight.Group
	class   atomic.Pointer[descriptorClass]
}

// descriptorClass is the class of the addresses in one of this relay's descriptors.
type descriptorClass struct {
	descriptor string
	value      addrguard.Class
}

func (d *dialer) connect(ctx context.Context, r Relay) error {
	if err := d.life.running(ctx); err != nil {
		return err
	}
	given, err := contactOf(r)
	if err != nil {
		return err
	}
	pinned := d.table.update(r, given)
	if d.table.connected(r.ID) != nil {
		return nil
	}
	_, err = d.redial(ctx, r.ID, r.Trusted || pinned, given)
	return err
}

// reach returns a connection to a relay, dialling if there is none.
func (d *dialer) reach(ctx context.Context, relayID string) (*conn, error) {
	if err := d.life.running(ctx); err != nil {
		return nil, err
	}
	known, c := d.table.find(relayID)
	switch {
	case c != nil:
		return c, nil
	case d.cfg.PinnedOnly && known.pin == nil:
		return nil, errNotPinned
	}
	return d.redial(ctx, relayID, false, contact{})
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

// racedConn is a connection in a race. One that comes second stays in the table.
type racedConn struct{ *conn }

func (racedConn) Close() error { return nil }

// redial tries a relay at the addresses given, at those in the table, and at those that the Host can
// find. Dead addresses do not hold up the next for long.
func (d *dialer) redial(ctx context.Context, relayID string, trusted bool, given contact) (*conn, error) {
	known, _ := d.table.find(relayID)
	trusted = trusted || known.pin != nil
	var attempts []attempt
	for _, a := range []attempt{{given, trusted}, {known.contact, trusted || known.relay.Trusted}} {
		if !a.repeats(attempts) {
			attempts = append(attempts, a)
		}
	}
	won, err := addrguard.InTurn(ctx, append(attempts, attempt{}), func(ctx context.Context, a attempt) (_ racedConn, err error) {
		if c := d.table.connected(relayID); c != nil && !c.retired.Load() {
			return racedConn{c}, nil // it has dialled us meanwhile
		}
		if len(a.to.addrs) == 0 {
			a, err = d.locate(ctx, relayID, trusted)
			if err != nil {
				return racedConn{}, err
			}
			if a.repeats(attempts) {
				return racedConn{}, errNoAddress
			}
		}
		c, err := d.dial(ctx, relayID, a.to, a.trusted)
		return racedConn{c}, err
	})
	return won.conn, err
}

func (d *dialer) locate(ctx context.Context, relayID string, trusted bool) (attempt, error) {
	found, err := d.cfg.Host.Locate(ctx, relayID)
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
func (d *dialer) dial(ctx context.Context, relayID string, to contact, trusted bool) (*conn, error) {
	if len(to.addrs) == 0 {
		return nil, errNoAddress
	}
	result := d.dials.DoChan(fmt.Sprint(relayID, trusted, to.key()), func() (any, error) {
		var c *conn
		err, done := errStopped, make(chan struct{})
		dialling := d.life.spawn(func() {
			defer close(done)
			c, err = d.dialNow(dialTarget{to.id, relayID}, to.addrs, trusted)
		})
		if dialling {
			<-done
		}
		if err != nil && relayID == "" { // even if no lookup has waited this long
			d.table.pause(to)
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

func (d *dialer) dialNow(g dialTarget, addrs []address, trusted bool) (*conn, error) {
	policy := addrguard.PublicOnly
	if trusted {
		policy = addrguard.PolicyFor(d.ownClass(), trusted)
	}
	type reached struct {
		net.Conn
		at address
	}
	connect := func(ctx context.Context, a address) (reached, error) {
		ctx, cancel := context.WithTimeout(ctx, addrguard.Patience(a.class(), dialTimeout))
		defer cancel()
		if a.tunnel != "" {
			raw, err := tunnel.Dial(ctx, d.cfg.Guard.Dialer(policy), a.tunnel, g.relayID)
			return reached{raw, a}, err
		}
		raw, err := d.cfg.Guard.Dialer(policy)(ctx, a.network, net.JoinHostPort(a.host, a.port))
		return reached{raw, a}, err
	}
	var refusal error
	for addrs = slices.Clone(addrs); len(addrs) > 0; {
		raw, err := addrguard.Nearest(d.life.ctx, addrs, address.class, connect)
		if err != nil {
			return nil, cmp.Or(refusal, err)
		}
		c, err := d.upgrade(raw.Conn, g)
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
func (d *dialer) ownClass() addrguard.Class {
	ctx, cancel := context.WithTimeout(d.life.ctx, dialTimeout)
	defer cancel()
	self := d.cfg.Host.Self()
	cached := d.class.Load()
	if cached == nil || cached.descriptor != string(self.Descriptor) {
		own, _ := contactOf(self) // without addresses, it is not public
		var hosts []string
		for _, a := range own.addrs {
			hosts = append(hosts, a.host)
		}
		cached = &descriptorClass{string(self.Descriptor), d.cfg.Guard.ClassOf(ctx, hosts...)}
		d.class.Store(cached)
	}
	return cached.value
}

// withStream runs talk on a new stream to a relay. If the connection proves dead before talk has
// started, or at any time if talk is repeatable, it tries another.
func (d *dialer) withStream(ctx context.Context, relayID string, o opening, talk func(stream) error) error {
	for tries := 0; ; tries++ {
		c, err := d.reach(ctx, relayID)
		if err != nil {
			return err
		}
		d.table.touch(c)
		talked := false
		err = c.exchange(ctx, o, func(s stream) error { talked = true; return talk(s) })
		if err == nil || talked && !o.repeatable || !c.session.IsClosed() || ctx.Err() != nil || tries == maxConns {
			return err
		}
	}
}
