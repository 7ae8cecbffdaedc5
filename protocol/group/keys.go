package group

import (
	"crypto/ecdh"
	"errors"
	"io"

	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/protocol"
)

// A message key has two roots. The members share the client secret, which the host never sees.
// The host makes a relay secret for each epoch, and gives it only to current members' devices.

// NewSecret returns 32 random bytes, for a secret or a member's private key.
func NewSecret() protocol.Key32 { return protocol.Key32(protocol.Random(32)) }

// PublicKey returns the public half of a member's private key.
func PublicKey(private protocol.Key32) protocol.Key32 {
	return protocol.Key32(x25519(private).PublicKey().Bytes())
}

// CheckKey refuses a member's public key that no box can be sealed to. One such member would make
// every later rotation impossible.
func CheckKey(public protocol.Key32) error {
	_, err := keybox.Agree(x25519(protocol.Key32{1}), public[:])
	return protocol.Require(err == nil, "member_encryption_public_key is not a usable key")
}

func x25519(private protocol.Key32) *ecdh.PrivateKey {
	key, _ := ecdh.X25519().NewPrivateKey(private[:]) // fails only for other lengths
	return key
}

// Commit returns the public commitment to a client secret.
func Commit(n protocol.Network, id ID, secret protocol.Key32) protocol.Digest {
	return n.Hash(protocol.MustEncode(struct {
		Type   string         `json:"$type"`
		Group  ID             `json:"group_id"`
		Secret protocol.Key32 `json:"secret"`
	}{"meshline.group.client_secret.commitment", id, secret}))
}

// EpochSecret derives the application secret, from which an epoch's message keys come.
func EpochSecret(n protocol.Network, id ID, epoch int64, client, relay protocol.Key32) protocol.Key32 {
	info := n.Input(protocol.MustEncode(struct {
		Type       string          `json:"$type"`
		Group      ID              `json:"group_id"`
		Epoch      int64           `json:"epoch"`
		Commitment protocol.Digest `json:"client_secret_commitment"`
	}{"meshline.group.epoch_secret", id, epoch, Commit(n, id, client)}))
	return derive(append(client[:], relay[:]...), "Meshline/group-epoch-salt/v1", info)
}

func derive(secret []byte, label string, info []byte) protocol.Key32 {
	key, _ := keybox.WrappingKey(secret, label, info) // HKDF fails only for far longer keys
	return protocol.Key32(key)
}

// Box wraps a client secret for a member, or a relay secret for a device.
type Box struct {
	Alg    string         `json:"alg"`
	Enc    protocol.Key32 `json:"enc"`
	Sealed protocol.Bytes `json:"sealed_secret"`
}

// Check implements [protocol.Checker].
func (b Box) Check() error {
	return protocol.First(
		protocol.Require(b.Alg == protocol.KeyBoxAlg, "alg must be "+protocol.KeyBoxAlg),
		protocol.Require(len(b.Sealed) == protocol.SealedKeySize, "sealed_secret must be 60 bytes"),
	)
}

func seal(random io.Reader, to, secret protocol.Key32, info []byte) (Box, error) {
	enc, sealed, err := keybox.Seal(random, to[:], secret[:], protocol.KeyBoxLabel, func([]byte) []byte { return info })
	if err != nil {
		return Box{}, protocol.Errorf(protocol.BadRequest, "a secret cannot be sealed to that key")
	}
	return Box{protocol.KeyBoxAlg, protocol.Key32(enc), sealed}, nil
}

func (b Box) open(private *ecdh.PrivateKey, info []byte) (protocol.Key32, error) {
	if err := b.Check(); err != nil {
		return protocol.Key32{}, err
	}
	secret, err := keybox.Open(private, b.Enc[:], b.Sealed, protocol.KeyBoxLabel, info)
	if err != nil {
		return protocol.Key32{}, err
	}
	return protocol.Key32(secret), nil
}

// ClientBox is what a box with the client secret is bound to. Take it from a verified chain.
type ClientBox struct {
	Group      ID                 `json:"group_id"`
	Account    protocol.AccountID `json:"account"`
	Key        protocol.Key32     `json:"member_encryption_public_key"`
	Commitment protocol.Digest    `json:"client_secret_commitment"`
}

func (c ClientBox) info(n protocol.Network) []byte {
	return n.Input(protocol.MustEncode(c).With("$type", protocol.Doc(`"meshline.group.client_secret_box.aad"`)))
}

// Seal wraps the secret to the member's key.
func (c ClientBox) Seal(n protocol.Network, random io.Reader, secret protocol.Key32) (Box, error) {
	return seal(random, c.Key, secret, c.info(n))
}

// Open returns the secret, if it is the one committed to.
func (c ClientBox) Open(n protocol.Network, box Box, private protocol.Key32) (protocol.Key32, error) {
	secret, err := box.open(x25519(private), c.info(n))
	if err == nil && Commit(n, c.Group, secret) != c.Commitment {
		return protocol.Key32{}, errors.New("the box holds another secret than the group's")
	}
	return secret, err
}

// RelayBox is what a box with a relay secret is bound to.
type RelayBox struct {
	Group   ID                 `json:"group_id"`
	Account protocol.AccountID `json:"account"`
	Device  protocol.DeviceID  `json:"device_id"`
	Epoch   int64              `json:"epoch"`
}

func (r RelayBox) info(n protocol.Network) []byte {
	return n.Input(protocol.MustEncode(r).With("$type", protocol.Doc(`"meshline.group.relay_secret_box.aad"`)))
}

// Seal wraps the secret to the device's encryption key.
func (r RelayBox) Seal(n protocol.Network, random io.Reader, deviceKey, secret protocol.Key32) (Box, error) {
	return seal(random, deviceKey, secret, r.info(n))
}

// Open returns the secret.
func (r RelayBox) Open(n protocol.Network, box Box, device *ecdh.PrivateKey) (protocol.Key32, error) {
	return box.open(device, r.info(n))
}
