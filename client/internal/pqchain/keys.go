package pqchain

import (
	"crypto/sha256"

	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
)

// The sizes of an encapsulation and of a key's ID.
const (
	encapsulationSize = xwing.CiphertextSize
	idSize            = 16
)

// PrivateKey is the seed of an X-Wing key.
type PrivateKey = protocol.Key32

// NewKey returns a random private key.
func NewKey() PrivateKey { return PrivateKey(protocol.Random(len(PrivateKey{}))) }

// Public returns the public half of a key.
func Public(key PrivateKey) []byte { return xwing.Seed(key).Public() }

// KeyID names a public key.
func KeyID(public []byte) []byte {
	sum := sha256.Sum256(public)
	return sum[:idSize]
}

// CheckKey refuses a public key to which nothing can be encapsulated.
func CheckKey(public []byte) error {
	_, _, err := encapsulate(public, "")
	return err
}

func info(session string) string { return label + "\x00" + session }

func encapsulate(public []byte, session string) (encapsulation, secret []byte, err error) {
	secret, encapsulation, err = xwing.Encapsulate(public, info(session))
	return encapsulation, secret, err
}

func decapsulate(key PrivateKey, encapsulation []byte, session string) ([]byte, error) {
	return xwing.Seed(key).Decapsulate(encapsulation, info(session))
}
