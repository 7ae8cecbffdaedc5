package pairing

import (
	"bytes"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"slices"

	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
)

// offered starts the nonce of a new device that has sent an X-Wing key. The short code covers that nonce
// in either form, so even somebody who can rewrite turn 0 cannot take the key out unnoticed.
const offered = "godwitpq"

// newSecret returns the private half of a key for one linking. Tests listen in on it.
var newSecret = func() protocol.Key32 { return protocol.Key32(protocol.Random(32)) }

func newX25519() *ecdh.PrivateKey {
	secret := newSecret()
	key, _ := ecdh.X25519().NewPrivateKey(secret[:]) // fails only for other lengths
	return key
}

// encapsulate is the first device's answer to turn 0. It returns turn 1, which is under the root so far,
// and strengthens the root for all that follows.
func (c *channel) encapsulate(ch challenge, public []byte) ([]byte, error) {
	secret, ciphertext, err := xwing.Encapsulate(public, label)
	if err != nil {
		return nil, errForged
	}
	ch.XWingCiphertext = ciphertext
	reply := seal(c, 1, ch)
	return reply, c.strengthen(secret, public, ciphertext)
}

// decapsulate strengthens the new device's root with what turn 1 has brought.
func (c *channel) decapsulate(seed xwing.Seed, ciphertext []byte) error {
	secret, err := seed.Decapsulate(ciphertext, label)
	if err != nil {
		return errForged
	}
	return c.strengthen(secret, seed.Public(), ciphertext)
}

func (c *channel) strengthen(secret, public, ciphertext []byte) (err error) {
	c.root, err = hkdf.Extract(sha256.New, slices.Concat(secret, public, ciphertext), c.root)
	return err
}

// stripped reports whether the new device had sent an X-Wing key that did not arrive.
func stripped(first hello, o opening) bool {
	return first.XWingKey == nil && bytes.HasPrefix(o.Nonce[:], []byte(offered))
}
