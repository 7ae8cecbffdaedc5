// Package connect makes the dialer for a network, and signs in on each connection that the pool opens.
package connect

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/direct"
	"github.com/godwit-im/godwit/client/internal/hosthealth"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Connector is the pool's [session.Owner]: it finds relays, signs in there, and takes their results.
type Connector struct {
	*core.Core
	own     *ownrelay.Relay
	machine *account.Machine
	direct  *direct.Carrier
	health  *hosthealth.Monitor
	results chan pushedResult

	mu sync.Mutex
	// introductions has those that no sign-in has waited for.
	introductions map[protocol.RelayID]func() []string
}

// NewConnector returns a connector, whose results wait until it runs.
func NewConnector(c *core.Core, own *ownrelay.Relay, machine *account.Machine, carrier *direct.Carrier, health *hosthealth.Monitor) *Connector {
	c.Dialer.Known = func(id protocol.RelayID) protocol.Descriptor {
		known, _ := profile.Read(c.Store, func(tx *profile.Tx) account.Known { // without it, connecting only takes longer
			known, _ := account.KnownRelay(tx, id)
			return known
		})
		return known.Descriptor
	}
	return &Connector{
		Core: c, own: own, machine: machine, direct: carrier, health: health,
		results: make(chan pushedResult, 1024), introductions: map[protocol.RelayID]func() []string{},
	}
}

// Prepare implements [session.Owner].
func (c *Connector) Prepare(ctx context.Context, target session.Target) (session.Approach, error) {
	to, err := c.own.Locate(account.Destination{Home: account.Home{Target: target}})
	if err != nil || to.Embedded {
		return session.Approach{Target: to.Target}, err
	}
	known := c.Dialer.Known(to.ID)
	if target.Endpoint == "" && !known.IsZero() {
		target = session.TargetOf(known.Hint())
	}
	approach := session.Approach{Target: target, More: known.HTTPS()}
	switch home := c.State().Home; {
	case target.ID == home.ID || target.Endpoint == "":
	case known.IsZero() || home.Embedded: // the other relay could not ask the home relay yet
		approach.More = append(c.introduce(ctx, target), approach.More...)
	default:
		approach.Later = c.introduceMeanwhile(ctx, target)
	}
	return approach, nil
}

// Nearest returns the address at which a relay answers now. It signs in nowhere but at the embedded relay.
func (c *Connector) Nearest(ctx context.Context, target session.Target) (string, error) {
	if conn := c.Pool.State(target.ID).Conn; conn != nil {
		return conn.Endpoint(), nil
	}
	if to, err := c.own.Locate(account.Destination{Home: account.Home{Target: target}}); err != nil || to.Embedded {
		return to.Endpoint, err
	}
	conn, err := c.Dialer.Reach(ctx, "", session.Approach{Target: target, Later: func() []string {
		approach, _ := c.Prepare(ctx, target) // it has been located above
		if approach.Later == nil {
			return approach.More
		}
		return append(approach.Later(), approach.More...)
	}})
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.Endpoint(), nil
}

// signInAsVisitor has a relay that the home relay cannot dial connect to it, so that it can ask about this device.
func (c *Connector) signInAsVisitor(ctx context.Context, conn *session.Conn, cert protocol.Certificate) error {
	err := conn.SignInDevice(ctx, c.Device, cert)
	if introduced := c.takeIntroduction(conn.Descriptor.RelayID); introduced != nil && protocol.CodeOf(err) != "" {
		introduced()
		err = conn.SignInDevice(ctx, c.Device, cert)
	}
	if protocol.CodeOf(err) == "" || session.Lasting(err) && protocol.CodeOf(err) != protocol.DeviceUnknown || c.CallBack(ctx, conn) != nil {
		return err
	}
	// The home relay sends the account's route once they are connected.
	for wait := conn.RoundTrip + 50*time.Millisecond; protocol.CodeOf(err) != "" && wait < 8*conn.RoundTrip+time.Second && wake.Sleep(ctx, wait, nil); wait *= 2 {
		err = conn.SignInDevice(ctx, c.Device, cert)
	}
	return err
}

// SignsInAs implements [session.Owner].
func (c *Connector) SignsInAs() protocol.AccountID { return c.Account }

// FirstReads implements [session.Owner].
func (c *Connector) FirstReads(conn *session.Conn) []session.Request {
	s := c.State()
	if conn.Descriptor.RelayID != s.Home.ID {
		return nil
	}
	own := protocol.AccountParams{Account: c.Account}
	reads := []session.Request{session.NewRequest(protocol.DeviceStateResolve, own), session.NewRequest(protocol.RouteResolve, own)}
	if first, err := c.Inbox.NextRead(conn); err == nil && !s.AwaitsContacts {
		reads = append(reads, first)
	}
	if s.Published == "" {
		reads = append(reads, session.NewRequest(protocol.ProfileResolve, own))
	}
	if s.Certificate.HasRatchet() && conn.Descriptor.Has(protocol.CapKeyPackages) { // with nothing in it, this only asks
		reads = append(reads, session.NewRequest(protocol.KeysPublish, protocol.PublishKeys{}))
	}
	return reads
}

// SignIn implements [session.Owner].
func (c *Connector) SignIn(ctx context.Context, conn *session.Conn) error {
	if err := c.machine.AwaitRenewal(ctx); err != nil {
		return err
	}
	cert := c.State().Certificate
	if cert.IsZero() {
		return account.ErrNotEstablished
	}
	switch s := c.State(); {
	case conn.Descriptor.RelayID == s.Home.ID:
		return c.SignInAtHome(ctx, conn)
	case s.Dropped:
		return account.ErrRemoved
	case !s.Removed:
		return c.signInAsVisitor(ctx, conn, cert)
	}
	if err := conn.SignInDevice(ctx, c.Device, cert); protocol.CodeOf(err) != protocol.DeviceUnknown {
		return err
	}
	return account.ErrRemoved
}

// pushedResult is a delivery result, and the relay that announced it.
type pushedResult struct {
	relay  protocol.RelayID
	result protocol.DeliveryChanged
}

// Connected implements [session.Owner].
func (c *Connector) Connected(conn *session.Conn) {
	c.health.Connected(conn)
	conn.On(protocol.NotifyDelivery, func(params protocol.Doc) {
		pushed := pushedResult{relay: conn.Descriptor.RelayID}
		if protocol.Decode(params, &pushed.result) == nil {
			select {
			case c.results <- pushed:
			default: // the outbox asks for what it has missed
			}
		}
	})
	if err := c.Store.Update(func(tx *profile.Tx) error {
		c.UpdateRelay(tx, conn.Latest(), conn.Info.Name)
		c.Outbox.ClockChecked(tx)
		return nil
	}); err != nil {
		c.Log.Error("a relay's descriptor could not be stored", "error", err)
	}
	c.Outbox.Wake()
}

// Run stores pushed results, all that are waiting in one commit.
func (c *Connector) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-c.results:
			overflowed := len(c.results) >= cap(c.results)-1
			err := c.Store.Update(func(tx *profile.Tx) error {
				c.direct.Announced(tx, first.relay, first.result)
				for range len(c.results) {
					next := <-c.results
					c.direct.Announced(tx, next.relay, next.result)
				}
				return nil
			})
			if err != nil || overflowed {
				c.Outbox.Wake()
			}
		}
	}
}
