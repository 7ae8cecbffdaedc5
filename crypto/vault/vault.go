// Package vault encrypts what a profile stores. A [Vault] is a set of numbered keys. Every value
// names the key that it is under, so keys can be added and retired.
package vault

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"sync"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/text/unicode/norm"
)

// ErrDamaged means that a value was altered, moved, or made under another key.
var ErrDamaged = errors.New("a stored value does not decrypt")

// Keys is the secret content of a vault.
type Keys struct {
	// Index is the key of [Vault.Blind]. It never changes.
	Index []byte `json:"index"`
	// Data holds the keys for values by number. New values go under Current, and short-lived
	// secrets under Passing.
	Data    map[uint32][]byte `json:"data"`
	Current uint32            `json:"current"`
	Passing uint32            `json:"passing"`
	// Retiring lists the former values of Current that some values may still be under.
	Retiring []uint32 `json:"retiring,omitempty"`
}

// NewKey returns 32 random bytes.
func NewKey() []byte {
	key := make([]byte, chacha20poly1305.KeySize)
	_, _ = rand.Read(key) // never fails
	return key
}

// NewKeys returns the keys for a new profile.
func NewKeys() Keys {
	return Keys{Index: NewKey(), Data: map[uint32][]byte{1: NewKey()}, Current: 1}.WithPassing()
}

// Vault seals and opens values with XChaCha20-Poly1305. It is safe for concurrent use.
type Vault struct {
	blinders         sync.Pool // of keyed hashes, as keying one costs more than using it
	ciphers          map[uint32]cipher.AEAD
	current, passing uint32
	retiring         []uint32
}

// New prepares keys for use.
func New(keys Keys) (*Vault, error) {
	v := &Vault{ciphers: map[uint32]cipher.AEAD{}, current: keys.Current, passing: keys.Passing, retiring: keys.Retiring}
	v.blinders.New = func() any { return hmac.New(sha256.New, keys.Index) }
	for number, key := range keys.Data {
		aead, err := chacha20poly1305.NewX(key)
		if err != nil {
			return nil, err
		}
		v.ciphers[number] = aead
	}
	if v.ciphers[v.current] == nil || v.ciphers[v.passing] == nil {
		return nil, errors.New("the current key is missing")
	}
	return v, nil
}

// Single returns a vault of one key, for wrapping other keys.
func Single(key []byte) (*Vault, error) { return New(Keys{Data: map[uint32][]byte{0: key}}) }

// Seal encrypts value and binds it to the place where it is stored. The result is the key's number
// as a varint, the nonce, and the ciphertext with its tag.
func (v *Vault) Seal(place, value []byte) []byte { return v.seal(v.current, place, value) }

// SealPassing is [Vault.Seal] under the key for short-lived secrets.
func (v *Vault) SealPassing(place, value []byte) []byte { return v.seal(v.passing, place, value) }

func (v *Vault) seal(number uint32, place, value []byte) []byte {
	aead := v.ciphers[number]
	out := make([]byte, 0, binary.MaxVarintLen32+aead.NonceSize()+len(value)+aead.Overhead())
	out = binary.AppendUvarint(out, uint64(number))
	nonce := out[len(out) : len(out)+aead.NonceSize()]
	_, _ = rand.Read(nonce) // never fails
	return aead.Seal(out[:len(out)+len(nonce)], nonce, value, place)
}

// Open is the inverse of [Vault.Seal].
func (v *Vault) Open(place, sealed []byte) ([]byte, error) {
	number, width := binary.Uvarint(sealed)
	aead := v.ciphers[uint32(number)]
	if width <= 0 || aead == nil || len(sealed) < width+aead.NonceSize() {
		return nil, ErrDamaged
	}
	nonce, ciphertext := sealed[width:width+aead.NonceSize()], sealed[width+aead.NonceSize():]
	value, err := aead.Open(nil, nonce, ciphertext, place)
	if err != nil {
		return nil, ErrDamaged
	}
	return value, nil
}

// BlindSize is the length of what [Vault.Blind] returns.
const BlindSize = 16

// Blind returns a keyed digest of parts, which can index a name without showing it.
func (v *Vault) Blind(parts ...string) []byte {
	h := v.blinders.Get().(hash.Hash)
	defer v.blinders.Put(h)
	text := make([]byte, 0, 96)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	h.Reset()
	h.Write(text)
	return h.Sum(nil)[:BlindSize:BlindSize]
}

// Stretching holds the Argon2id parameters that turn a passphrase into a key.
type Stretching struct {
	Salt      []byte `json:"salt"`
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory_kib"`
	Threads   uint8  `json:"threads"`
}

// NewStretching returns a fresh salt with RFC 9106's parameters for memory-constrained settings.
func NewStretching() Stretching { return Stretching{NewKey(), 3, 64 << 10, 4} }

// Key derives the key. However the passphrase's accents were typed, the key is the same.
func (s Stretching) Key(passphrase string) ([]byte, error) {
	if s.Passes < 1 || s.Passes > 64 || s.MemoryKiB > 4<<20 || s.Threads < 1 {
		return nil, errors.New("the passphrase parameters are out of range")
	}
	return argon2.IDKey([]byte(norm.NFC.String(passphrase)), s.Salt, s.Passes, s.MemoryKiB, s.Threads, chacha20poly1305.KeySize), nil
}
