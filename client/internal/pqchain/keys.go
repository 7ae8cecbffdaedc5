package pqchain

import (
	"crypto/hpke"
	"crypto/sha256"

	"github.com/godwit-im/godwit/protocol"
)

// The sizes of an encapsulation and of a key's ID.
const (
	encapsulationSize = 1120
	idSize            = 16
)

// PrivateKey is the seed of an X-Wing key.
type PrivateKey = protocol.Key32

// NewKey returns a random private key.
func NewKey() PrivateKey { return PrivateKey(protocol.Random(len(PrivateKey{}))) }

func expand(key PrivateKey) hpke.PrivateKey {
	expanded, err := hpke.MLKEM768X25519().NewPrivateKey(key[:])
	if err != nil {
		panic(err) // any 32 bytes are a key
	}
	return expanded
}

// Public returns the public half of a key.
func Public(key PrivateKey) []byte { return expand(key).PublicKey().Bytes() }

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

func info(session string) []byte { return []byte(label + "\x00" + session) }

func encapsulate(public []byte, session string) (encapsulation, secret []byte, err error) {
	key, err := hpke.MLKEM768X25519().NewPublicKey(public)
	if err != nil {
		return nil, nil, err
	}
	encapsulation, sender, err := hpke.NewSender(key, hpke.HKDFSHA256(), hpke.ExportOnly(), info(session))
	if err != nil {
		return nil, nil, err
	}
	secret, err = sender.Export("", sha256.Size)
	return encapsulation, secret, err
}

func decapsulate(key PrivateKey, encapsulation []byte, session string) ([]byte, error) {
	recipient, err := hpke.NewRecipient(encapsulation, expand(key), hpke.HKDFSHA256(), hpke.ExportOnly(), info(session))
	if err != nil {
		return nil, err
	}
	return recipient.Export("", sha256.Size)
}
