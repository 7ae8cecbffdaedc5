package session

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
)

const (
	dialTimeout = 10 * time.Second
	clockHint   = "set this computer's date and time; if they are right, tell the relay's operator"
)

// Target names a relay and says where to look for it. With a registry, or for a relay met before,
// the ID alone is enough.
type Target struct {
	ID       protocol.RelayID   `json:",omitzero"`
	Key      protocol.PublicKey `json:",omitzero"`
	Endpoint string             `json:",omitzero"`
	// Others are more addresses of the same relay.
	Others []string `json:",omitempty"`
}

// TargetOf returns the target that a link or a descriptor points to.
func TargetOf(hint protocol.RelayHint) Target {
	return Target{hint.Key.RelayID(), hint.Key, hint.Endpoint, hint.Others}
}

// Hint is the inverse of [TargetOf].
func (t Target) Hint() protocol.RelayHint {
	return protocol.RelayHint{Key: t.Key, Endpoint: t.Endpoint, Others: t.Others}
}

// Endpoints returns all the addresses.
func (t Target) Endpoints() []string { return t.Hint().Endpoints() }

// Equal reports whether two targets name the same relay at the same addresses.
func (t Target) Equal(other Target) bool { return t.ID == other.ID && t.Hint().Equal(other.Hint()) }

// Registry is the list of a Neo network's active relays.
type Registry interface {
	// Endpoint returns where an active relay's descriptor is to be fetched.
	Endpoint(ctx context.Context, id protocol.RelayID) (string, error)
	List(ctx context.Context) ([]Target, error)
	Close()
}

// Dialer opens connections.
type Dialer struct {
	Network protocol.Network
	// Registry is nil on the open network.
	Registry Registry
	Now      func() time.Time
	Way      *way.Way
	// Own, unless it is nil, returns the present descriptor of the embedded relay, if that is running.
	Own func() protocol.Descriptor
	// Known, unless it is nil, returns the descriptor that a relay had when it was last seen, if any.
	Known func(protocol.RelayID) protocol.Descriptor
	// Answered is the hook of that name, or nil.
	Answered func(method string, repeat func(context.Context) error) error
}

// own returns a relay's present descriptor if it is the embedded one.
func (d *Dialer) own(relay protocol.RelayID) (descriptor protocol.Descriptor, is bool) {
	if d.Own != nil {
		descriptor = d.Own()
	}
	return descriptor, relay != "" && descriptor.RelayID == relay
}

// DialFor returns how to reach a relay at an endpoint. Whoever named that may have chosen the ID
// too, so naming the embedded relay takes nothing but loopback past a proxy.
func (d *Dialer) DialFor(relay protocol.RelayID, endpoint string) addrguard.DialFunc {
	if _, own := d.own(relay); own && strings.HasPrefix(endpoint, "https://127.0.0.1:") {
		return d.Way.Own
	}
	return d.Way.Guard().Dialer(addrguard.AllowPrivate)
}

// Patience returns how long something may take at an endpoint that is given direct without Tor.
func (d *Dialer) Patience(endpoint string, direct time.Duration) time.Duration {
	class := addrguard.ClassifyEndpoint(endpoint)
	if class == addrguard.Public && d.Way.TorAlone() {
		class = addrguard.Onion
	}
	return addrguard.Patience(class, direct)
}

// onLAN stands, among endpoints, for wherever the local network says that a relay is.
const onLAN = "https://mdns.local"

// Connect verifies a relay's certificate, descriptor and clock, and returns a connection that is
// not signed in. more lists further HTTPS endpoints to try. The nearest that answers is used.
func (d *Dialer) Connect(ctx context.Context, target Target, more ...string) (*Conn, error) {
	return d.ConnectAs(ctx, "", target, more...)
}

