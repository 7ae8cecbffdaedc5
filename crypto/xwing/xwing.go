// Package xwing agrees secrets and seals messages with X-Wing (ML-KEM-768 and X25519), through HPKE.
package xwing

import "crypto/hpke"

// Sizes in bytes.
const (
	PublicKeySize  = 1216
	CiphertextSize = 1120
	secretSize     = 32
)

// Seed is a private key: any 32 random bytes.
type Seed [32]byte

func (s Seed) private() hpke.PrivateKey {
	key, _ := hpke.MLKEM768X25519().NewPrivateKey(s[:]) // fails only for other lengths
	return key
}

// Public returns the public key.
func (s Seed) Public() []byte { return s.private().PublicKey().Bytes() }

// Encapsulate returns a fresh secret for a purpose, and the ciphertext that gives it to the holder of a public key.
func Encapsulate(public []byte, purpose string) (secret, ciphertext []byte, _ error) {
	key, err := hpke.MLKEM768X25519().NewPublicKey(public)
	if err != nil {
		return nil, nil, err
	}
	ciphertext, sender, err := hpke.NewSender(key, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(purpose))
	if err != nil {
		return nil, nil, err
	}
	secret, err = sender.Export("", secretSize)
	return secret, ciphertext, err
}

// Decapsulate returns the secret in a ciphertext. One that was altered, or is for another key or purpose,
// usually gives another secret and no error.
func (s Seed) Decapsulate(ciphertext []byte, purpose string) ([]byte, error) {
	recipient, err := hpke.NewRecipient(ciphertext, s.private(), hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(purpose))
	if err != nil {
		return nil, err
	}
	return recipient.Export("", secretSize)
}

// CheckPublic refuses what is not a public key.
func CheckPublic(public []byte) error {
	_, err := hpke.MLKEM768X25519().NewPublicKey(public)
	return err
}

// Seal encrypts a message for a purpose, to the holder of a public key.
func Seal(public []byte, purpose string, plaintext []byte) ([]byte, error) {
	key, err := hpke.MLKEM768X25519().NewPublicKey(public)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(purpose), plaintext)
}

// Open is the inverse of [Seal].
func (s Seed) Open(sealed []byte, purpose string) ([]byte, error) {
	return hpke.Open(s.private(), hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(purpose), sealed)
}
