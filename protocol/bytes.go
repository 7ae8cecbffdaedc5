package protocol

import (
	"encoding/base64"
	"strings"

	"github.com/godwit-im/godwit/crypto/neo"
)

var base64URL = base64.RawURLEncoding.Strict()

// Bytes is binary data that travels as canonical, unpadded base64url.
type Bytes []byte

// ParseBytes refuses every encoding of the data but the canonical one.
func ParseBytes(text string) (Bytes, error) {
	b, err := base64URL.DecodeString(text)
	if err != nil || base64URL.EncodedLen(len(b)) != len(text) { // the decoder skips line breaks
		return nil, Errorf(BadRequest, "not canonical base64url")
	}
	return b, nil
}

// parsePrefixed reads prefix followed by exactly size bytes in base64url.
func parsePrefixed(text, prefix string, size int) (Bytes, error) {
	rest, ok := strings.CutPrefix(text, prefix)
	if ok && len(rest) == base64URL.EncodedLen(size) {
		return ParseBytes(rest)
	}
	return nil, Errorf(BadRequest, "must be %s%d bytes in base64url", prefix, size)
}

func (b Bytes) String() string { return base64URL.EncodeToString(b) }

// MarshalText returns the base64url text.
func (b Bytes) MarshalText() ([]byte, error) { return base64URL.AppendEncode(nil, b), nil }

// UnmarshalText validates as [ParseBytes] does.
func (b *Bytes) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBytes(string(text))
	return err
}

func readFixed(dst []byte, prefix string, text []byte) error {
	b, err := parsePrefixed(string(text), prefix, len(dst))
	copy(dst, b)
	return err
}

// Key32 is an Ed25519 or X25519 public key, or a symmetric key.
type Key32 [32]byte

// MarshalText returns the base64url text.
func (k Key32) MarshalText() ([]byte, error) { return Bytes(k[:]).MarshalText() }

// UnmarshalText demands exactly 32 bytes.
func (k *Key32) UnmarshalText(text []byte) error { return readFixed(k[:], "", text) }

// Nonce is an AES-GCM nonce.
type Nonce [12]byte

// MarshalText returns the base64url text.
func (n Nonce) MarshalText() ([]byte, error) { return Bytes(n[:]).MarshalText() }

// UnmarshalText demands exactly 12 bytes.
func (n *Nonce) UnmarshalText(text []byte) error { return readFixed(n[:], "", text) }

// Signature is a device's, account's or relay's signature.
type Signature [64]byte

// MarshalText returns the base64url text.
func (s Signature) MarshalText() ([]byte, error) { return Bytes(s[:]).MarshalText() }

// UnmarshalText demands exactly 64 bytes.
func (s *Signature) UnmarshalText(text []byte) error { return readFixed(s[:], "", text) }

// PublicKey is the wire form of a [neo.PublicKey], to which it converts.
type PublicKey neo.PublicKey

// MarshalText returns the base64url text.
func (k PublicKey) MarshalText() ([]byte, error) { return Bytes(k[:]).MarshalText() }

// UnmarshalText demands exactly 33 bytes. Whether they are a point is found when verifying.
func (k *PublicKey) UnmarshalText(text []byte) error { return readFixed(k[:], "", text) }

// RelayID returns the ID of the relay that has this key.
func (k PublicKey) RelayID() RelayID { return RelayIDOf(neo.PublicKey(k)) }

// Digest is a SHA-256 digest, written "sha256:<base64url>".
type Digest [32]byte

func (d Digest) String() string { return "sha256:" + Bytes(d[:]).String() }

// MarshalText returns [Digest.String].
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText demands the prefix and exactly 32 bytes.
func (d *Digest) UnmarshalText(text []byte) error { return readFixed(d[:], "sha256:", text) }
