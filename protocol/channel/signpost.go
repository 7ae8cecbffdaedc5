package channel

import (
	"crypto/aes"
	"crypto/cipher"

	"github.com/godwit-im/godwit/protocol"
)

// Signpost is a pointer in the profile of a channel's owner, for followers whom no former host leads
// on. It is encrypted under the channel's first ID, so it tells nothing to those who have had no link.
type Signpost struct {
	Pointer
	// Base is the successor's, by which the later of two is known.
	Base int64 `json:"base"`
}

func signpostCipher(n protocol.Network, first ID) cipher.AEAD {
	block, _ := aes.NewCipher(derive(n, first, "signpost", 0)) // the key's size is valid
	aead, _ := cipher.NewGCMWithRandomNonce(block)             // and the block is AES
	return aead
}

// Seal encrypts the signpost of the channel whose first ID is given.
func (s Signpost) Seal(n protocol.Network, first ID) protocol.Bytes {
	return signpostCipher(n, first).Seal(nil, nil, protocol.MustEncode(s), nil)
}

// OpenSignpost reads a sealed signpost, if it is that channel's.
func OpenSignpost(n protocol.Network, first ID, sealed protocol.Bytes) (s Signpost, ok bool) {
	plain, err := signpostCipher(n, first).Open(nil, nil, sealed, nil)
	ok = err == nil && protocol.Decode(plain, &s) == nil
	return s, ok
}

// Signposts returns the sealed signposts in a profile, the latest first.
func Signposts(p protocol.Profile) (sealed []protocol.Bytes) {
	if p.Signposts == nil || protocol.Decode(p.Signposts, &sealed) != nil {
		return nil
	}
	return sealed
}