// ConnectAs is [Dialer.Connect] for a connection that account is about to sign in on, which then takes
// one round trip less.
func (d *Dialer) ConnectAs(ctx context.Context, account protocol.AccountID, target Target, more ...string) (*Conn, error) {
	var endpoints []string
	for _, endpoint := range slices.Concat(target.Endpoints(), more) {
		if !slices.Contains(endpoints, endpoint) {
			endpoints = append(endpoints, endpoint)
		}
	}
	switch {
	case d.Registry != nil:
		endpoint, err := d.Registry.Endpoint(ctx, target.ID)
		if err != nil {
			return nil, err
		}
		endpoints = []string{endpoint}
	case len(endpoints) == 0:
		return nil, fault.New(fault.Unreachable, "the address of relay %s is not known", target.ID).Try("ask for a godwit:// link")
	case addrguard.LAN.Any(endpoints):
		endpoints = append(endpoints, onLAN)
	}
	var attempt func(context.Context, string) (racer, error)
	attempt = func(ctx context.Context, endpoint string) (racer, error) {
		if endpoint != onLAN {
			c, err := d.connectAt(ctx, account, target, endpoint)
			return racer{c}, err
		}
		var found []string
		for _, at := range d.Way.Find(ctx, target.ID) {
			found = append(found, "https://"+at.String()+protocol.BasePath)
		}
		return addrguard.First(ctx, found, attempt)
	}
	won, err := addrguard.Nearest(ctx, endpoints, addrguard.ClassifyEndpoint, attempt)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), telling(err))
	}
	if listed := won.Descriptor.WSS(); !won.Pushes() && len(listed) > 0 {
		endpoint := cmp.Or(listedSocket(won.Descriptor, won.Endpoint()), listed[0])
		if _, own := d.own(target.ID); own {
			endpoint = usualSocket(won.Endpoint())
		}
		if endpoint != won.triedSocket {
			_ = won.upgrade(ctx, endpoint) // HTTPS has answered
		}
	}
	return won.Conn, nil
}

// racer is a connection that has not won yet.
type racer struct{ *Conn }

func (r racer) Close() error {
	r.Conn.Close()
	return nil
}

// telling picks the failure of a race that says most: a wrong clock, or else that of the widest address.
func telling(err error) error {
	all, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	errs := all.Unwrap()
	return errs[max(0, slices.IndexFunc(errs, func(err error) bool { return fault.CodeOf(err) == fault.WrongClock }))]
}

// newConn returns a connection over HTTPS, which dials at its first call.
func (d *Dialer) newConn(target Target, endpoint string) *Conn {
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return d.DialFor(target.ID, "https://"+address)(ctx, network, address)
		},
		TLSClientConfig: relaytls.ClientConfigForID(string(target.ID)), TLSHandshakeTimeout: addrguard.HandshakeTimeout,
	}
	if target.Key != (protocol.PublicKey{}) {
		transport.TLSClientConfig = relaytls.ClientConfig(neo.PublicKey(target.Key))
	}
	c := &Conn{dialer: d, https: &httpsTransport{endpoint: endpoint, client: transport}, handlers: map[*handler]struct{}{}}
	c.ctx, c.close = context.WithCancelCause(context.Background())
	context.AfterFunc(c.ctx, transport.CloseIdleConnections)
	c.audience.RelayID = target.ID
	c.audience.Origin, _ = protocol.Origin(endpoint)
	return c
}

func (d *Dialer) connectAt(ctx context.Context, account protocol.AccountID, target Target, endpoint string) (*Conn, error) {
	c := d.newConn(target, endpoint)
	if err := c.open(ctx, account); err != nil {
		c.Close()
		return nil, Fault(err)
	}
	// Only an address that the relay has signed for is signed in at. The embedded one is ours.
	if _, own := d.own(target.ID); !own {
		listed := c.Descriptor.HTTPS()
		signed := cmp.Or(atOrigin(listed, endpoint), listed[0])
		if c.Pushes() && listedSocket(c.Descriptor, endpoint) == "" {
			c.Close()
			descriptor := c.Descriptor
			c = d.newConn(target, signed)
			c.Descriptor = descriptor
		}
		c.https.endpoint = signed
		if !c.Pushes() {
			c.audience.Origin, _ = protocol.Origin(signed)
		}
	}
	if err := c.checkClock(ctx); err != nil {
		c.Close()
		return nil, Fault(err)
	}
	return c, nil
}

