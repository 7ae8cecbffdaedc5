// Package neo implements the Neo N3 single-signature account: a P-256 key, its
// script hash and its address. Both Meshline accounts and relays are such accounts.
package neo

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
)

// signatureSize is the length of a signature: r and s, 32 big-endian bytes each.
const signatureSize = 64

// PublicKey is a SEC 1 compressed P-256 point. The zero value verifies nothing.
type PublicKey [33]byte

// ECDSA returns the key in the standard library's form.
func (k PublicKey) ECDSA() (*ecdsa.PublicKey, error) {
	x, y := elliptic.UnmarshalCompressed(elliptic.P256(), k[:])
	if x == nil {
		return nil, errors.New("not a compressed P-256 public key")
	}
	point := make([]byte, 65)
	point[0] = 4
	x.FillBytes(point[1:33])
	y.FillBytes(point[33:])
	return ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
}

// Verify reports whether signature is this key's signature of message.
func (k PublicKey) Verify(message, signature []byte) bool {
	pub, err := k.ECDSA()
	if err != nil || len(signature) != signatureSize {
		return false
	}
	digest := sha256.Sum256(message)
	r, s := new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])
	return ecdsa.Verify(pub, digest[:], r, s)
}

// Key is an account's or a relay's private key.
type Key struct {
	priv   *ecdsa.PrivateKey
	scalar []byte
	public PublicKey
}

// GenerateKey returns a new random key.
func GenerateKey() *Key {
	for {
		scalar := make([]byte, 32)
		_, _ = rand.Read(scalar) // never fails
		if key, err := NewKey(scalar); err == nil {
			return key
		}
	}
}

// NewKey builds a key from its 32-byte big-endian scalar.
func NewKey(scalar []byte) (*Key, error) {
	priv, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	if err != nil {
		return nil, fmt.Errorf("not a P-256 private key: %w", err)
	}
	point, err := priv.PublicKey.Bytes()
	if err != nil {
		return nil, err
	}
	key := &Key{priv: priv, scalar: append([]byte(nil), scalar...)}
	key.public[0] = 2 | point[64]&1
	copy(key.public[1:], point[1:33])
	return key, nil
}

// Bytes returns the scalar that NewKey takes.
func (k *Key) Bytes() []byte { return append([]byte(nil), k.scalar...) }

// Public returns the public half.
func (k *Key) Public() PublicKey { return k.public }

// ECDSA returns the key in the standard library's form.
func (k *Key) ECDSA() *ecdsa.PrivateKey { return k.priv }

// Sign signs message deterministically (RFC 6979, SHA-256).
func (k *Key) Sign(message []byte) []byte {
	digest := sha256.Sum256(message)
	der, err := k.priv.Sign(nil, digest[:], crypto.SHA256) // a nil random source selects RFC 6979
	var sig struct{ R, S *big.Int }
	if err == nil {
		_, err = asn1.Unmarshal(der, &sig)
	}
	if err != nil {
		panic("neo: signing with a valid key failed: " + err.Error())
	}
	out := make([]byte, signatureSize)
	sig.R.FillBytes(out[:32])
	sig.S.FillBytes(out[32:])
	return out
}
