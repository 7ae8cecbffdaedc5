package protocol

import (
	"slices"
	"strings"
	"time"

	"github.com/multiformats/go-multiaddr"

	"github.com/godwit-im/godwit/crypto/neo"
)

// typeDescriptor is the $type of a [Descriptor].
const typeDescriptor = "meshline.relay.descriptor"

// The capabilities that the specification defines.
const (
	CapChannelHost = "channel.host.v1"
	CapGroupHost   = "group.host.v1"
)

// Descriptor is a relay's signed statement of its addresses and capabilities.
type Descriptor struct {
	DescriptorBody
	Signed
}

// DescriptorBody holds the known fields of a [Descriptor].
type DescriptorBody struct {
	RelayID      RelayID   `json:"relay_id"`
	Key          PublicKey `json:"public_key"`
	Endpoints    []string  `json:"endpoints"`
	Capabilities []string  `json:"capabilities,omitzero"`
	ExpiresAt    int64     `json:"expires_at"`
	Signature    Signature `json:"relay_signature"`
}

// Check implements [Checker].
func (d DescriptorBody) Check() error {
	same := func(s string) string { return s }
	for _, endpoint := range slices.Concat(d.HTTPS(), d.WSS()) {
		if err := CheckEndpoint(endpoint); err != nil {
			return err
		}
	}
	_, err := d.peerID()
	return First(
		err,
		Require(len(d.HTTPS()) > 0, "a descriptor needs an HTTPS endpoint"),
		Require(Distinct(d.Endpoints, same) && !slices.Contains(d.Endpoints, ""), "an endpoint is empty or repeated"),
		Require(len(d.Capabilities) <= 64 && Distinct(d.Capabilities, same) &&
			!slices.ContainsFunc(d.Capabilities, func(c string) bool { return c == "" || len(c) > 128 }),
			"capabilities are at most 64 distinct names of 1 to 128 bytes"),
	)
}

// HTTPS returns the base addresses of the client API.
func (d DescriptorBody) HTTPS() []string { return d.withScheme("https:") }

// WSS returns the WebSocket addresses, if the relay has any.
func (d DescriptorBody) WSS() []string { return d.withScheme("wss:") }

func (d DescriptorBody) withScheme(scheme string) []string {
	return slices.DeleteFunc(slices.Clone(d.Endpoints), func(e string) bool {
		return !strings.HasPrefix(strings.ToLower(e), scheme)
	})
}

// peerAddresses returns the libp2p TCP multiaddrs, each of which ends in the peer ID.
func (d DescriptorBody) peerAddresses() []string {
	return slices.DeleteFunc(slices.Clone(d.Endpoints), func(e string) bool {
		return !strings.HasPrefix(e, "/") || !strings.Contains(e, "/tcp/")
	})
}

func (d DescriptorBody) peerID() (string, error) {
	var first string
	for _, endpoint := range d.peerAddresses() {
		addr, err := multiaddr.NewMultiaddr(endpoint)
		if err != nil {
			return "", Errorf(BadRequest, "a libp2p address is malformed")
		}
		id, err := addr.ValueForProtocol(multiaddr.P_P2P)
		if err != nil || first != "" && id != first {
			return "", Errorf(BadRequest, "every libp2p address must name the same peer ID")
		}
		first = id
	}
	return first, Require(first != "", "a descriptor needs a libp2p TCP address")
}

// Has reports whether the relay declares a capability.
func (d DescriptorBody) Has(capability string) bool {
	return slices.Contains(d.Capabilities, capability)
}

// Hint returns the relay's key and HTTPS endpoints.
func (d DescriptorBody) Hint() RelayHint { return NewRelayHint(d.Key, d.HTTPS()...) }

// UnmarshalJSON checks the structure and keeps the JSON.
func (d *Descriptor) UnmarshalJSON(data []byte) error {
	return ReadSigned(&d.Signed, &d.DescriptorBody, data, Rules{Type: typeDescriptor, MaxSize: 64 << 10})
}

// NewDescriptor signs a descriptor.
func NewDescriptor(n Network, relay *neo.Key, endpoints, capabilities []string, expires time.Time) (Descriptor, error) {
	return SignNew[Descriptor](n, typeDescriptor, DescriptorBody{
		RelayID:      RelayIDOf(relay.Public()),
		Key:          PublicKey(relay.Public()),
		Endpoints:    endpoints,
		Capabilities: capabilities,
		ExpiresAt:    expires.Unix(),
	}, relay, "relay_signature")
}

// VerifySignature checks the key and the signature, which is enough for a hint to dial.
func (d Descriptor) VerifySignature(n Network) error {
	return First(
		Require(d.Key.RelayID() == d.RelayID, "public_key does not derive relay_id"),
		n.verifyAccount(d.doc, d.Key, d.Signature, "relay_signature"),
	)
}

// Verify checks the signature and the expiry. Membership of the registry is the caller's to check.
func (d Descriptor) Verify(n Network, now time.Time) error {
	return First(d.VerifySignature(n), Require(now.Unix() < d.ExpiresAt, "the descriptor has expired"))
}
