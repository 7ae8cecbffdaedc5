// Package peer is the relay-to-relay transport: libp2p connections (TCP, Noise, Yamux) that are
// authenticated by relay descriptors, and on them the relay RPC protocol and the route DHT.
//
// It stores nothing and judges no descriptor or route. Both are left to its Host.
package peer

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/embedding"
)

// Relay is what a verified descriptor says of a relay.
type Relay struct {
	ID string
	// Descriptor is the signed JSON. It is needed only in what Host.Self returns.
	Descriptor []byte
	// Endpoints are the descriptor's. The libp2p TCP addresses are dialled, and with Tunnel the HTTPS ones.
	Endpoints []string
	Tunnel    bool
	// Unlisted keeps even its public addresses out of the DHT.
	Unlisted bool
	// ExpiresAt also orders a relay's descriptors: an earlier one never replaces a later one.
	// An expired descriptor still serves as a hint for dialling.
	ExpiresAt time.Time
	// Trusted says that the endpoints come from a link, a card, a registry or the operator, so that a
	// relay which is not public may dial private ones. A pinned relay's are always trusted. A trusted
	// relay that has only private addresses is asked in lookups as a pinned one is.
	Trusted bool
}

// Caller is the authenticated relay behind a request.
type Caller struct {
	ID     string
	Pinned bool
	// Subnet is the /24 or /48 of its connection, by which strangers are rate-limited. It is empty
	// for loopback.
	Subnet string
}

// Host is the relay, as the transport sees it. Its methods are called concurrently and with no lock
// held, so they may use the transport.
type Host interface {
	// Self returns this relay's current descriptor.
	Self() Relay
	// Verify checks a descriptor: its form, signature and expiry, the registry, and the allow and
	// deny lists. It runs in every handshake, before the descriptor is bound to the connection, and
	// again from time to time. An error that matches ErrCannotTell fails a handshake but does not
	// drop a peer.
	Verify(ctx context.Context, descriptor []byte) (Relay, error)
	// Locate fetches a relay's verified descriptor by other means, such as HTTPS. It is asked when
	// the transport has no address for a relay, or none that answers soon. It sets its own time limit.
	Locate(ctx context.Context, relayID string) (Relay, error)
	// Bootstrap returns relays through which to join the DHT, besides the pinned ones. It may be none.
	Bootstrap(ctx context.Context) ([]Relay, error)

	// Connected reports each new connection with the descriptor that it proved, and Disconnected
	// the end of a relay's last one. Events come one at a time and in order; they must not linger.
	Connected(r Relay)
	Disconnected(relayID string)

	// Serve answers a relay RPC request, whose params is a JSON object. A nil result is sent as
	// null, a *protocol.Error as itself, and any other error as an internal error without its text.
	Serve(ctx context.Context, from Caller, method string, params jsontext.Value) (jsontext.Value, error)
	// Notified handles a relay RPC notification.
	Notified(ctx context.Context, from Caller, method string, params jsontext.Value)

	// GetValue returns the valid route held under a DHT key, or nil. An error resets the stream.
	GetValue(ctx context.Context, from Caller, key DHTKey) ([]byte, error)
	// PutValue validates a route, checks that it belongs under key, and stores it durably. It
	// returns false for a valid route that is not taken: stale, conflicting, or no room. An error,
	// for an invalid route or a rate limit, resets the stream.
	PutValue(ctx context.Context, from Caller, key DHTKey, value []byte) (stored bool, err error)
}

// DHTKey is a resource key of the DHT.
type DHTKey = [32]byte

