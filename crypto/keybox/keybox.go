// Package keybox implements Meshline's two encryption primitives: AES-256-GCM, and
// boxes that wrap a secret to an X25519 key (X25519-HKDF-SHA256-AES256GCM).
package keybox

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
)

// Sizes of AES-256-GCM's parts, in bytes.
const (
	KeySize   = 32
	NonceSize = 12
	TagSize   = 16
)

// errAuthentication means that a ciphertext, its key or its context is not the right one.
var errAuthentication = errors.New("decryption failed")

// Encrypt returns the ciphertext followed by its tag.
func Encrypt(key, nonce, plaintext, aad []byte) ([]byte, error) {
	gcm, err := newGCM(key, nonce)
	if err != nil {
		return nil, err
	}
	return gcm.Seal(nil, nonce, plaintext, aad), nil
}

// Decrypt is the inverse of [Encrypt]. It returns nothing unless all of it is authentic.
func Decrypt(key, nonce, ciphertext, aad []byte) ([]byte, error) {
	gcm, err := newGCM(key, nonce)
	if err != nil {
		return nil, err
	}
	plaintext, err := gcm.Open(nil, nonce, ciphertext, aad)
	if err != nil {
		return nil, errAuthentication
	}
	return plaintext, nil
}

func newGCM(key, nonce []byte) (cipher.AEAD, error) {
	if len(key) != KeySize || len(nonce) != NonceSize {
		return nil, errors.New("wrong key or nonce length")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

// Agree returns the X25519 shared secret, and refuses a peer key that makes it all zero.
func Agree(private *ecdh.PrivateKey, peer []byte) ([]byte, error) {
	public, err := ecdh.X25519().NewPublicKey(peer)
	if err != nil {
		return nil, err
	}
	return private.ECDH(public)
}

// WrappingKey derives a box's key from a shared secret. The salt is the SHA-256 of label.
func WrappingKey(shared []byte, label string, info []byte) ([]byte, error) {
	salt := sha256.Sum256([]byte(label))
	return hkdf.Key(sha256.New, shared, salt[:], string(info), KeySize)
}

// Seal wraps secret to the X25519 key recipient. It reads an ephemeral key and then a nonce
// from random. context maps the ephemeral public key, enc, to the bytes that serve as both KDF
// info and AAD. sealed is the nonce, the ciphertext and the tag.
func Seal(random io.Reader, recipient, secret []byte, label string, context func(enc []byte) []byte) (enc, sealed []byte, err error) {
	fresh := make([]byte, KeySize+NonceSize)
	if _, err := io.ReadFull(random, fresh); err != nil {
		return nil, nil, fmt.Errorf("reading randomness: %w", err)
	}
	ephemeral, err := ecdh.X25519().NewPrivateKey(fresh[:KeySize])
	if err != nil {
		return nil, nil, err
	}
	enc, nonce := ephemeral.PublicKey().Bytes(), fresh[KeySize:]
	info := context(enc)
	key, err := boxKey(ephemeral, recipient, label, info)
	if err != nil {
		return nil, nil, err
	}
	ciphertext, err := Encrypt(key, nonce, secret, info)
	return enc, append(nonce, ciphertext...), err
}

// Open is the inverse of [Seal]; info is what Seal's context returned.
func Open(private *ecdh.PrivateKey, enc, sealed []byte, label string, info []byte) ([]byte, error) {
	if len(sealed) < NonceSize+TagSize {
		return nil, errAuthentication
	}
	key, err := boxKey(private, enc, label, info)
	if err != nil {
		return nil, err
	}
	return Decrypt(key, sealed[:NonceSize], sealed[NonceSize:], info)
}

func boxKey(private *ecdh.PrivateKey, peer []byte, label string, info []byte) ([]byte, error) {
	shared, err := Agree(private, peer)
	if err != nil {
		return nil, err
	}
	return WrappingKey(shared, label, info)
}
