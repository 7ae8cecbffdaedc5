package session

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/addrguard"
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
}

// TargetOf returns the target that a link or a descriptor points to.
func TargetOf(hint protocol.RelayHint) Target {
	return Target{hint.Key.RelayID(), hint.Key, hint.Endpoint}
}

// Hint is the inverse of [TargetOf].
func (t Target) Hint() protocol.RelayHint {
	return protocol.RelayHint{Key: t.Key, Endpoint: t.Endpoint}
}

// Registry is the list of a Neo network's active relays.
type Registry interface {
	// Endpoint returns where an active relay's descriptor is to be fetched.
	Endpoint(ctx context.Context, id protocol.RelayID) (string, error)
	List(ctx context.Context) ([]Target, error)
}

// Dialer opens connections.
type Dialer struct {
	Network protocol.Network
	// Registry is nil on the open network.
	Registry Registry
	Now      func() time.Time
	Dial     addrguard.DialFunc
	// Proxy, if set, is used instead of Dial for every relay but one for which Local holds.
	Proxy addrguard.DialFunc
	Local func(protocol.RelayID) bool
	// Answered is the hook of that name, or nil.
	Answered func(method string, repeat func(context.Context) error) error
}

// DialFor returns how to reach a relay at a host. Whoever named that host may have
// chosen the ID too, so naming the embedded relay does not take a public host past the proxy.
func (d *Dialer) DialFor(relay protocol.RelayID, host string) addrguard.DialFunc {
	ip, err := netip.ParseAddr(host)
	if d.Proxy == nil || err == nil && addrguard.Classify(ip) != addrguard.Public && d.Local != nil && d.Local(relay) {
		return d.Dial
	}
	return d.Proxy
}

// Connect verifies a relay's certificate, descriptor and clock, and returns a connection that is
// not signed in. more lists further HTTPS endpoints to try.
func (d *Dialer) Connect(ctx context.Context, target Target, more ...string) (*Conn, error) {
	endpoints := slices.DeleteFunc(append([]string{target.Endpoint}, more...), func(e string) bool { return e == "" })
	if d.Registry != nil {
		endpoint, err := d.Registry.Endpoint(ctx, target.ID)
		if err != nil {
			return nil, err
		}
		endpoints = []string{endpoint}
	}
	var first error = fault.New(fault.Unreachable, "the address of relay %s is not known", target.ID).Try("ask for a godwit:// link")
	for i, endpoint := range endpoints {
		if slices.Index(endpoints, endpoint) < i {
			continue
		}
		c, err := d.connectAt(ctx, target, endpoint)
		if err == nil || ctx.Err() != nil {
			return c, err
		}
		if i == 0 {
			first = err
		}
	}
	return nil, first
}

func (d *Dialer) connectAt(ctx context.Context, target Target, endpoint string) (*Conn, error) {
	at, err := url.Parse(endpoint)
	if err != nil {
		return nil, unreachable(err)
	}
	transport := &http.Transport{
		DialContext:     d.DialFor(target.ID, at.Hostname()),
		TLSClientConfig: relaytls.ClientConfigForID(string(target.ID)), TLSHandshakeTimeout: addrguard.HandshakeTimeout,
	}
	if target.Key != (protocol.PublicKey{}) {
		transport.TLSClientConfig = relaytls.ClientConfig(neo.PublicKey(target.Key))
	}
	c := &Conn{dialer: d, https: &httpsTransport{endpoint, transport}, handlers: map[*handler]struct{}{}}
	c.ctx, c.close = context.WithCancelCause(context.Background())
	context.AfterFunc(c.ctx, transport.CloseIdleConnections)

	timed, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if err := c.verify(timed, target.ID); err != nil {
		c.Close()
		if ctx.Err() == nil && timed.Err() != nil {
			err = unreachable(timed.Err())
		}
		return nil, Fault(err)
	}
	c.upgrade(timed)
	return c, nil
}

func (c *Conn) verify(ctx context.Context, id protocol.RelayID) (err error) {
	network := c.dialer.Network
	if c.Descriptor, err = Call[protocol.Descriptor](ctx, c, protocol.RelayDescriptor, protocol.None{}); err != nil {
		return err
	}
	if c.Descriptor.RelayID != id {
		return wrongRelay()
	}
	if c.Descriptor.VerifySignature(network) != nil {
		return fault.New(fault.BadRelay, "this relay is not on %s", network.Name()).Try("choose a relay on the same network")
	}
	// Only an address that the relay has signed for is signed in at.
	origin, _ := protocol.Origin(c.https.endpoint)
	listed := c.Descriptor.HTTPS()
	at := max(slices.IndexFunc(listed, hasOrigin(origin)), 0)
	c.https.endpoint = listed[at]
	c.audience.RelayID = id
	c.audience.Origin, _ = protocol.Origin(listed[at])

	start := time.Now()
	if err := c.readInfo(ctx); err != nil {
		return err
	}
	c.RoundTrip = time.Since(start)
	now := c.dialer.Now()
	if ahead := now.Sub(time.Unix(c.Info.ServerTime, 0)); ahead.Abs() > protocol.ClockTolerance {
		direction := map[bool]string{true: "ahead of", false: "behind"}[ahead > 0]
		return fault.New(fault.WrongClock, "this computer's clock is %s %s the relay's", roughly(ahead.Abs()), direction).Try(clockHint)
	}
	return Lied(protocol.RelayDescriptor, c.Descriptor.Verify(network, now))
}

func (c *Conn) readInfo(ctx context.Context) (err error) {
	if c.Info, err = Call[protocol.Info](ctx, c, protocol.RelayInfo, protocol.None{}); err != nil {
		return err
	}
	return Lied(protocol.RelayInfo, protocol.Require(c.Info.RelayID == c.Descriptor.RelayID, "it names another relay"))
}

func hasOrigin(origin string) func(string) bool {
	return func(endpoint string) bool {
		other, _ := protocol.Origin(endpoint)
		return other == origin
	}
}

// upgrade switches to WebSocket. Where there is none, or a proxy breaks it, HTTPS does the work.
func (c *Conn) upgrade(ctx context.Context) {
	listed := c.Descriptor.WSS()
	if len(listed) == 0 {
		return
	}
	endpoint := listed[max(slices.IndexFunc(listed, hasOrigin(c.audience.Origin)), 0)]
	dialer := websocket.Dialer{NetDialContext: c.https.client.DialContext, TLSClientConfig: c.https.client.TLSClientConfig}
	ws, _, err := dialer.DialContext(ctx, endpoint, nil) //nolint:bodyclose // the dialer leaves no body to close
	if err != nil {
		return
	}
	c.audience.Origin, _ = protocol.Origin(endpoint)
	c.https.client.CloseIdleConnections()
	c.socket = startSocket(c, ws)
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