// Transport reaches other relays by their relay IDs. It is safe for concurrent use. A method that
// needs a connection uses one that either side opened, or else dials at once, with no back-off.
type Transport interface {
	// Run serves until ctx ends, then closes the listener and every connection and waits for the
	// calls that it made to the Host. Methods called earlier wait for it.
	Run(ctx context.Context) error

	// Accept takes another relay's connection that did not come through Config.Listener.
	Accept(raw net.Conn)
	// Connect makes sure of a connection to r. It may dial even under Config.PinnedOnly.
	Connect(ctx context.Context, r Relay) error
	// IsConnected reports whether there is a connection now.
	IsConnected(relayID string) bool
	// Lag returns what a slow connection to a relay adds to a call, for a caller that sets a deadline.
	Lag(relayID string) time.Duration
	// Pin keeps r connected: it is dialled now and whenever its connection is lost, and no stranger
	// displaces it. Pinning again updates its addresses and clears its back-off. r may have none.
	Pin(r Relay)
	// Unpin makes a stranger of a relay.
	Unpin(relayID string)
	// Pins returns how the connections to the pinned relays stand.
	Pins() []embedding.Peer
	// Redial clears the back-off of every pinned relay.
	Redial()
	// Reconnect replaces every connection once its calls have ended, so that peers see Host.Self's
	// new descriptor, and clears every back-off.
	Reconnect()

	// Call makes a relay RPC request. The error is a *protocol.Error if that was the answer, and
	// otherwise matches ErrNotSent or ErrOutcomeUnknown. A request too large for a frame is both
	// ErrNotSent and request_too_large.
	Call(ctx context.Context, relayID string, req Request) (jsontext.Value, error)
	// Notify sends a relay RPC notification. Its errors are those of Call.
	Notify(ctx context.Context, relayID string, req Request) error

	// Get looks key up in the DHT, and also asks the connected pinned relays and those named, such
	// as the last known home. It returns every distinct value met, unverified. With or without
	// values, an error that matches ErrCannotTell means that too few relays answered, or not all of
	// those named, to take a missing value for proof. ErrNoPeers means that there was nobody to ask.
	Get(ctx context.Context, key DHTKey, also ...string) ([][]byte, error)
	// Put stores a value on the relays closest to key, and returns how many acknowledged it.
	Put(ctx context.Context, key DHTKey, value []byte) int
	// GetFrom asks one relay for its value, which is nil if it has none.
	GetFrom(ctx context.Context, relayID string, key DHTKey) ([]byte, error)
	// PutTo offers a value to one relay, and reports whether that stored it.
	PutTo(ctx context.Context, relayID string, key DHTKey, value []byte) (stored bool, err error)
}

// Request is a relay RPC request or notification.
type Request struct {
	Method string
	Params jsontext.Value
	// Repeatable says that it does no harm if the request arrives twice. It then saves a round trip by
	// not waiting for the other relay to accept the stream, and is sent again if the connection is dead.
	Repeatable bool
	// BeforeWrite, if set, runs before the request is written: unless that is Repeatable, once the
	// other relay has accepted the stream. If it fails, nothing is written.
	BeforeWrite func() error
}

// Errors that the transport's own errors match.
var (
	// ErrNotSent proves that no byte of a request was written.
	ErrNotSent = errors.New("request not sent")
	// ErrOutcomeUnknown means that the other relay may have acted on a request.
	ErrOutcomeUnknown = errors.New("no valid answer from the relay")
	// ErrCannotTell means that a question is still open, not that its answer is no.
	ErrCannotTell = errors.New("could not tell")
	// ErrNoPeers means that this relay knows no other to ask.
	ErrNoPeers = errors.New("no other relay to ask")
)

// Config sets up a transport. Key and Host are required.
type Config struct {
	Key  Key
	Host Host
	// Listener takes other relays' connections. Without one, the transport only dials.
	Listener net.Listener
	// Guard resolves and dials. The relay's own class is worked out from Host.Self's endpoints.
	Guard addrguard.Way
	// PinnedOnly, for an embedded relay, dials no relay that is not pinned.
	PinnedOnly bool
	// PinsChanged, if set, is called when the result of Pins may have changed. It must not block.
	PinsChanged func()
	// MaxStrangers bounds the relays that are known but not pinned (default 512), and MaxPerSubnet
	// those of them in one /24 or /48 (default 32).
	MaxStrangers, MaxPerSubnet int
	// Now is the clock against which descriptors expire (default time.Now).
	Now    func() time.Time
	Logger *slog.Logger
}
