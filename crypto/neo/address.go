package neo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/mr-tron/base58"
	"golang.org/x/crypto/ripemd160" //nolint:staticcheck // Neo defines script hashes with it.
)

const addressVersion = 0x35

// ScriptHash identifies an account on the chain, in the byte order of the hash function.
type ScriptHash [20]byte

// Script returns the verification script: push the key, call System.Crypto.CheckSig.
func (k PublicKey) Script() []byte {
	return slices.Concat([]byte{0x0c, 0x21}, k[:], []byte{0x41, 0x56, 0xe7, 0xb3, 0x27})
}

// ScriptHash returns the hash of the key's verification script.
func (k PublicKey) ScriptHash() ScriptHash {
	digest := sha256.Sum256(k.Script())
	h := ripemd160.New()
	h.Write(digest[:])
	return ScriptHash(h.Sum(nil))
}

// String returns Neo's usual text form: 0x and the bytes reversed.
func (h ScriptHash) String() string {
	slices.Reverse(h[:])
	return "0x" + hex.EncodeToString(h[:])
}

// Address returns the Base58Check address.
func (h ScriptHash) Address() string {
	return EncodeCheck(append([]byte{addressVersion}, h[:]...))
}

// ParseAddress is the inverse of [ScriptHash.Address].
func ParseAddress(address string) (ScriptHash, error) {
	if len(address) == 34 {
		if b, err := DecodeCheck(address); err == nil && len(b) == 21 && b[0] == addressVersion {
			return ScriptHash(b[1:]), nil
		}
	}
	return ScriptHash{}, errors.New("not a Neo N3 address")
}

// EncodeCheck encodes payload as Base58Check.
func EncodeCheck(payload []byte) string {
	return base58.Encode(slices.Concat(payload, checksum(payload)))
}

// DecodeCheck is the inverse of [EncodeCheck].
func DecodeCheck(text string) ([]byte, error) {
	b, err := base58.Decode(text)
	if err != nil || len(b) < 4 || !bytes.Equal(b[len(b)-4:], checksum(b[:len(b)-4])) {
		return nil, errors.New("bad Base58Check text")
	}
	return b[:len(b)-4], nil
}

func checksum(b []byte) []byte {
	once := sha256.Sum256(b)
	twice := sha256.Sum256(once[:])
	return twice[:4]
}