// open reads the descriptor: over WebSocket if it can, and then together with what is needed next.
func (c *Conn) open(ctx context.Context, account protocol.AccountID) error {
	d, id, endpoint := c.dialer, c.audience.RelayID, c.Endpoint()
	var known protocol.Descriptor
	if d.Known != nil {
		known = d.Known(id)
	}
	wasListed := atOrigin(known.HTTPS(), endpoint) != ""
	socket := listedSocket(known, endpoint)
	if !wasListed && d.Registry == nil { // a registry's address promises only HTTPS
		socket = cmp.Or(socket, usualSocket(endpoint))
	}
	if socket != "" {
		if err := c.upgrade(ctx, socket); err != nil {
			return unreachable(endpoint, err)
		}
	}
	start := time.Now()
	c.SendAhead(NewRequest(protocol.RelayInfo, protocol.None{}))
	// A web certificate does not show that this is the relay, and nobody else is to learn the account.
	if account != "" && c.Pushes() && (wasListed || relaytls.HoldsKey(c.socket.ws.NetConn(), string(id))) {
		c.SendAhead(NewRequest(protocol.AuthChallenge, protocol.AccountParams{Account: account}))
	}
	err := c.readDescriptor(ctx)
	c.RoundTrip = time.Since(start)
	return err
}

func (c *Conn) readDescriptor(ctx context.Context) (err error) {
	// After this, a server is only slow, and each call has its own time limit.
	timed, cancel := context.WithTimeout(ctx, c.dialer.Patience(c.Endpoint(), dialTimeout))
	defer cancel()
	c.Descriptor, err = Call[protocol.Descriptor](timed, c, protocol.RelayDescriptor, protocol.None{})
	switch network := c.dialer.Network; {
	case err != nil && ctx.Err() == nil && timed.Err() != nil:
		return unreachable(c.Endpoint(), context.DeadlineExceeded)
	case err != nil:
		return err
	case c.Descriptor.RelayID != c.audience.RelayID:
		return wrongRelay()
	case c.Descriptor.VerifySignature(network) != nil:
		return fault.New(fault.BadRelay, "this relay is not on %s", network.Name()).Try("choose a relay on the same network")
	}
	return nil
}

// checkClock compares this computer's clock with the relay's, and then the descriptor's life with that.
func (c *Conn) checkClock(ctx context.Context) error {
	start := time.Now()
	if err := c.readInfo(ctx); err != nil {
		return err
	}
	if !c.Pushes() { // the first call had to dial
		c.RoundTrip = time.Since(start)
	}
	now := c.dialer.Now()
	if ahead := now.Sub(time.Unix(c.Info.ServerTime, 0)); ahead.Abs() > protocol.ClockTolerance {
		direction := map[bool]string{true: "ahead of", false: "behind"}[ahead > 0]
		return fault.New(fault.WrongClock, "this computer's clock is %s %s the relay's", roughly(ahead.Abs()), direction).Try(clockHint)
	}
	return InvalidAnswer(protocol.RelayDescriptor, c.Descriptor.Verify(c.dialer.Network, now))
}

func (c *Conn) readInfo(ctx context.Context) (err error) {
	c.Info, err = Call[protocol.Info](ctx, c, protocol.RelayInfo, protocol.None{})
	if err != nil {
		return err
	}
	return InvalidAnswer(protocol.RelayInfo, protocol.Require(c.Info.RelayID == c.Descriptor.RelayID, "it names another relay"))
}

func roughly(d time.Duration) string {
	switch {
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}
